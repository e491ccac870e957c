// Finding a unit by any of its names or by a position, or saying why there is none.
const POSITION = /^(?:chr)?([^\s:]+?)[:_\s-]+(\d+)(?:(?:[-–_:\s]|\.\.)+(\d+))?$/;
const MAX_OFFERS = 12;
// What the reader chose each unit from, and where on the screen that was.
const origins = [];
const withoutVersion = (name) => name.replace(/(?<=^(?:ens[a-z]*|[nxy][mrp]_)\d+)\.\d+(_par_y)?$|#\d+$/, "");

class UnitFinder {
  constructor(box, about, section) {
    this.box = box;
    this.about = about;
    this.section = section;
    this.input = box.querySelector("input");
    this.input.addEventListener("input", () => this.search());
  }

  address(unit) {
    return `#${new URLSearchParams({ units: this.about.name, unit })}`;
  }

  link(unit, pair) {
    const follow = (event) => {
      event.preventDefault();
      this.go(unit, pair);
    };
    return make("a", { href: this.address(unit), tabindex: -1, click: follow }, unit);
  }

  async start() {
    const drawings = await Rows.of(this.about.drawings);
    if (drawings.held && !this.input.value) await this.show(drawings.cell("unit", 0));
    if (!this.input.value) this.say(note("This is the first unit of the table below."));
  }

  // Back returns to where the reader was.
  go(unit, pair = null) {
    const element = document.activeElement;
    history.replaceState({ origin: origins.push({ element, top: element.getBoundingClientRect().top }) - 1 }, "");
    history.pushState(null, "", this.address(unit));
    return this.visit(unit, pair);
  }

  async visit(unit, pair = null) {
    this.input.value = unit;
    await this.search(pair);
    this.box.scrollIntoView();
    this.box.querySelector("h4")?.focus({ preventScroll: true });
  }

  say(...parts) {
    fill(this.box.querySelector(".matches"), parts);
  }

  async search(pair = null) {
    const [index] = await Promise.all([Rows.of(this.about.index), unpacked(this.about.drawings)]);
    const typed = this.input.value.trim();
    if (!typed) return this.start();
    this.names ??= range(index.held).map((row) => folded(index.cell("name", row)));
    const { rows, said } = this.rowsFor(typed, index);
    const unitsOf = (row) => index.cell("units", row).split("\n").filter(Boolean);
    const units = [...new Set(rows.flatMap(unitsOf))].sort((a, b) => (b === typed) - (a === typed) || (folded(b) === folded(typed)) - (folded(a) === folded(typed)));
    const offer = (name) => button(name, () => this.go(name));
    const reasons = units.length ? [] : rows.slice(0, MAX_OFFERS).map((row) =>
      make("p", {}, `${index.cell("name", row)} is in the layer ${index.cell("layer", row)}, but in no unit: ${index.cell("why", row)}.`));
    const similar = rows.length ? [] : [...new Set(range(index.held).filter((row) => this.names[row].includes(folded(typed))).map((row) => index.cell("name", row)))];
    const isItself = units.length === 1 && folded(units[0]) === folded(typed);
    this.say(said && make("p", {}, said), reasons,
      units.length > 0 && !isItself && make("p", {}, `${typed} belongs to ${count(units.length, "unit")}: `, units.slice(0, 4 * MAX_OFFERS).map(offer)),
      similar.length > 0 && make("p", {}, `${count(similar.length, "other name")} with it: `, similar.sort((a, b) => a.length - b.length).slice(0, MAX_OFFERS).map(offer)),
      !index.isWhole && make("p", { class: "notice" }, `The search covered only part: ${commas(index.held)} of ${count(index.total, "name")}.`));
    if (!units.length) return fill(this.box.querySelector(".unit"));
    history.replaceState(null, "", this.address(units[0]));
    return this.show(units[0], pair);
  }

  rowsFor(typed, index) {
    const wanted = folded(typed);
    const where = (test) => range(index.held).filter((row) => test(this.names[row]));
    const exact = where((name) => name === wanted);
    if (exact.length) return { rows: exact };
    const stems = [withoutVersion(wanted), wanted.replace(/\.\d+$/, "")];
    const versions = where((name) => stems.includes(withoutVersion(name)));
    if (versions.length) return { rows: versions, said: `Taken as ${index.cell("name", versions[0])}.` };
    const place = POSITION.exec(wanted.replaceAll(",", ""));
    if (place && (/^chr|:/.test(wanted) || place[3])) return this.rowsAt(place, index);
    return { rows: [], said: `Nothing in this series is named ${typed}, so it has no unit. ${this.about.naming}` };
  }

  rowsAt([, chromosome, first, last = first], index) {
    const apart = new Map();
    this.names.forEach((name, row) => {
      const place = POSITION.exec(name);
      if (place?.[3] && place[1] === chromosome) apart.set(row, Math.max(0, place[2] - last, first - place[3]));
    });
    const rows = [...apart.keys()].sort((a, b) => apart.get(a) - apart.get(b));
    if (!rows.length) return { rows, said: "No feature of this series has a position on that chromosome." };
    const within = rows.filter((row) => !apart.get(row));
    if (within.length) return { rows: within, said: `That position is in ${within.slice(0, 5).map((row) => index.cell("name", row)).join(", ")}${within.length > 5 ? " and others" : ""}.` };
    const nearest = index.cell("name", rows[0]);
    return { rows: [], said: [`No feature covers that position. The nearest is ${count(apart.get(rows[0]), "base")} away: `, button(nearest, () => this.go(nearest))] };
  }

  async show(name, pair = null) {
    const drawings = await Rows.of(this.about.drawings);
    const row = drawings.columns.get("unit").words.indexOf(name);
    const holder = this.box.querySelector(".unit");
    const title = make("h4", { tabindex: -1 }, name, " ", make("a", { href: this.address(name), class: "small" }, "link to this unit"));
    if (row >= 0) return fill(holder, title, JSON.parse(drawings.cell("drawing", row)).map((unit) => this.view(name, unit, pair)));
    const command = `${this.about.command} --unit='${name.replaceAll("'", "'\\''")}' -o unit.svg`;
    return fill(holder, title, make("p", { class: "notice" },
      `This is a unit, but the page had room to draw only ${commas(drawings.held)} of the ${commas(drawings.total)}. For this one: `, make("code", {}, command)));
  }

  view(name, unit, pair) {
    const isChosen = ([u, v]) => pair && [undefined, unit.condition].includes(pair.condition) && unit.nodes[u][1] === pair.x && unit.nodes[v][1] === pair.y;
    unit.violated.sort((a, b) => isChosen(b) - isChosen(a));
    const chosen = [...unit.violated, ...unit.links].find(isChosen);
    const file = [this.about.name, name, unit.condition].filter(Boolean).join("-");
    const svg = drawUnit(unit, this.about, this.box.clientWidth, chosen);
    const holder = make("div", { class: "picture" }, svg);
    const isShared = (id) => unit.nodes.filter((node) => node[1] === id).length > 1;
    const names = ([u, v]) => [unit.nodes[u], unit.nodes[v]].map(([layer, id]) => (isShared(id) ? `${id} (${this.about.layers[layer]})` : id));
    const caption = `The features of ${name}, each with its values as given, on its own scale.`
      + (this.about.times[unit.condition] ? " Times are evenly spaced, a dot is a sample, and the line joins their means." : "")
      + (unit.fitted ? " The orange line is what its half-life fits." : "")
      + (unit.violated.length > MAX_LANES ? ` The ${MAX_LANES} strongest of its ${unit.violated.length} violations are drawn, and the table has all.` : "");
    const violations = make("div", { class: "violations" }, unit.violated.length > 0 && [make("h5", {}, count(unit.violated.length, "violated test")),
      savedTable(["x", "y", "pcor", "p"], unit.violated.map((test) => [...names(test), ...test.slice(2)]), `${file}-violations`)]);
    violations.querySelectorAll("tbody tr").forEach((line, i) => {
      const widen = (width) => () => svg.querySelectorAll(".violation")[i]?.setAttribute("stroke-width", width);
      line.tabIndex = i ? -1 : 0;
      line.classList.toggle("chosen", unit.violated[i] === chosen);
      line.addEventListener("keydown", (event) => ({ ArrowUp: line.previousSibling, ArrowDown: line.nextSibling })[event.key]?.focus());
      for (const [event, width] of Object.entries({ pointerenter: 4, focus: 4, pointerleave: 1.4, blur: 1.4 })) line.addEventListener(event, widen(width));
    });
    const tested = unit.links.filter((link) => link[2] !== null);
    const links = tested.length > 0 && [make("h5", {}, count(tested.length, "link")),
      savedTable(["parent", "child", "r", "q", "supported", "probability"], tested.map((link) => [...names(link), ...link.slice(2)]), `${file}-links`)];
    return [unit.condition && make("h5", {}, `In ${unit.condition}`), make("p", { class: "verdict" }, unit.says),
      chosen && make("p", { class: "marked" }, `${pair.x} → ${pair.y}${shown(pair.q) && ` (q = ${shown(pair.q)})`} is marked in yellow.`),
      make("figure", {}, holder, make("figcaption", {}, caption), saveButtons(holder, file)), violations, links];
  }
}
