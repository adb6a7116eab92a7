import { find } from "./dom.js";

const height = 140;
const mostPoints = 300;
const leastSeconds = 30;
const colours = 6;
const font = "11px system-ui, sans-serif";
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });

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

/** The last minutes of some figures. It starts afresh when they are other figures. */
export class Chart {
  #box;
  /** @type {uPlot | undefined} */
  #plot;
  #names = "";
  /** @type {number[]} */
  #times = [];
  /** @type {(number | null)[][]} */
  #lines = [];

  /** @param {string} id */
  constructor(id) {
    this.#box = find(id, HTMLElement);
    new ResizeObserver(() => this.#plot?.setSize({ width: this.#box.clientWidth, height })).observe(this.#box);
    darkTheme.addEventListener("change", () => this.#plot?.redraw());
  }

  /**
   * @param {string} time
   * @param {[name: string, value: number | null][]} figures
   * @param {Scale} scale
   */
  add(time, figures, scale) {
    const names = figures.map(([name]) => name);
    if (!this.#plot || this.#names !== JSON.stringify(names)) {
      this.#plot?.destroy();
      [this.#names, this.#times, this.#lines] = [JSON.stringify(names), [], names.map(() => [])];
      this.#plot = new uPlot(options(names, scale, this.#box.clientWidth), [[], ...this.#lines], this.#box);
    }
    this.#times = [...this.#times.slice(-mostPoints), Date.parse(time) / 1000];
    this.#lines = figures.map(([, value], i) => [...(this.#lines[i] ?? []).slice(-mostPoints), value]);
    this.#plot.setData([this.#times, ...this.#lines]);
  }
}

/** @type {(names: string[], scale: Scale, width: number) => uPlot.Options} */
function options(names, { format, range, filled }, width) {
  /** @type {uPlot.Axis} */
  const axis = { font, stroke: () => colour("--quiet"), ticks: { show: false } };
  /** @type {(i: number) => string} */
  const tint = (i) => colour(`--series-${i % colours}`);
  return {
    width, height, padding: [8, 24, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: "time" } },
    legend: { markers: { width: 0, fill: (_, i) => `var(--series-${(i - 1) % colours})` } },
    scales: {
      x: { range: (plot) => timeRange(plot.data[0]) },
      y: { range: (_, least, greatest) => range(least ?? 0, greatest ?? 0) },
    },
    axes: [
      { ...axis, size: 24, gap: 6, space: 90, grid: { show: false }, values: (_, times) => times.map((t) => clock.format(t * 1000)) },
      { ...axis, size: 52, space: 28, grid: { stroke: () => colour("--line"), width: 1 }, values: (_, values) => values.map(format) },
    ],
    series: [{}, ...names.map((label, i) => /** @type {uPlot.Series} */ ({
      label, width: 1.75, points: { show: false }, stroke: () => tint(i), paths: uPlot.paths.spline?.(),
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
