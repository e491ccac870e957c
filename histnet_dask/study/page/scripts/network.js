// A network to explore. It is drawn anew at every change, so that names and lines keep their size at any zoom.
const NAME_HEIGHT = 14;
const KEY_LINE = 19;

function distanceToLine(point, start, end) {
  const [dx, dy] = [end.x - start.x, end.y - start.y];
  const along = clamp(((point.x - start.x) * dx + (point.y - start.y) * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(point.x - start.x - along * dx, point.y - start.y - along * dy);
}

function stroked(start, end, width, stroke, gap, more = {}) {
  const ends = [start, end];
  const heads = (stroke.head ? (stroke.both ? [1, 0] : [1]) : []).map((tip) => {
    const head = arrowhead(ends[1 - tip], towards(ends[tip], ends[1 - tip], gap), 8 + 1.5 * width);
    ends[tip] = head.base;
    return make("polygon", { points: head.points, fill: stroke.head === "open" ? "#fff" : stroke.colour, "stroke-width": 1.4 });
  });
  const dashes = stroke.dashed ? `${(3 + 1.6 * width).toFixed(1)} ${(2 + 0.8 * width).toFixed(1)}` : null;
  const line = make("line", { x1: ends[0].x, y1: ends[0].y, x2: ends[1].x, y2: ends[1].y, "stroke-width": width, "stroke-dasharray": dashes });
  return make("g", { stroke: stroke.colour, ...more }, line, heads);
}

class NetworkView {
  constructor(box, about, section) {
    this.box = box;
    this.about = about;
    this.section = section;
    this.nodes = about.nodes.map(([name, x, y, sides, weight, tint]) => ({ name, x, y, sides, weight, tint }));
    const edge = (table) => ([a, b, size, stroke, row, opacity]) => ({ a, b, size, stroke: about.strokes[stroke], row, opacity, table });
    this.edges = about.edges.map(edge(about.table));
    this.groupEdges = about.groupEdges.map(edge(about.groupTable));
    this.impliedGroupEdges = about.impliedGroupEdges.map(edge(about.groupTable));
    this.canvas = box.querySelector(".canvas");
    this.search = box.querySelector("input[type=search]");
    this.slider = box.querySelector("input[type=range]");
    this.slider.max = Math.ceil(100 * Math.max(0.01, ...this.edges.map((each) => each.size))) / 100;
    this.chosen = null;
    fill(box.querySelector("datalist"), this.nodes.map((node) => make("option", { value: node.name })));
    box.querySelector(".tools").append(saveButtons(this.canvas, about.file));
    this.listen();
    this.reset();
  }

  listen() {
    const { box, canvas } = this;
    this.search.addEventListener("input", () => this.find());
    this.slider.addEventListener("input", () => this.draw());
    box.querySelector(".zoom-in").addEventListener("click", () => this.zoomBy(1.6));
    box.querySelector(".zoom-out").addEventListener("click", () => this.zoomBy(1 / 1.6));
    box.querySelector(".reset").addEventListener("click", () => this.reset());
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY, -30, 30) / 100), this.pointOf(event));
    }, { passive: false });
    canvas.addEventListener("pointerdown", (event) => (this.drag = { from: this.pointOf(event), centre: this.centre, moved: false }));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => {
      this.tapped = this.drag && !this.drag.moved && this.pointOf(event);
      this.drag = null;
    });
    // Not sooner: a tap ends with a click, which would land on the panel that it has opened.
    canvas.addEventListener("click", () => this.tapped && this.choose(this.tapped));
    canvas.addEventListener("pointerleave", () => (this.drag = null));
    new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(box);
  }

  fit() {
    if (this.widthThatFits() !== this.width) this.draw();
  }

  reset() {
    this.zoom = 1;
    this.centre = { x: 0.5, y: this.about.height / 2 };
    this.search.value = "";
    this.slider.value = 0;
    this.find();
  }

  widthThatFits() {
    return Math.round(Math.min(this.box.clientWidth || 700, this.about.width));
  }

  measure() {
    this.width = this.widthThatFits();
    const across = this.width - 2 * Math.min(0.13 * this.width, 58);
    // A narrow window has room to spare downwards.
    const down = across * (this.width < 450 ? 1.45 : 1);
    this.top = this.about.title ? 22 : 0;
    this.height = Math.round(down * this.about.height + 52 + this.top);
    this.span = { x: across * this.zoom, y: down * this.zoom };
    this.thinning = clamp(Math.sqrt((this.span.x * this.span.y) / this.nodes.length) / 86, 0.3, 1);
    this.at = this.nodes.map((node) => ({
      x: this.width / 2 + (node.x - this.centre.x) * this.span.x,
      y: (this.height + this.top) / 2 + (node.y - this.centre.y) * this.span.y,
    }));
  }

  pointOf(event) {
    const frame = this.canvas.firstChild.getBoundingClientRect();
    const scale = this.width / frame.width;
    return { x: (event.clientX - frame.left) * scale, y: (event.clientY - frame.top) * scale };
  }

  lookAt(x, y, zoom) {
    this.zoom = clamp(zoom, 1, 40);
    const reach = 0.5 - 0.5 / this.zoom;
    this.centre = { x: clamp(x, 0.5 - reach, 0.5 + reach), y: this.about.height * clamp(y / this.about.height, 0.5 - reach, 0.5 + reach) };
    this.draw();
  }

  zoomBy(factor, point = this.at[this.focus] ?? { x: this.width / 2, y: (this.height + this.top) / 2 }) {
    const shift = 1 - 1 / factor;
    this.lookAt(this.centre.x + (shift * (point.x - this.width / 2)) / this.span.x,
      this.centre.y + (shift * (point.y - (this.height + this.top) / 2)) / this.span.y, this.zoom * factor);
  }

  move(event) {
    const point = this.pointOf(event);
    const { drag } = this;
    if (drag && (drag.moved || Math.hypot(point.x - drag.from.x, point.y - drag.from.y) > 5)) {
      drag.moved = true;
      this.lookAt(drag.centre.x - (point.x - drag.from.x) / this.span.x, drag.centre.y - (point.y - drag.from.y) / this.span.y, this.zoom);
      return;
    }
    const { node, edge } = this.under(point);
    this.canvas.style.cursor = edge || node !== undefined ? "pointer" : this.zoom > 1 ? "grab" : "";
    this.canvas.title = edge ? `${this.ends(edge).join(" – ")}: ${this.signed(edge)}` : this.nodes[node]?.name ?? "";
  }

  // A node; else the edge that the point is most squarely on; else a name; else an edge close by.
  under(point) {
    if (point.y > this.height) return {};
    const nearest = (things, distance) => things.reduce((best, thing) => {
      const apart = distance(thing);
      return apart <= best.apart ? { thing, apart } : best;
    }, { apart: Infinity });
    const node = nearest(range(this.nodes.length), (i) => Math.hypot(point.x - this.at[i].x, point.y - this.at[i].y));
    if (node.apart <= 1.5 + 4.5 * this.thinning) return { node: node.thing };
    const toEdge = (edge) => distanceToLine(point, this.middle(edge.a), this.middle(edge.b));
    const lit = this.passing(this.edges).filter((each) => this.isLit(each));
    const on = nearest(lit, (each) => toEdge(each) / (0.7 + this.widthOf(each.size) / 2));
    if (on.apart <= 1) return { edge: on.thing };
    const edge = nearest(lit, toEdge);
    const name = this.names.find((each) => Math.abs(point.x - each.x) < each.half && Math.abs(point.y - each.y) < NAME_HEIGHT / 2);
    if (name || node.apart < 11) return { node: name ? name.node : node.thing };
    const broad = nearest(this.passing(this.groupEdges), toEdge);
    const close = broad.apart < edge.apart ? broad : edge;
    return close.apart < 9 ? { edge: close.thing } : {};
  }

  choose(point) {
    const { node, edge } = this.under(point);
    if (edge) return this.open(edge, this.canvas);
    this.search.value = node === undefined || node === this.focus ? "" : this.nodes[node].name;
    return this.find(false);
  }

  open(edge, opener) {
    return showEvidence(this.section.tables.get(edge.table), edge.row, opener);
  }

  // A whole name shows its neighbourhood, and part of one marks the nodes that have it.
  find(zoomIn = true) {
    const typed = this.search.value.trim();
    const named = (same) => this.nodes.findIndex((node) => same(node.name) === same(typed));
    this.focus = named(String) >= 0 ? named(String) : named(folded);
    this.found = new Set(typed && this.focus < 0 ? range(this.nodes.length).filter((i) => folded(this.nodes[i].name).includes(folded(typed))) : []);
    if (this.focus < 0 || !zoomIn || (this.nodes.length < 60 && this.zoom === 1)) return this.draw();
    const near = [...this.neighbourhood()].map((i) => this.nodes[i]);
    const [xs, ys] = [near.map((node) => node.x), near.map((node) => node.y)];
    const extent = Math.max(Math.max(...xs) - Math.min(...xs), (Math.max(...ys) - Math.min(...ys)) / this.about.height);
    const closest = Math.sqrt(this.nodes.length) / 5;
    return this.lookAt((Math.max(...xs) + Math.min(...xs)) / 2, (Math.max(...ys) + Math.min(...ys)) / 2, Math.min(0.9 / extent, closest));
  }

  // Marks the pair whose evidence is open, also where it is no edge.
  mark(names) {
    const ends = names?.map((name) => (this.nodes.some((node) => node.name === name) ? [name] : name.split(";"))
      .map((member) => this.nodes.findIndex((node) => node.name === member)));
    const chosen = ends?.flat().every((i) => i >= 0) ? ends : null;
    if (!chosen && !this.chosen) return;
    this.chosen = chosen;
    this.draw();
  }

  passing(edges) {
    return edges.filter((edge) => edge.size >= Number(this.slider.value));
  }

  isLit(edge) {
    return this.focus < 0 || [edge.a, edge.b].flat().includes(this.focus);
  }

  neighbourhood() {
    const edges = this.passing([...this.edges, ...this.groupEdges]).filter((edge) => this.isLit(edge));
    const group = this.about.groups.filter((members) => members.includes(this.focus));
    return new Set([this.focus, ...group, ...edges.map((edge) => [edge.a, edge.b])].flat(2));
  }

  middle(end) {
    if (!Array.isArray(end)) return this.at[end];
    const mean = (axis) => end.reduce((sum, i) => sum + this.at[i][axis], 0) / end.length;
    return { x: mean("x"), y: mean("y") };
  }

  ends(edge) {
    return [edge.a, edge.b].map((end) => [end].flat().map((i) => this.nodes[i].name).join(", "));
  }

  // Where blue stands for negative, the size has its sign.
  signed(edge) {
    const isSigned = this.about.key.some(([words]) => words === "negative");
    return `${isSigned && edge.stroke.colour === BLUE ? "−" : ""}${edge.size.toFixed(2)}`;
  }

  widthOf(size) {
    return (0.7 + 9.3 * Math.min(size, 0.8)) * this.thinning;
  }

  draw() {
    this.measure();
    const near = this.focus < 0 ? null : this.neighbourhood();
    const inView = range(this.nodes.length).filter((i) => this.at[i].x > 0 && this.at[i].x < this.width && this.at[i].y > this.top && this.at[i].y < this.height);
    this.names = this.placeNames(inView, near);
    const opacity = (node) => (near && !near.has(node) ? 0.3 : null);
    const dots = inView.map((i) => make("circle", {
      cx: this.at[i].x, cy: this.at[i].y, r: 4.6 * this.thinning, fill: INK, opacity: opacity(i), "data-node": this.nodes[i].name,
      ...(i === this.focus || this.found.has(i) ? { stroke: "#F0C000", "stroke-width": 7, "stroke-opacity": 0.8 } : {}),
    }));
    const names = this.names.map(({ node, x, y, half, text }) => make("g", { opacity: opacity(node) },
      make("rect", { x: x - half, y: y - NAME_HEIGHT / 2, width: 2 * half, height: NAME_HEIGHT, rx: 3, fill: "#fff", opacity: 0.75 }),
      label(x, y + 4.2, text, { "text-anchor": "middle" })));
    const title = this.about.title && [make("rect", { width: this.width, height: this.top, fill: "#fff" }),
      label(this.width / 2, 16, this.about.title, { "text-anchor": "middle", "font-weight": "bold" })];
    const key = this.key();
    const svg = drawing(this.width, this.height + key.height, this.backdrop(), this.lines(), dots, names, this.moduleNumbers(), title, key.parts);
    svg.setAttribute("role", "img");
    svg.setAttribute("aria-label", `A network of ${count(this.nodes.length, "variable")}. The table below has its edges.`);
    fill(this.canvas, svg);
    this.canvas.style.touchAction = this.zoom > 1 ? "none" : "";
    this.describe(inView.length);
  }

  backdrop() {
    const discs = this.nodes.map((node, i) => node.tint && make("circle", { cx: this.at[i].x, cy: this.at[i].y, r: 17 * this.thinning, fill: node.tint }));
    const groups = this.about.groups.map((members) => {
      const middle = this.middle(members);
      const angle = (point) => Math.atan2(point.y - middle.y, point.x - middle.x);
      const ring = members.map((i) => this.at[i]).sort((p, q) => angle(p) - angle(q));
      const outline = { fill: "#d5d5d5", stroke: "#d5d5d5", "stroke-width": 20 * this.thinning, "stroke-linejoin": "round" };
      return make("polygon", { points: ring.map((point) => `${point.x},${point.y}`).join(" "), ...outline });
    });
    return [make("g", { opacity: 0.3 }, discs), groups];
  }

  moduleNumbers() {
    return this.about.moduleNumbers.map(([number, members]) => {
      const { x, y } = this.middle(members);
      return y < this.height && make("g", { class: "module" }, make("circle", { cx: x, cy: y, r: 9, fill: "#fff", stroke: INK, opacity: 0.9 }),
        label(x, y + 4.2, number, { "text-anchor": "middle", "font-weight": "bold" }));
    });
  }

  lines() {
    const line = (edge, wider, more) => stroked(this.middle(edge.a), this.middle(edge.b), wider + this.widthOf(edge.size), edge.stroke, 6 * this.thinning, more);
    const opacity = (edge) => (this.focus < 0 ? edge.opacity : this.isLit(edge) ? 0.85 : 0.1 * edge.opacity);
    const broad = this.passing(this.groupEdges).map((edge) => line(edge, 3, { opacity: 0.3 * opacity(edge) }));
    const edges = this.passing(this.edges).map((edge) => line(edge, 0, { opacity: opacity(edge), "data-edge": edge.row }));
    const marked = this.chosen && stroked(...this.chosen.map((end) => this.middle(end)), 6 + 9 * this.thinning, { colour: "#F0C000" }, 0, { opacity: 0.7, class: "chosen" });
    return [broad, marked, edges];
  }

  // Each name goes on the freest side of its node where it covers no other. The heaviest nodes choose first.
  placeNames(inView, near) {
    const urgent = (i) => 2 * (i === this.focus) + Boolean(near?.has(i) || this.found.has(i) || this.chosen?.flat().includes(i));
    const taken = inView.map((i) => ({ ...this.at[i], half: 4 * this.thinning, high: 4 * this.thinning }));
    taken.push(...this.about.moduleNumbers.map(([, members]) => ({ ...this.middle(members), half: 9, high: 9 })));
    const names = [];
    for (const node of [...inView].sort((i, j) => urgent(j) - urgent(i) || this.nodes[j].weight - this.nodes[i].weight)) {
      const text = clipped(this.nodes[node].name, 24);
      const half = (this.nodes[node].half ??= textWidth(text) / 2 + 1.5);
      const high = NAME_HEIGHT / 2;
      for (const side of this.nodes[node].sides) {
        const [dx, dy] = [Math.cos, Math.sin].map((turn) => +turn((side * Math.PI) / 4).toFixed(6));
        const x = clamp(this.at[node].x + 7 * this.thinning * dx + half * Math.sign(dx), half, this.width - half);
        const y = this.at[node].y + 7 * this.thinning * dy + high * Math.sign(dy);
        const covers = (other) => Math.abs(x - other.x) < half + other.half && Math.abs(y - other.y) < high + other.high;
        if (y < this.top + high || y > this.height - high || taken.some(covers)) continue;
        names.push({ node, text, x, y, half, high });
        taken.push(names.at(-1));
        break;
      }
    }
    return names;
  }

  key() {
    const { about } = this;
    const sample = (stroke, width) => ({ room: 41, draw: (x, y) => stroked({ x, y }, { x: x + 35, y }, width, stroke, 0) });
    const disc = (colour) => ({ room: 19, draw: (x, y) => make("circle", { cx: x + 7, cy: y, r: 7, fill: colour, opacity: 0.3 }) });
    const lines = [
      about.key.map(([words, stroke]) => [words, sample(about.strokes[stroke], 2.4)]),
      about.sizes.length ? [[`${about.measure}:`], ...about.sizes.map((size) => [String(size), sample({ colour: GREY }, this.widthOf(size))])] : [],
      [...about.modules.map(([words, tint]) => [words, disc(tint)]),
        ...(about.groups.length ? [["group of near-copies", disc("#555555")]] : []),
        ...(about.groupEdges.length ? [["pale band: edge of a group"]] : [])],
      Number(this.slider.value) ? [[`Edges under ${this.slider.value} are hidden.`]] : [],
    ];
    const parts = [];
    let y = this.height - KEY_LINE / 2 + 2;
    for (const line of lines.filter((entries) => entries.length)) {
      let x = Infinity;
      for (const [words, symbol] of line) {
        const room = symbol?.room ?? 0;
        if (x + room + textWidth(words) > this.width) [x, y] = [8, y + KEY_LINE];
        parts.push(symbol?.draw(x, y), label(x + room, y + 4, words));
        x += room + textWidth(words) + 14;
      }
    }
    const height = Math.ceil(y + KEY_LINE - this.height);
    return { height, parts: make("g", { class: "key" }, make("rect", { y: this.height, width: this.width, height, fill: "#fff" }), parts) };
  }

  describe(inView) {
    const typed = this.search.value.trim();
    const edges = this.passing(this.edges);
    fill(this.box.querySelector("output"), Number(this.slider.value).toFixed(2));
    const said = [edges.length < this.about.count ? `${commas(edges.length)} of ${count(this.about.count, "edge")} are shown.` : ""];
    if (this.names.length < inView) said.push(`${count(inView - this.names.length, "name")} did not fit: zoom in, or search.`);
    if (typed && this.focus < 0) said.push(`No variable is named ${typed}${this.found.size ? `, but ${commas(this.found.size)} with it in their names ${this.found.size === 1 ? "is" : "are"} marked` : ""}.`);
    const lit = (some) => (this.focus < 0 ? [] : some.filter((edge) => this.isLit(edge)).sort((a, b) => b.size - a.size));
    const [own, ofGroup] = [edges, this.passing([...this.groupEdges, ...this.impliedGroupEdges])].map(lit);
    if (this.focus >= 0) said.push(`${this.nodes[this.focus].name} has ${count(own.length, "edge")}${own.length ? ":" : "."}`);
    const partner = (edge) => this.ends(edge)[[edge.a].flat().includes(this.focus) ? 1 : 0];
    const offer = (edge) => button(`${partner(edge)} (${this.signed(edge)})`, () => this.open(edge, this.canvas), { style: `border-left: 5px solid ${edge.stroke.colour}` });
    fill(this.box.querySelector(".status"), said.filter(Boolean).join(" "), " ", own.map(offer),
      ofGroup.length > 0 && [make("br"), `Apart from those, ${count(ofGroup.length, "edge")} of groups of near-copies: `, ofGroup.map(offer)]);
  }
}
