// A table that sorts, filters, saves and prints. Only some of its rows are elements at a time.
const BATCH = 300;
// A table of up to the first is always printed, and one of up to the second if it is open.
const [ALWAYS_PRINTED, MOST_PRINTED] = [500, 20000];
const LETTERS_ACROSS_PAPER = 128;
const collator = new Intl.Collator("en", { numeric: true });

class TableView {
  constructor(box, about, section) {
    this.box = box;
    this.about = about;
    this.section = section;
    this.details = box.querySelector("details");
    this.input = box.querySelector("input");
    this.scroll = box.querySelector(".scroll");
    this.order = null;
    this.details.addEventListener("toggle", () => this.details.open && !this.body && this.refresh());
    this.input?.addEventListener("input", () => this.refresh());
    this.scroll.addEventListener("scroll", () => {
      if (this.scroll.scrollTop + 2 * this.scroll.clientHeight > this.scroll.scrollHeight) this.extend();
    });
    this.scroll.addEventListener("keydown", (event) => this.step(event));
    this.scroll.addEventListener("focusin", (event) => this.makeStop(event.target));
    box.querySelector(".save").addEventListener("click", () => this.save());
  }

  // Tab stops at one heading and at one row. The arrow keys move among them.
  step(event) {
    const isRow = event.target.matches("tbody tr");
    const way = (isRow ? { ArrowUp: -1, ArrowDown: 1 } : { ArrowLeft: -1, ArrowRight: 1 })[event.key];
    if (!way || event.target === this.scroll) return;
    event.preventDefault();
    if (isRow && way > 0 && !event.target.nextSibling) this.extend();
    const stops = [...this.scroll.querySelectorAll(isRow ? "tbody tr" : "th button")];
    stops[stops.indexOf(event.target) + way]?.focus();
  }

  makeStop(target) {
    const kind = ["tbody tr", "th button"].find((each) => target.matches(each));
    if (!kind) return;
    this.scroll.querySelector(`${kind}[tabindex="0"]`)?.setAttribute("tabindex", -1);
    target.tabIndex = 0;
  }

  async start() {
    if (this.details.open) await this.refresh();
    else if (this.about.count <= ALWAYS_PRINTED) await this.load();
  }

  async load() {
    const rows = await Rows.of(this.about.key);
    this.rows ??= rows;
    this.matches ??= range(rows.held);
    return this.rows;
  }

  async refresh() {
    const rows = await this.load();
    this.tests = new Filter(rows, this.about, this.section.variables).tests(this.input?.value ?? "");
    this.matches = range(rows.held).filter((row) => this.tests.every((test) => test.passes(row)));
    if (this.order) this.sort(this.matches);
    this.body = make("tbody");
    const focused = document.activeElement.closest("th")?.cellIndex;
    const hadFocus = this.scroll.contains(document.activeElement);
    fill(this.scroll, make("table", {}, make("thead", {}, make("tr", {}, this.about.columns.map((name) => this.heading(name)))), this.body));
    if (hadFocus) this.scroll.querySelectorAll("th button")[focused]?.focus();
    this.scroll.scrollTop = 0;
    this.extend();
    const tally = this.tests.length ? `${commas(this.matches.length)} of ` : "";
    fill(this.box.querySelector(".count"), `(${tally}${commas(rows.total)})`);
    fill(this.box.querySelector(".status"), this.tests.length ? `${this.filtered()}.` : "");
    fill(this.box.querySelector(".notice"), !rows.isWhole && this.cutShort());
    fill(this.box.querySelector(".save"), this.tests.length ? `Save CSV of ${count(this.matches.length, "row")}` : "Save CSV");
  }

  filtered() {
    return `${commas(this.matches.length)} of ${count(this.rows.held, "row")}, where ${this.tests.map((test) => test.says).join(", and ")}`;
  }

  cutShort() {
    const part = `The page holds only the first ${commas(this.rows.held)} of ${commas(this.rows.total)} rows`;
    return [`${part}, so a search, a sort or a saved file covers only that part.`,
      this.about.query && [" For all: ", make("code", {}, this.about.query)]];
  }

  sort(rows) {
    const { values, words } = this.rows.columns.get(this.order.name);
    const rank = [];
    if (words) range(words.length).sort((a, b) => collator.compare(words[a], words[b])).forEach((word, i) => (rank[word] = words[word] ? i : null));
    const number = (value) => (this.order.bySize && value !== null ? Math.abs(value) : value);
    const key = (row) => (words ? rank[values[row]] : number(values[row]));
    rows.sort((a, b) => (key(a) === null) - (key(b) === null) || this.order.sign * (key(a) - key(b)) || a - b);
  }

  heading(name) {
    const sign = this.order?.name === name ? this.order.sign : 0;
    const { kind, values } = this.rows.columns.get(name);
    const bySize = Boolean(sign && this.order.bySize);
    // Rising, then falling, and then, where there are both signs, the strongest first.
    const sort = () => {
      const nextBySize = sign < 0 && !bySize && kind === "number" && values.some((v) => v < 0) && values.some((v) => v > 0);
      this.order = { name, sign: sign > 0 || nextBySize ? -1 : 1, bySize: nextBySize };
      this.refresh();
    };
    const state = { scope: "col", class: kind, "aria-sort": bySize ? "other" : ["descending", null, "ascending"][sign + 1] };
    const tabindex = name === this.about.columns[0] ? 0 : -1;
    return make("th", { ...state, title: this.about.meanings[name], click: sort }, make("button", { type: "button", tabindex }, name));
  }

  extend() {
    const first = this.body.rows.length;
    for (const row of this.matches.slice(first, first + BATCH)) this.body.append(this.line(row));
    const left = this.matches.length - this.body.rows.length;
    fill(this.box.querySelector(".more"), left > 0 && button(`Show more (${commas(left)} further rows)`, () => this.extend()));
  }

  line(row) {
    const line = make("tr", {}, this.about.columns.map((name) => this.cell(name, row)));
    const unit = this.section.finder && this.rows.cell("unit", row)?.split(";")[0];
    const choose = this.about.pairs ? () => showEvidence(this, row, line) : unit && (() => this.section.finder.go(unit, this.pairOf(row)));
    if (!choose) return line;
    line.tabIndex = this.body.rows.length ? -1 : 0;
    line.dataset[this.about.pairs ? "edge" : "unit"] = this.about.pairs ? row : unit;
    line.addEventListener("click", (event) => event.target.closest("a") || choose());
    line.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.target !== line) return;
      event.preventDefault();
      choose();
    });
    return line;
  }

  // The two features that a row of links or tests is about, if it is one.
  pairOf(row) {
    const [x, y, q] = ["x", "y", "q"].map((name) => this.rows.cell(name, row));
    return x && y ? { x, y, q, condition: this.rows.cell("condition", row) } : null;
  }

  cell(name, row) {
    const text = shown(this.rows.cell(name, row));
    const { finder } = this.section;
    const content = finder && name === "unit" ? text.split(";").map((unit, i) => [i ? ";" : "", finder.link(unit, this.pairOf(row))]) : text;
    return make("td", { class: text.length > 40 ? "long" : this.rows.columns.get(name).kind }, content);
  }

  async save() {
    const rows = await this.load();
    const names = [...rows.columns.keys()].filter((name) => !this.about.hidden.includes(name));
    const part = rows.isWhole ? "" : `-first-${rows.held}-of-${rows.total}`;
    saveCsv(names, this.matches.map((row) => names.map((name) => rows.cell(name, row))), this.about.file + part);
  }

  // Columns that do not fit across the paper go into further tables, each with the columns that name the rows.
  printedColumns(cells) {
    const letters = (name) => {
      const longest = cells.get(name).reduce((most, cell) => Math.max(most, cell.length), 0);
      return 2 + Math.max(Math.min(longest, 30), ...name.split("_").map((word) => word.length + 1));
    };
    const keys = this.about.keys.slice(0, 2);
    const parts = [[...keys]];
    for (const name of this.about.columns.filter((each) => !keys.includes(each))) {
      if ([...parts.at(-1), name].reduce((sum, each) => sum + letters(each), 0) > LETTERS_ACROSS_PAPER) parts.push([...keys]);
      parts.at(-1).push(name);
    }
    return parts.length > 1 ? parts : [this.about.columns];
  }

  preparePrint() {
    const paper = this.box.querySelector(".printed");
    const { open } = this.details;
    const title = make("h4", {}, `${this.about.title} (${commas(this.about.count)})`);
    if (!this.rows || this.matches.length > (open ? MOST_PRINTED : ALWAYS_PRINTED)) {
      const remedy = open ? "filter it" : "open it on the page first";
      return fill(paper, title, note(`This table is long, and was not printed. Save it as CSV, or ${remedy}.`));
    }
    const cells = new Map(this.about.columns.map((name) => [name, this.matches.map((row) => shown(this.rows.cell(name, row)))]));
    const tables = this.printedColumns(cells).map((names) =>
      plainTable(names.map((name) => name.split(/(?<=_)/).map((word) => [word, make("wbr")])), this.matches.map((_, i) => names.map((name) => cells.get(name)[i]))));
    return fill(paper, title, this.tests?.length > 0 && note(`Only ${this.filtered()}.`), !this.rows.isWhole && note(this.cutShort()),
      tables, this.box.querySelector("dl")?.cloneNode(true));
  }
}
