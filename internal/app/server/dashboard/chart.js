import { find } from "./dom.js";
import { clock } from "./format.js";

const height = 130;
const leastSeconds = 30;
const colours = 6;
const font = "11px system-ui, sans-serif";

const darkTheme = matchMedia("(prefers-color-scheme: dark)");

/**
 * The theme's colours by name. Asking the browser makes it restyle the page in the middle of a refresh.
 * @type {Map<string, string>}
 */
const palette = new Map();
darkTheme.addEventListener("change", () => palette.clear());

/** @type {(name: string) => string} */
function colour(name) {
  const value = palette.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  palette.set(name, value);
  return value;
}

/** @type {(hex: string) => string} */
const faint = (hex) => `${hex}1f`;

/**
 * @typedef {object} Scale
 * @property {(value: number) => string} format
 * @property {(least: number, greatest: number) => [number, number]} range
 * @property {boolean} filled whether the first line has an area under it
 */

/** @typedef {[name: string, valueAt: (point: Figures) => number | null]} Line */

/** Some figures over a range of time. */
export class Chart {
  #box;
  /** @type {uPlot | undefined} */
  #plot;
  #names = "";

  /** @param {string} id */
  constructor(id) {
    this.#box = find(id, HTMLElement);
    new ResizeObserver(() => this.#plot?.setSize({ width: this.#box.clientWidth, height })).observe(this.#box);
    darkTheme.addEventListener("change", () => this.#plot?.redraw());
  }

  /**
   * @param {Chronicle} history
   * @param {Line[]} lines
   * @param {Scale} scale
   */
  draw(history, lines, scale) {
    const names = lines.map(([name]) => name);
    const slots = slotsOf(history);
    /** @type {uPlot.AlignedData} */
    const data = [slots.map(({ time }) => time), ...lines.map(([, valueAt]) => slots.map(({ point }) => (point ? valueAt(point) : null)))];
    if (this.#plot && this.#names === JSON.stringify(names)) {
      this.#plot.setData(data);
      return;
    }
    this.#plot?.destroy();
    this.#names = JSON.stringify(names);
    this.#plot = new uPlot(options(names, scale, this.#box.clientWidth), data, this.#box);
  }
}

/**
 * Gives each stretch in which nothing was running an empty slot, so that no line is drawn across it.
 * @type {(history: Chronicle) => {time: number, point?: Figures}[]}
 */
function slotsOf({ points, step }) {
  const slots = points.map((point) => ({ time: Date.parse(point.time) / 1000, point }));
  return slots.flatMap((slot, i) => ((slots[i + 1]?.time ?? 0) > slot.time + 2 * step ? [slot, { time: slot.time + step }] : [slot]));
}

/**
 * Returns the places of the values that have no neighbour to make a line with.
 * @type {(plot: uPlot, series: number) => number[]}
 */
function loners(plot, series) {
  const values = Array.from(plot.data[series] ?? []);
  return values.flatMap((value, i) => (value !== null && (values[i - 1] ?? null) === null && (values[i + 1] ?? null) === null ? [i] : []));
}

/** @type {(names: string[], scale: Scale, width: number) => uPlot.Options} */
function options(names, { format, range, filled }, width) {
  /** @type {uPlot.Axis} */
  const axis = { font, stroke: () => colour("--quiet"), ticks: { show: false } };
  /** @type {(i: number) => string} */
  const tint = (i) => colour(`--series-${i % colours}`);
  return {
    width, height, padding: [8, 34, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: "time" } },
    legend: { markers: { width: 0, fill: (_, i) => `var(--series-${(i - 1) % colours})` } },
    scales: {
      x: { range: (plot) => timeRange(plot.data[0]) },
      y: { range: (_, least, greatest) => range(least ?? 0, greatest ?? 0) },
    },
    axes: [
      { ...axis, size: 24, gap: 6, space: 90, grid: { show: false }, values: (_, times) => times.map((t) => clock(t * 1000)) },
      { ...axis, size: 52, space: 28, grid: { stroke: () => colour("--line"), width: 1 }, values: (_, values) => values.map(format) },
    ],
    series: [{}, ...names.map((label, i) => /** @type {uPlot.Series} */ ({
      label, width: 1.75, stroke: () => tint(i), points: { show: false, size: 6, fill: () => tint(i), filter: loners },
      fill: filled && i === 0 ? () => faint(tint(i)) : undefined,
      value: (_, value) => (value === null ? "" : format(value)),
    }))],
  };
}

/** @type {(times: ArrayLike<number>) => [number, number]} */
function timeRange(times) {
  const last = times[times.length - 1] ?? Date.now() / 1000;
  return [Math.min(times[0] ?? last, last - leastSeconds), last];
}
