// Draws one view of a picture as SVG. Text goes in only as text nodes, never as markup.

/**
 * @typedef {"latency" | "worker" | "queue" | "depth" | "condition"} Shape
 * @typedef {[start: number, seconds: number, style: number, name: number, what: number]} PackedBar
 * @typedef {{label: string, shape: Shape, bars: PackedBar[]}} PackedRow
 * @typedef {{end: number, window: [number, number], subject: string | null, moments: [number, string][],
 *   groups: {title: string, note: string, rows: PackedRow[]}[], texts: string[]}} Picture
 * @typedef {{start: number, end: number, style: string, name: string, what: string, shape: Shape,
 *   group: string}} Bar
 * @typedef {{label: string, shape: Shape, bars: Bar[]}} Row
 * @typedef {{title: string, note: string, rows: Row[]}} Group
 * @typedef {{from: number, to: number, selected: Bar | null, query: string}} View
 * @typedef {{left: number, right: number, x: (time: number) => number}} Axis
 * @typedef {{top: number, bottom: number, row: Row}} Band
 */

/** An upper estimate of a character's width, so that no label has to be measured. */
const CHARACTER = 6.5;
/** Narrower bars of one style are joined into one path, which keeps 10,000 holds quick to draw. */
const NARROW = 5;
const MOST_MOMENT_ROWS = 6;
/** @type {Record<string, string>} */
const SIGNS = { failed: "✕ ", unfinished: "→ ", late: "✕ ", timely: "✓ " };

/** @param {number} seconds */
function duration(seconds, decimals = 2) {
  const rounded = Number(seconds.toFixed(decimals));
  if (rounded < 60) return `${rounded} s`;
  const rest = Number((rounded % 60).toFixed(decimals));
  return `${Math.floor(rounded / 60)}m${rest === 0 ? "" : `${rest < 10 ? "0" : ""}${rest}s`}`;
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function add(parent, tag, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return parent.appendChild(element);
}

/** @param {string} text @param {number} width */
function fit(text, width) {
  const most = Math.floor(width / CHARACTER);
  if (text.length <= most) return text;
  return most < 7 ? "" : `${text.slice(0, most - 1)}…`;
}

/** @param {Bar} bar @param {number} width */
function label(bar, width) {
  const sign = SIGNS[bar.style] ?? "";
  const length = duration(bar.end - bar.start);
  const short = bar.name.slice(bar.name.lastIndexOf("/") + 1);
  const state = bar.name.slice(bar.name.lastIndexOf(" ") + 1);
  const choices =
    bar.shape === "condition"
      ? [`${bar.name} · ${bar.what}`, bar.name, state, state.slice(state.indexOf("=") + 1)]
      : [`${bar.name} · ${bar.what} · ${length}`, `${short} · ${bar.what} · ${length}`, `${short} · ${length}`];
  const last = bar.shape === "condition" ? "" : short;
  const fitting = choices.find((text) => (sign + text).length * CHARACTER <= width);
  return fit(sign + (fitting ?? last), width) || (width >= 4 ? sign : "");
}

/**
 * Names each moment in the first row that has room for it.
 * @param {Element} layer @param {Picture} picture @param {Axis} axis
 * @returns {{lines: {x: number, y: number}[], height: number}}
 */
function drawMoments(layer, picture, axis) {
  /** @type {[number, number][][]} */
  const rows = [];
  const lines = [];
  for (const [at, name] of picture.moments) {
    const x = axis.x(at);
    if (x < axis.left || x > axis.right) continue;
    const text = fit(name, (axis.right - axis.left) / 2);
    const width = text.length * CHARACTER + 10;
    // In a cluster of moments, a name on the left of its line is crossed by none of the later lines.
    const before = x - width >= 0;
    const [from, to] = before ? [x - width, x] : [x, x + width];
    let row = rows.findIndex((taken) => taken.every(([left, right]) => to < left || from > right));
    if (row < 0 && rows.length < MOST_MOMENT_ROWS) row = rows.push([]) - 1;
    lines.push({ x, y: 10 + 16 * (row < 0 ? rows.length : row) });
    if (row < 0) continue;
    rows[row].push([from, to]);
    const style = name.endsWith(".done") ? "note" : "moment-name";
    const y = 14 + 16 * row;
    add(layer, "text", { class: `${style} halo`, x: x + (before ? -7 : 7), y, "text-anchor": before ? "end" : "start" }, text);
    add(layer, "path", { class: "moment-mark", d: `M${x} ${y - 8}l4 4l-4 4l-4 -4z` });
  }
  return { lines, height: 16 * rows.length + 8 };
}

/** @param {Element} layer @param {Band} band @param {Axis} axis @param {View} view @param {string | null} subject */
function drawBars(layer, { top, bottom, row }, axis, view, subject) {
  /** @type {Map<string, {path: string, reach: number}>} */
  const narrow = new Map();
  const height = bottom - top;
  for (const bar of row.bars) {
    if (bar.end < view.from || bar.start > view.to) continue;
    const x = Math.max(axis.x(bar.start), axis.left);
    const width = Math.max(Math.min(axis.x(bar.end), axis.right) - x, 1.5);
    const dim = view.query !== "" && !bar.name.toLowerCase().includes(view.query);
    const found = view.query !== "" && !dim;
    const marks = [bar.style, dim && "dim", (found || bar.name === subject) && "subject", bar === view.selected && "selected"];
    const style = marks.filter(Boolean).join(" ");
    if (width < NARROW && bar !== view.selected) {
      const joined = narrow.get(style) ?? { path: "", reach: 0 };
      if (x + width < joined.reach + 0.5) continue;
      narrow.set(style, { path: `${joined.path}M${x} ${top}h${width}v${height}h${-width}z`, reach: x + width });
      continue;
    }
    add(layer, "rect", { class: `bar ${style}`, x, y: top, width, height, rx: 3 });
    if (bar.style === "failed") add(layer, "path", { class: `hatch ${style}`, d: `M${x + 2} ${bottom - 2.5}h${Math.max(width - 4, 0)}` });
    const text = height >= 16 ? label(bar, (width - 10) / (bar.name === subject ? 1.12 : 1.03)) : "";
    if (text) add(layer, "text", { class: `bar-name ${style}`, x: x + 5, y: top + height / 2 + 3.5 }, text);
  }
  for (const [style, { path }] of narrow) add(layer, "path", { class: `narrow ${style}`, d: path });
}

/** @param {Element} layer @param {Band} band @param {Axis} axis @param {View} view */
function drawLatency(layer, { top, bottom, row }, axis, view) {
  for (const bar of row.bars.filter((bar) => bar.end >= view.from && bar.start <= view.to)) {
    const [left, right] = [Math.max(axis.x(bar.start), axis.left), Math.min(axis.x(bar.end), axis.right)];
    const y = (top + bottom) / 2;
    add(layer, "path", { class: `bracket ${bar.style}`, d: `M${left} ${y - 5}v10m0 -5H${right}m0 -5v10` });
    const places = [
      { room: right - left - 16, x: (left + right) / 2, anchor: "middle" },
      { room: left - axis.left - 8, x: left - 8, anchor: "end" },
      { room: axis.right - right - 8, x: right + 8, anchor: "start" },
    ];
    const { room, x, anchor } = places.reduce((a, b) => (b.room > a.room ? b : a));
    const full = SIGNS[bar.style] + bar.what;
    const text = full.length * CHARACTER <= room ? full : SIGNS[bar.style] + duration(bar.end - bar.start);
    const middle = anchor === "middle";
    const width = text.length * CHARACTER * 0.92;
    if (middle) add(layer, "rect", { class: "backing", x: x - width / 2, y: y - 7, width, height: 14 });
    add(layer, "text", { class: `latency halo ${bar.style}`, x, y: y + 4, "text-anchor": anchor }, text);
  }
}

/** @param {Element} layer @param {Band} band @param {Axis} axis @param {View} view */
function drawDepth(layer, { top, bottom, row }, axis, view) {
  const changes = row.bars.flatMap((bar) => [[bar.start, 1], [bar.end, -1]]);
  changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  let depth = 0;
  const steps = changes.map(([at, change]) => [at, (depth += change)]);
  const most = steps.reduce((most, [, depth]) => Math.max(most, depth), 1);
  const path = steps.map(([at, depth]) => {
    const x = axis.x(Math.min(Math.max(at, view.from), view.to));
    return `H${x.toFixed(1)}V${(bottom - ((bottom - top) * depth) / most).toFixed(1)}`;
  });
  add(layer, "path", { class: "bar queued depth", d: `M${axis.left} ${bottom}${path.join("")}z` });
  add(layer, "text", { class: "note", x: axis.left - 8, y: top + 9, "text-anchor": "end" }, String(most));
  add(layer, "text", { class: "note", x: axis.left - 8, y: bottom, "text-anchor": "end" }, "0");
}

/** @param {Element} layer @param {Axis} axis @param {View} view @param {number} top @param {number} bottom */
function drawAxis(layer, axis, view, top, bottom) {
  const least = ((view.to - view.from) * 80) / (axis.right - axis.left);
  const steps = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800];
  const step = steps.find((step) => step >= least) ?? 3600 * Math.ceil(least / 3600);
  for (let tick = Math.ceil(view.from / step); tick * step <= view.to; tick++) {
    const x = axis.x(tick * step);
    add(layer, "path", { class: "grid", d: `M${x} ${top}V${bottom + 4}` });
    const anchor = x > axis.right - 24 ? "end" : "middle";
    add(layer, "text", { class: "note", x, y: bottom + 17, "text-anchor": anchor }, duration(tick * step, 3));
  }
}

/**
 * @param {SVGSVGElement} plot @param {Picture} picture @param {Group[]} groups @param {View} view
 * @returns {{axis: Axis, bands: Band[]}} Where things went, for finding what a pointer is on.
 */
function draw(plot, picture, groups, view) {
  const width = plot.getBoundingClientRect().width;
  const [left, right] = [width < 600 ? 68 : 104, width - 6];
  /** @type {Axis} */
  const axis = { left, right, x: (time) => left + ((time - view.from) / (view.to - view.from)) * (right - left) };
  plot.replaceChildren();
  const [back, middle, front] = [0, 1, 2].map(() => add(plot, "g", {}));
  const moments = drawMoments(front, picture, axis);
  /** @type {Band[]} */
  const bands = [];
  let y = moments.height;
  for (const group of groups) {
    if (group.title) {
      const title = add(front, "text", { class: "title halo", x: 0, y: y + 17 }, fit(group.title, width));
      add(title, "tspan", { class: "note", dx: 8 }, fit(group.note, width - 8 - 7 * group.title.length));
      y += 24;
    }
    for (const row of group.rows) {
      const thin = row.shape === "worker" && (group.rows.length > 16 || row.bars.length === 0);
      const height = row.shape === "depth" ? 64 : row.shape === "latency" ? 18 : thin ? 13 : 24;
      const band = { top: y, bottom: y + height, row };
      bands.push(band);
      add(front, "text", { class: "note", x: left - 8, y: y + height / 2 + 4, "text-anchor": "end" }, fit(row.label, left - 8));
      if (row.shape === "latency") {
        drawLatency(front, band, axis, view);
      } else {
        add(back, "rect", { class: "lane", x: left, y, width: Math.max(right - left, 0), height, rx: 3 });
        if (row.shape === "depth") drawDepth(middle, band, axis, view);
        else drawBars(middle, band, axis, view, picture.subject);
      }
      y += height + 3;
    }
  }
  drawAxis(back, axis, view, moments.height, y);
  for (const line of moments.lines) add(back, "path", { class: "moment", d: `M${line.x} ${line.y}V${y}` });
  plot.setAttribute("height", String(y + 24));
  return { axis, bands };
}
