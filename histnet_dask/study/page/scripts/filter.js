// What a reader types above a table, as tests of its rows. Each test also says how it was understood.
const COMPARISONS = {
  ">": (a, b) => a > b, ">=": (a, b) => a >= b, "<": (a, b) => a < b, "<=": (a, b) => a <= b,
  "=": (a, b) => a === b, "!=": (a, b) => a !== b,
};
const CONDITION = /(?:(\|?)([^\s<>=!|,]+)\|?\s*)?(<=|>=|!=|==?|<|>)\s*("[^"]*"|-?0,\d+|-?\d+,\d{1,2}\b|[^\s,]+(?:,\d{3}\b)*)/g;
const BETWEEN_NAMES = /\s*(?:[–—→↔←,]|<?->|\s-\s|\band\b|&)\s*/;

class Filter {
  // `about` has the table's shown columns, keys and measure; `names` are all the variables, also those it lacks.
  constructor(rows, about, names) {
    this.rows = rows;
    this.about = about;
    this.names = new Set(names.map(folded));
    this.keys = about.keys.filter((name) => rows.columns.get(name).words);
    this.texts = about.columns.filter((name) => rows.columns.get(name).words);
  }

  tests(typed) {
    const whole = this.exact(typed.trim());
    if (whole) return [whole];
    const tests = [];
    const rest = this.spelt(typed).replaceAll("≥", ">=").replaceAll("≤", "<=").replaceAll("−", "-").replace(/<->/g, " ↔ ").replace(/->/g, " → ")
      .replace(CONDITION, (_, bars, name, sign, value) => {
        const column = name && this.column(name);
        tests.push(this.condition(column, sign.replace("==", "="), value.replaceAll('"', ""), Boolean(bars)));
        return name && !column ? ` ${name} ` : " ";
      });
    const [, left, arrow, right] = rest.match(/^(.+)([→←])(.+)$/) ?? [];
    if (arrow && this.keys[0] === "source") tests.push(this.pointsFrom((arrow === "→" ? left : right).trim()));
    for (const phrase of rest.replace(/(?<=\d),(?=\d{3}\b)/g, "").split(BETWEEN_NAMES)) tests.push(...this.phrase(phrase.trim()));
    return tests;
  }

  // `module 3` gets its sign, and a value of several words, such as `status = shown to be small`, its quotes.
  spelt(typed) {
    let text = typed.replace(/(?<=^|\s)(\w+)\s+(\d+)(?=$|\s)/g, (whole, name, number) => (this.column(name) ? `${name} = ${number}` : whole));
    for (const match of [...text.matchAll(/(\w+)\s*(?:!=|==?)\s*/g)].reverse()) {
      const start = match.index + match[0].length;
      const words = this.rows.columns.get(this.column(match[1])?.name)?.words ?? [];
      const fitting = words.filter((word) => word.includes(" ") && folded(text.slice(start, start + word.length)) === folded(word));
      const end = start + Math.max(0, ...fitting.map((word) => word.length));
      if (end > start) text = `${text.slice(0, start)}"${text.slice(start, end)}"${text.slice(end)}`;
    }
    return text;
  }

  // A line has no direction, so it is no such arrow.
  pointsFrom(name) {
    const passes = (row) => folded(this.rows.cell("source", row)).includes(folded(name)) && (this.rows.cell("_link", row) ?? "→") === "→";
    return { says: `the arrow starts at ${name}`, passes };
  }

  // A column by a name in any case. Where a table has the logarithms of p or q, those may be asked for plainly.
  // Of two q-values, that is the one which decided the edge, as in its verdict.
  column(typed) {
    const names = [...this.rows.columns.keys()];
    const name = names.find((each) => folded(each) === folded(typed));
    if (name) return { name, label: name, read: (row) => this.rows.cell(name, row) };
    const logged = ["corrected_log10_", "log10_"].map((start) => start + folded(typed)).find((each) => names.includes(each));
    if (!logged) return null;
    return { name: logged, label: typed, read: (row) => (this.rows.cell(logged, row) === null ? null : 10 ** this.rows.cell(logged, row)) };
  }

  condition(named, sign, value, bySize) {
    const column = named || this.column(this.about.measure);
    if (!column) return { says: `a column before ${sign}, which you did not name`, passes: () => false };
    const compare = COMPARISONS[sign];
    if (this.rows.columns.get(column.name).kind !== "number") {
      const wanted = { true: "yes", false: "no" }[folded(value)] ?? folded(value);
      const other = this.rows.columns.get(column.name).words ? folded(value) : wanted;
      // A list such as stem;blood equals each of its members.
      const own = (text) => (text.split(";").includes(other) ? other : text);
      const passes = (row) => compare(own(folded(shown(column.read(row)))), other);
      return { says: `${column.label} ${sign} ${value}`, passes };
    }
    const bound = Number(/^-?(0,\d+|\d+,\d{1,2})$/.test(value) ? value.replace(",", ".") : value.replaceAll(",", ""));
    if (Number.isNaN(bound)) return { says: `${column.label} ${sign} ${value}, which is no number`, passes: () => false };
    const size = bySize || (!named && bound > 0);
    const passes = (row) => column.read(row) !== null && compare(size ? Math.abs(column.read(row)) : column.read(row), bound);
    return { says: `${size ? "the size of " : ""}${column.label} ${sign} ${bound}`, passes };
  }

  phrase(text) {
    if (!text) return [];
    const whole = this.exact(text);
    if (whole) return [whole];
    const words = text.split(/\s+/);
    if (words.length > 1) return words.flatMap((word) => this.phrase(word));
    for (const { index } of text.matchAll(/-/g)) {
      const ends = [text.slice(0, index), text.slice(index + 1)].map((end) => this.exact(end));
      if (ends.every(Boolean)) return ends;
    }
    const part = folded(text);
    const hasPart = (word) => word.includes(part);
    const inKeys = this.about.pairs && this.matching(this.keys, hasPart, `has “${text}”`);
    return [inKeys || this.matching(this.texts, hasPart, `has “${text}”`) || this.inNumbers(text)];
  }

  // A whole name, in the columns that say what a row is about if it is there, so that Myc does not find Mycn.
  exact(text) {
    const wanted = folded(text);
    if (!wanted) return null;
    const is = (word) => word === wanted || word.split(";").includes(wanted);
    const inKeys = this.matching(this.keys, is, `is ${text}`);
    if (!inKeys && this.about.pairs && this.names.has(wanted)) return { says: `${this.keys.join(" or ")} is ${text}`, passes: () => false };
    return inKeys || this.matching(this.texts, is, `is ${text}`);
  }

  matching(names, test, words) {
    const found = names.map((name) => this.rows.columns.get(name)).map((column) => {
      column.folded ??= column.words.map(folded);
      return { column, hits: column.folded.map(test) };
    }).filter(({ hits }) => hits.includes(true));
    if (!found.length) return null;
    const passes = (row) => found.some(({ column, hits }) => hits[column.values[row]]);
    return { says: `${found.map(({ column }) => column.name).join(" or ")} ${words}`, passes };
  }

  inNumbers(text) {
    const others = /^(yes|no|-?[\d.]+(e-?\d+)?)$/.test(text) ? this.about.columns.filter((name) => !this.texts.includes(name)) : [];
    const passes = (row) => others.some((name) => shown(this.rows.cell(name, row)).replaceAll(",", "").startsWith(text));
    return { says: `a cell has “${text}”`, passes };
  }
}
