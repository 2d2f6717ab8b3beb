import { element, find, write } from "./dom.js";
import { format, isDay, toDate } from "./format.js";
import { own } from "./texts.js";
import uPlot from "./uplot.js";

/** @typedef {{time: import("./format.js").Time, value: number, series?: string}} Point */

const HEIGHT = 220;
const DAY = 86400;
/** Readable on light and on dark. */
const COLOURS = ["#10b981", "#3b82f6", "#d97706", "#a855f7", "#c65746", "#0891b2", "#db2777", "#8b8680"];

/**
 * Adds up the points of one time and series.
 * @param {Point[]} points
 * @param {string} unnamed
 * @param {number | null} missing
 */
function columnsOf(points, unnamed, missing) {
  /** @type {Map<string, Map<number, number>>} */
  const series = new Map();
  /** @type {Set<number>} */
  const seen = new Set();
  for (const { time, value, series: name = unnamed } of points) {
    const second = toDate(time).getTime() / 1000;
    const sums = series.get(name) ?? new Map();
    series.set(name, sums.set(second, (sums.get(second) ?? 0) + value));
    seen.add(second);
  }
  const byDay = points.every(({ time }) => isDay(time));
  if (byDay && missing !== null) {
    const day = new Date(Math.min(...seen) * 1000);
    for (const end = Math.max(...seen) * 1000; day.getTime() < end; day.setDate(day.getDate() + 1)) {
      seen.add(day.getTime() / 1000);
    }
  }
  const seconds = [...seen].sort((a, b) => a - b);
  const names = [...series.keys()].sort();
  const values = names.map((name) => seconds.map((second) => series.get(name)?.get(second) ?? missing));
  return { names, byDay, data: /** @type {uPlot.AlignedData} */ ([seconds, ...values]) };
}

/**
 * @param {HTMLElement} box
 * @param {string[]} names
 * @param {boolean} byDay
 * @returns {uPlot.Options}
 */
function optionsFor(box, names, byDay) {
  const { language } = cliproxy;
  /** @type {(seconds: number, parts: Intl.DateTimeFormatOptions) => string} */
  const date = (seconds, parts) => new Date(seconds * 1000).toLocaleString(language, parts);
  const compact = new Intl.NumberFormat(language, { notation: "compact", maximumSignificantDigits: 3 });
  const lines = { stroke: () => getComputedStyle(box).borderColor, width: 1 };
  const axis = { stroke: () => getComputedStyle(box).color, grid: lines, ticks: lines };
  const margin = byDay ? DAY : 60;
  return {
    width: box.clientWidth,
    height: HEIGHT,
    cursor: { drag: { x: false } },
    scales: {
      x: { range: (_, min, max) => (min === max ? [min - margin, max + margin] : [min, max]) },
      y: { range: (_, min, max) => uPlot.rangeNum(Math.min(min, 0), Math.max(max, 0) || 1, 0.1, true) },
    },
    axes: [
      {
        ...axis,
        size: 32,
        space: 70,
        ...(byDay && { incrs: [1, 2, 5, 10, 15, 30, 90, 365].map((days) => days * DAY) }),
        values: (_, ticks, _axis, _space, step) =>
          ticks.map((tick) =>
            step >= DAY || new Date(tick * 1000).toTimeString().startsWith("00:00:00")
              ? date(tick, { month: "short", day: "numeric" })
              : date(tick, { timeStyle: step < 60 ? "medium" : "short" }),
          ),
      },
      { ...axis, values: (_, ticks) => ticks.map((tick) => compact.format(tick)) },
    ],
    series: [
      {
        label: " ",
        value: (_, at) => (at === null ? "" : date(at, { dateStyle: "medium", timeStyle: byDay ? undefined : "medium" })),
      },
      ...names.map((label, at) => /** @type {uPlot.Series} */ ({
        label,
        stroke: COLOURS[at % COLOURS.length],
        width: 2,
        points: { fill: COLOURS[at % COLOURS.length] },
        value: (_, value) => (value === null ? "" : format.value(value)),
      })),
    ],
  };
}

/**
 * A chart over time, with a line for each series. Gives the function that shows a list of points.
 * @param {import("./dom.js").Place} place
 * @param {object} options
 * @param {string} options.title
 * @param {number | null} [options.missing] The value of a series where it has no point: 0 for counts, or `null` for a gap.
 * @param {string} [options.empty]
 */
export function chart(place, { title, missing = 0, empty = own("empty") }) {
  const box = element("div", { className: "plot", role: "img", ariaLabel: title });
  const note = element("p", { className: "empty" }, own("loading"));
  find(place).append(element("figure", { className: "card" }, element("figcaption", {}, title), box, note));

  /** @type {uPlot | undefined} */
  let plot;
  let drawn = "";
  const repaint = () => plot?.redraw(false, true);
  addEventListener("cliproxy-theme", repaint);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
  new ResizeObserver(() => plot?.setSize({ width: box.clientWidth, height: HEIGHT })).observe(box);

  return (/** @type {Point[]} */ points) => {
    write(note, empty);
    note.hidden = points.length > 0;
    const { names, byDay, data } = columnsOf(points, title, missing);
    // A plot that is kept also keeps the series that the reader has switched off.
    const shape = JSON.stringify([names, byDay]);
    if (plot && shape === drawn) return plot.setData(data);
    plot?.destroy();
    plot = names.length ? new uPlot(optionsFor(box, names, byDay), data, box) : undefined;
    drawn = shape;
  };
}
