// One unit, with a row for each feature, so that no line passes through a node. `histnet export --unit` draws the same.
const [UNIT_ROW, UNIT_HEADING, LANE, SERIES_WIDTH] = [46, 24, 7, 150];
const MAX_LANES = 30;

// A lane for each violation, the shortest innermost, that no other has along the same rows.
function lanesOf(violated) {
  const lanes = [];
  const length = (i) => Math.abs(violated[i][1] - violated[i][0]);
  for (const i of range(violated.length).sort((a, b) => length(a) - length(b))) {
    const overlaps = (j) => violated[j][0] <= violated[i][1] && violated[i][0] <= violated[j][1];
    const used = new Set(lanes.filter((_, j) => overlaps(j)));
    lanes[i] = range(violated.length).find((lane) => !used.has(lane));
  }
  return lanes;
}

// Where the samples lie along a series, from 0 to 1: by time or, in a cohort, by the value of the unit's last feature.
function alongSeries(times, last) {
  if (times) {
    const steps = [...new Set(times)].sort((a, b) => a - b);
    return times.map((time) => steps.indexOf(time) / Math.max(1, steps.length - 1));
  }
  const along = [];
  const measured = range(last.length).filter((i) => last[i] !== " ");
  measured.sort((a, b) => last.charCodeAt(a) - last.charCodeAt(b)).forEach((sample, rank) => (along[sample] = rank / Math.max(1, measured.length - 1)));
  return along;
}

// A value is a letter from ? (the feature's least) to ~ (its greatest), or a space if it is missing.
function seriesPlot([, , letters, low, high], along, hasTimes, left, middle) {
  const points = [...letters].map((letter, i) => ({ x: left + 4 + (SERIES_WIDTH - 8) * along[i], y: middle + 16 - (32 * (letter.charCodeAt(0) - 63)) / 63, letter }))
    .filter((point) => point.letter !== " " && !Number.isNaN(point.x));
  const means = [...new Set(points.map((point) => point.x))].sort((a, b) => a - b).map((x) => {
    const own = points.filter((point) => point.x === x);
    return `${x.toFixed(1)},${(own.reduce((sum, point) => sum + point.y, 0) / own.length).toFixed(1)}`;
  });
  return make("g", { class: "series" }, make("rect", { x: left, y: middle - 20, width: SERIES_WIDTH, height: 40, fill: "#f4f6f8" }),
    hasTimes && make("polyline", { points: means.join(" "), fill: "none", stroke: INK, "stroke-width": 1.2 }),
    points.map((point) => make("circle", { cx: point.x, cy: point.y, r: 1.8, fill: BLUE, opacity: 0.7 })),
    label(left + SERIES_WIDTH + 3, middle - 11, shown(high), { "font-size": 11 }), label(left + SERIES_WIDTH + 3, middle + 19, shown(low), { "font-size": 11 }));
}

function fittedCurve(letters, left, middle) {
  const points = [...letters].map((letter, i) => `${left + 4 + ((SERIES_WIDTH - 8) * i) / (letters.length - 1)},${middle + 16 - (32 * (letter.charCodeAt(0) - 63)) / 63}`);
  return make("polyline", { class: "fitted", points: points.join(" "), fill: "none", stroke: "#E69F00", "stroke-width": 2 });
}

function timeAxis(times, left, y, hours) {
  const steps = [...new Set(times)].sort((a, b) => a - b);
  const named = range(steps.length).filter((i) => steps.length <= 7 || i === 0 || i === steps.length - 1);
  return [named.map((i) => label(left + 4 + ((SERIES_WIDTH - 8) * i) / Math.max(1, steps.length - 1), y, shown(steps[i]), { "text-anchor": "middle", "font-size": 11 })),
    label(left + SERIES_WIDTH + 10, y, hours ? "h" : "time", { "font-size": 11 })];
}

function drawUnit(unit, facts, room, chosen) {
  const glow = (pair, d) => pair === chosen && make("path", { d, class: "chosen", fill: "none", stroke: "#F0C000", "stroke-width": 8, opacity: 0.7 });
  const { nodes, links, dominant } = unit;
  const violated = unit.violated.slice(0, MAX_LANES);
  const lanes = lanesOf(violated);
  const isNarrow = room < 560;
  const times = facts.times[unit.condition];
  const left = 4 + (violated.length ? 22 + LANE * Math.max(...lanes) : 6);
  const step = isNarrow ? 32 : Math.max(50, Math.min(50 + 5 * nodes.length, (room - 440 - left) / (facts.layers.length - 1)));
  const namesLeft = left + step * (facts.layers.length - 1) + 14;
  const names = nodes.map(([, name]) => clipped(name, 30));
  // In a narrow window each name stands above its series.
  const seriesLeft = namesLeft + (isNarrow ? 0 : Math.max(60, ...names.map(textWidth)) * 1.08 + 12);
  const pitch = UNIT_ROW + (isNarrow ? 16 : 0);
  const at = nodes.map(([layer], i) => ({ x: left + step * layer, y: UNIT_HEADING * (layer + 1) + pitch * (i + 1) - UNIT_ROW / 2 }));

  const headings = facts.layers.map((layer, j) => {
    const y = at[nodes.findIndex((node) => node[0] === j)].y + UNIT_ROW / 2 - pitch - 3;
    const axis = times ? timeAxis(times[j], seriesLeft, y, facts.hours) : label(seriesLeft, y, `samples by ${clipped(facts.layers.at(-1), 14)} →`, { "font-size": 11 });
    return [label(namesLeft, y - (isNarrow ? 11 : 0), clipped(layer, isNarrow ? 30 : (seriesLeft - namesLeft) / 7.5), { "font-weight": "bold" }), axis];
  });
  const arrows = [...links].sort((a, b) => a[4] - b[4]).map((link) => {
    const [u, v, , , supported] = link;
    const [from, to, colour] = [at[u], at[v], supported ? INK : "#aaa"];
    const head = arrowhead({ x: from.x, y: to.y }, { x: to.x - 6, y: to.y }, 8);
    const bend = (from.x + head.base.x) / 2;
    const d = `M${from.x},${from.y} C${bend + step / 6},${from.y} ${bend - step / 6},${to.y} ${head.base.x},${to.y}`;
    return make("g", { class: "link" }, glow(link, d), make("path", { d, fill: "none", stroke: colour, "stroke-width": supported ? 1.6 : 1 }),
      make("polygon", { points: head.points, fill: colour }));
  });
  const faults = violated.map(([u, v], i) => {
    const x = left - 20 - LANE * lanes[i];
    // Lines that meet at a node fan out, so that each can be followed.
    const [from, to] = [u, v].map((end) => {
      const order = (j) => (violated[j][0] === end ? 1000 - lanes[j] : lanes[j]);
      const meeting = range(violated.length).filter((j) => violated[j].slice(0, 2).includes(end)).sort((a, b) => order(a) - order(b));
      return at[end].y + (meeting.indexOf(i) - (meeting.length - 1) / 2) * Math.min(6, 40 / meeting.length);
    });
    const d = `M${at[u].x},${at[u].y} L${at[u].x - 14},${from} H${x} V${to} H${at[v].x - 14} L${at[v].x},${at[v].y}`;
    return [glow(violated[i], d), make("path", { d, class: "violation", fill: "none", stroke: RED, "stroke-width": 1.4, "stroke-dasharray": "5 2" })];
  });
  const rows = nodes.map((node, i) => make("g", { class: "feature" },
    make("circle", { cx: at[i].x, cy: at[i].y, r: 5, fill: i === dominant ? "#F0C000" : "#fff", stroke: INK, "stroke-width": 1.5 }),
    label(namesLeft, at[i].y + (isNarrow ? -23 : 4), names[i] + (isNarrow && i === dominant ? " (dominant)" : ""), { "font-weight": i === dominant ? "bold" : null }),
    i === dominant && !isNarrow && label(namesLeft, at[i].y + 17, "dominant", { "font-size": 11 }),
    seriesPlot(node, alongSeries(times?.[node[0]], nodes.at(-1)[2]), Boolean(times), seriesLeft, at[i].y),
    unit.fitted?.[0] === i && fittedCurve(unit.fitted[1], seriesLeft, at[i].y)));
  const bottom = at.at(-1).y + UNIT_ROW / 2 + 14;
  const keys = [["supported", { colour: INK, head: "solid" }, 2], ["other link", { colour: "#aaa", head: "solid" }, 1], ["violated test", { colour: RED, dashed: true }, 1.4]];
  const key = keys.map(([words, stroke, width], k) => [stroked({ x: 4 + 118 * k, y: bottom }, { x: 30 + 118 * k, y: bottom }, width, stroke, 0), label(34 + 118 * k, bottom + 4, words)]);
  const width = Math.max(seriesLeft + SERIES_WIDTH + 52, isNarrow ? namesLeft + Math.max(...names.map(textWidth)) + 70 : 0, 345);
  return drawing(Math.ceil(width), bottom + 14, headings, faults, arrows, rows, key);
}
