// Makes each timeline answer to buttons, pointers and keys. One is set up only when it comes into sight.

const SHORTEST_VIEW = 0.02;
/** How far, in pixels, a pointer may miss a bar, and may move without dragging. */
const TOLERANCE = 4;
const MOST_NAMED = 12;

/** @param {Picture} picture @returns {Group[]} */
function unpack({ groups, texts }) {
  return groups.map(({ title, note, rows }) => ({
    title,
    note,
    rows: rows.map(({ label, shape, bars }) => ({
      label,
      shape,
      bars: bars.map(([start, seconds, style, name, what]) => ({
        start,
        end: start + seconds,
        style: texts[style],
        name: texts[name],
        what: texts[what],
        shape,
        group: title,
      })),
    })),
  }));
}

/** @param {Bar[]} bars */
function names(bars) {
  const all = [...new Set(bars.map((bar) => bar.name))];
  const more = all.length > MOST_NAMED ? ` and ${all.length - MOST_NAMED} more` : "";
  return all.slice(0, MOST_NAMED).join(", ") + more || "none";
}

/** @param {Bar} bar @param {Bar[]} bars @param {Picture} picture @returns {string[][]} Terms and their values. */
function facts(bar, bars, picture) {
  const length = duration(bar.end - bar.start, 3);
  const moment = picture.moments.findLast(([at]) => at <= bar.start);
  const since = moment ? `, ${duration(bar.start - moment[0])} after ${moment[1]}` : "";
  const start = ["Start", duration(bar.start, 3) + since];
  if (bar.shape === "latency") return [["Check", bar.name], ["Result", bar.what]];
  if (bar.shape === "condition") return [["Condition", bar.name], start, ["For", length], ["Message", bar.what]];
  const meanwhile = bars.filter((other) => other.group === bar.group && other.start < bar.end && other.end > bar.start);
  const release = [["Release", bar.name], ["Controller", bar.group], start];
  if (bar.shape === "worker") {
    const held = bar.style === "unfinished" ? `at least ${length}` : length;
    const queued = names(meanwhile.filter((other) => other.style === "queued"));
    return [...release, ["Held a worker", held], ["Helm", bar.what], ["Queued meanwhile", queued]];
  }
  const holders = meanwhile.filter((other) => other.shape === "worker");
  holders.sort((a, b) => b.end - b.start - (a.end - a.start));
  const others = names(meanwhile.filter((other) => other.style === "queued" && other.name !== bar.name));
  return [...release, ["Queued", length], ["Behind", names(holders)], ["Also queued", others]];
}

class Timeline {
  /** @param {HTMLElement} figure */
  constructor(figure) {
    /** @param {string} selector @returns {any} */
    const part = (selector) => figure.querySelector(selector);
    /** @type {Picture} */
    this.picture = JSON.parse(figure.dataset.picture ?? "");
    this.groups = unpack(this.picture);
    this.bars = this.groups.flatMap((group) => group.rows.flatMap((row) => row.bars));
    this.bars.sort((a, b) => a.start - b.start);
    /** @type {SVGSVGElement} */
    this.plot = part(".plot");
    /** @type {HTMLElement} */
    this.range = part(".range");
    /** @type {HTMLElement} */
    this.selection = part(".selection");
    /** @type {View} */
    this.view = { from: 0, to: this.picture.end, selected: null, query: "" };
    /** @type {{axis: Axis, bands: Band[]}} */
    this.layout = { axis: { left: 0, right: 1, x: (time) => time }, bands: [] };

    part(".interactive").hidden = false;
    this.describe();
    this.press("0");
    part(".toolbar").addEventListener("click", (/** @type {MouseEvent} */ event) => {
      if (event.target instanceof HTMLButtonElement) this.press(event.target.dataset.key ?? "");
    });
    part("input").addEventListener("input", () => {
      this.view.query = part("input").value.trim().toLowerCase();
      this.redraw();
    });
    this.plot.addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key)) event.preventDefault();
    });
    this.plot.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.followPointer();
    // The toolbar is as wide as the plot, and drawing does not change its size.
    new ResizeObserver(() => this.redraw()).observe(part(".toolbar"));
  }

  redraw() {
    if (this.plot.getBoundingClientRect().width === 0) return;
    this.layout = draw(this.plot, this.picture, this.groups, this.view);
    this.range.textContent = `${duration(this.view.from)} to ${duration(this.view.to)}, measured from the case’s start`;
  }

  /** Shows `length` seconds, of which `share` lie before `time`. @param {number} time @param {number} length */
  show(time, length, share = 0) {
    const end = this.picture.end * 1.02;
    const shown = Math.min(Math.max(length, SHORTEST_VIEW), end);
    this.view.from = Math.min(Math.max(time - share * shown, 0), end - shown);
    this.view.to = this.view.from + shown;
    this.redraw();
  }

  /** @param {string} key @returns {boolean} Whether the key means anything here. */
  press(key) {
    const { from, to, selected } = this.view;
    const length = to - from;
    const middle = selected && (selected.start + selected.end) / 2;
    const centre = middle !== null && middle > from && middle < to ? middle : from + length / 2;
    const [first, last] = this.picture.window;
    if (key === "+" || key === "=") this.show(centre, length / 2, 0.5);
    else if (key === "-") this.show(centre, length * 2, 0.5);
    else if (key === "ArrowLeft") this.show(from - length / 5, length);
    else if (key === "ArrowRight") this.show(from + length / 5, length);
    else if (key === "0") this.show((first + last) / 2, (last - first) * 1.06, 0.5);
    else if (key === "a") this.show(0, Infinity);
    else if (key === "n" || key === "p") this.step(key === "n" ? 1 : -1);
    else if (key === "Escape") this.select(null);
    else return false;
    return true;
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const { from, to, selected, query } = this.view;
    const bars = this.bars.filter((bar) => bar === selected || bar.name.toLowerCase().includes(query));
    const bar = selected ? bars[bars.indexOf(selected) + direction] : (bars.find((bar) => bar.start >= from) ?? bars[0]);
    if (!bar) return;
    this.select(bar);
    if (bar.end < from || bar.start > to) this.show(bar.start, to - from, 0.5);
  }

  /** @param {Bar | null} bar */
  select(bar) {
    this.view.selected = bar;
    this.describe();
    this.redraw();
  }

  describe() {
    this.selection.replaceChildren();
    if (!this.view.selected) {
      this.selection.textContent = "Select a bar for its details.";
      return;
    }
    const list = add(this.selection, "dl", {});
    for (const [term, value] of facts(this.view.selected, this.bars, this.picture)) {
      const pair = add(list, "div", {});
      add(pair, "dt", {}, term);
      add(pair, "dd", {}, value);
    }
  }

  /** @param {MouseEvent} event */
  locate(event) {
    const box = this.plot.getBoundingClientRect();
    const { left, right } = this.layout.axis;
    const { from, to } = this.view;
    const share = (event.clientX - box.left - left) / (right - left);
    return { share, time: from + share * (to - from), pixel: (to - from) / (right - left), y: event.clientY - box.top };
  }

  /** The nearest bar, and of several under the pointer the longest. @param {MouseEvent} event */
  barAt(event) {
    const { share, time, pixel, y } = this.locate(event);
    const band = this.layout.bands.find(({ top, bottom }) => y >= top - 1 && y <= bottom + 1);
    if (!band || share < 0) return null;
    /** @param {Bar} bar */
    const distance = (bar) => Math.max(bar.start - time, time - bar.end, 0);
    const near = band.row.bars.filter((bar) => distance(bar) <= TOLERANCE * pixel);
    return near.sort((a, b) => distance(a) - distance(b) || b.end - b.start - (a.end - a.start))[0] ?? null;
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    // Somebody who is scrolling past must not be caught by the picture.
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== this.plot) return;
    event.preventDefault();
    const { share, time, pixel } = this.locate(event);
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const length = (this.view.to - this.view.from) * 2 ** ((event.deltaY * unit) / 300);
    this.show(time + event.deltaX * unit * pixel, length, share);
  }

  followPointer() {
    /** @type {{x: number, time: number, moved: boolean} | null} */
    let drag = null;
    this.plot.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      drag = { x: event.clientX, time: this.locate(event).time, moved: false };
      this.plot.setPointerCapture(event.pointerId);
    });
    this.plot.addEventListener("pointermove", (event) => {
      if (!drag) {
        this.plot.classList.toggle("pointing", this.barAt(event) !== null);
        return;
      }
      drag.moved ||= Math.abs(event.clientX - drag.x) > TOLERANCE;
      if (drag.moved) this.show(drag.time, this.view.to - this.view.from, this.locate(event).share);
    });
    this.plot.addEventListener("pointerup", (event) => {
      if (drag && !drag.moved) this.select(this.barAt(event));
      drag = null;
    });
    this.plot.addEventListener("pointercancel", () => (drag = null));
  }
}

const inSight = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting || !(target instanceof HTMLElement)) continue;
      inSight.unobserve(target);
      new Timeline(target);
    }
  },
  { rootMargin: "800px" },
);
for (const figure of document.querySelectorAll(".timeline")) inSight.observe(figure);
