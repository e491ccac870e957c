// The panel on one pair: its verdict, its numbers, and the data behind them.
const panel = document.getElementById("evidence");
const MAX_POINTS = 1500;
const LAYERS_OF_DOTS = 12;
let opened = null;

function closeEvidence(refocus = true) {
  if (!opened) return;
  // Where another pair is about to open, the panel stays.
  if (refocus) keepingInPlace(opened.opener, () => (panel.hidden = true));
  opened.opener.classList.remove("chosen");
  for (const network of opened.section.networks) network.mark(null);
  if (refocus) opened.opener.focus({ preventScroll: true });
  opened = null;
}

async function showEvidence(table, row, opener) {
  const { about, section } = table;
  const rows = await table.load();
  const cell = (name) => rows.cell(name, row);
  const ends = about.keys.map(cell);
  const networks = (cell("_networks")?.split(";") ?? Object.keys(section.evidence)).filter((name) => name in section.evidence);
  const data = await Promise.all(networks.map((name) => unpacked(section.evidence[name])));
  closeEvidence(false);
  opened = { section, opener };
  opener.classList.add("chosen");
  for (const network of section.networks) network.mark(ends);

  const title = make("h3", { id: "evidence-title", tabindex: -1 }, ends.join(` ${cell("_link") ?? "–"} `));
  const filled = [...new Set([...about.columns, ...rows.columns.keys()])]
    .filter((name) => ![...about.keys, ...about.hidden, ...about.superseded].includes(name) && shown(cell(name)));
  const numbers = make("table", { class: "numbers" }, filled.map((name) =>
    make("tr", {}, make("th", { scope: "row" }, name), make("td", {}, shown(cell(name))), make("td", {}, about.meanings[name]))));
  const behind = networks.map((name, i) => make("details", { class: "behind", open: i < 2 ? "" : null },
    make("summary", {}, `In the data of ${name}`), dataBehind(data[i], ends, `${name}-${ends.join("-")}`, section.more)));
  fill(panel, make("header", {}, title, button("Close", () => closeEvidence())),
    make("p", { class: "verdict" }, verdict(cell)),
    behind.length ? behind : cell("_networks") !== "" && note("Its data is not at hand, has changed, or has no partial correlations, so it cannot be shown."),
    make("h4", {}, "Its numbers"), numbers);
  keepingInPlace(opener, () => (panel.hidden = false));
  panel.scrollTop = 0;
  title.focus({ preventScroll: true });
  uncover(opener.querySelector("svg .chosen") ?? opener);
}

// The page reflows when the panel opens or closes.
function keepingInPlace(element, change) {
  const before = element.getBoundingClientRect().top;
  change();
  for (const network of opened.section.networks) network.fit();
  scrollBy(0, element.getBoundingClientRect().top - before);
}

// What was chosen comes into sight. On a phone, that is above the panel.
function uncover(element) {
  const [own, cover] = [element, panel].map((each) => each.getBoundingClientRect());
  const [middle, lowest] = [(own.top + own.bottom) / 2, cover.top > 0 ? cover.top : innerHeight];
  if (middle < 0 || middle > lowest - 10) scrollBy(0, middle - lowest / 2 - 20);
}

// A blank such as {pcor} stands for a cell of the row, and {q} for 10 to the power of log10_q.
function verdict(cell) {
  return cell("_why").replace(/\{(\w+)\}/g, (_, name) => {
    const log10 = cell(`corrected_log10_${name}`) ?? cell(`log10_${name}`);
    if (log10 !== undefined) return log10 < -300 ? `${name} < 1e-300` : `${name} = ${shown(10 ** log10)}`;
    return name === "found_in" ? cell(name).replaceAll(";", ", ") : shown(cell(name));
  });
}

function dataBehind(data, ends, file, commands) {
  const [xs, ys] = ends.map((name) => data.percentiles[data.names.indexOf(name)]);
  if (!xs || !ys) return note("The page has the data of single variables only.");
  const holder = make("div");
  const plotted = scatterPlots(xs, ys, ends, data.percentiles[data.names.indexOf(data.expression)]);
  const parts = [make("figure", {}, fill(holder, plotted.svg), make("figcaption", {}, plotted.caption), saveButtons(holder, `${file}-scatter`))];
  const pair = data.pairs.find((each) => ends.every((end) => each.ends.includes(end)));
  if (!pair) {
    const quoted = ends.map((name) => `'${name.replaceAll("'", "'\\''")}'`).join(" ");
    return [parts, note("The page holds the explaining variables and the regions of the strongest pairs only. ",
      commands && ["For this one: ", commands.map((command) => [make("code", {}, `${command} -- ${quoted}`), " "])])];
  }
  return [parts,
    make("h4", {}, "What explains it away"), note("Their correlation when one other variable is held fixed, and how much that changes it."),
    savedTable(["held fixed", "correlation", "change"], pair.impacts, `${file}-explained`),
    make("h4", {}, "The regions behind it"),
    note(data.sampled ? `Only a sample of ${commas(data.sampled)} of the ${commas(data.rows)} regions was searched; histnet regions searches all. `
      : "", "These add most to the partial correlation."),
    savedTable(["region", ...pair.ends, "contribution"], pair.regions, `${file}-regions`)];
}

// A percentile of 0 stands for a value of 0. Those have a grey band of their own. null is a gap.
function scatterPlots(xs, ys, names, expression) {
  const every = range(xs.length).filter((i) => xs[i] !== null && ys[i] !== null);
  const isSparse = xs.length > MAX_POINTS;
  const having = isSparse ? every.filter((i) => xs[i] || ys[i]) : every;
  const rows = having.filter((_, k) => k % Math.ceil(having.length / MAX_POINTS) === 0);
  const bands = [xs, ys].map((values) => (values.includes(0) ? 0.12 : 0));

  function plot(own, left, top, size, title) {
    // Ties would hide each other, so each point is moved a little, always the same way.
    const along = (value, band, turn) => size * (value ? band + (1 - band) * (value + 3 * turn) / 104 : band * (0.1 + 0.8 * turn));
    const dot = (i) => `M${(left + along(xs[i], bands[0], (i * 0.7549) % 1)).toFixed(1)},${(top + size - along(ys[i], bands[1], (i * 0.5698) % 1)).toFixed(1)}h0`;
    // A few paths are much quicker than a circle each, and still darken where points are dense.
    const dots = range(LAYERS_OF_DOTS).map((layer) => make("path", {
      d: own.filter((_, k) => k % LAYERS_OF_DOTS === layer).map(dot).join(""), stroke: BLUE, "stroke-width": 3, "stroke-linecap": "round", "stroke-opacity": 0.35 }));
    return make("g", { class: "scatter" },
      make("rect", { x: left, y: top, width: size * bands[0], height: size, fill: "#eee" }),
      make("rect", { x: left, y: top + size * (1 - bands[1]), width: size, height: size * bands[1], fill: "#eee" }),
      make("rect", { x: left, y: top, width: size, height: size, fill: "none", stroke: "#bbb" }), dots,
      title && label(left + size / 2, top - 5, title, { "text-anchor": "middle", fill: INK }));
  }

  const [left, size] = [44, 260];
  const ticks = [50, 100].map((tick) => {
    const [x, y] = bands.map((band) => size * (band + ((1 - band) * (tick + 1.5)) / 104));
    return [label(left + x, size + 20, String(tick), { "text-anchor": "middle" }), label(left - 3, size + 10 - y, String(tick), { "text-anchor": "end" })];
  });
  const parts = [plot(rows, left, 6, size), ticks, label(left + size / 2, size + 36, `${clipped(names[0], 28)} (percentile)`, { "text-anchor": "middle" }),
    label(0, 0, `${clipped(names[1], 28)} (percentile)`, { "text-anchor": "middle", transform: `translate(13 ${6 + size / 2}) rotate(-90)` })];
  if (expression) {
    const sorted = rows.filter((i) => expression[i] !== null).sort((a, b) => expression[a] - expression[b]);
    const third = (k) => sorted.slice((k * sorted.length) / 3, ((k + 1) * sorted.length) / 3);
    parts.push(["low expression", "middle", "high expression"].map((name, k) => plot(third(k), 2 + 110 * k, size + 64, 104, name)));
  }
  const caption = (isSparse ? `${commas(rows.length)} regions that have either, from a sample of ${commas(xs.length)}.` : `A sample of ${count(rows.length, "region")}.`)
    + (bands.some(Boolean) ? " Zeros lie in the grey band, and percentiles are among the rest." : "");
  return { svg: drawing(330, size + (expression ? 172 : 44), parts), caption };
}
