import { Chart } from "./chart.js";
import { fill, make } from "./dom.js";
import { hitRate, perSecond } from "./figures.js";
import { bytes, clock, count, duration, percent, short } from "./format.js";

/** @import { Line, Scale } from "./chart.js" */

/** How far under the present hit rate an earlier one must be to be named. */
const dipDepth = 0.05;

const [throughput, lag, hits] = [new Chart("throughput"), new Chart("lag"), new Chart("hits")];

/** @type {(value: number) => string} */
const rate = (value) => (value > 0 && value < 10 ? value.toFixed(1) : count(value));

/** @type {(format: (value: number) => string) => Scale} */
const fromZero = (format) => ({ format, filled: true, range: (_, greatest) => [0, Math.max(4, greatest * 1.15)] });

/** @type {Scale} */
const shares = { format: percent, filled: false, range: (least) => [Math.max(0, Math.floor(least * 50 - 0.5) / 50), 1] };

/**
 * The measures of lag, the best first.
 * @type {{measure: keyof Behind, unit: string, format: (value: number) => string}[]}
 */
const lags = [
  { measure: "records", unit: "records behind", format: short },
  { measure: "bytes", unit: "left to read", format: bytes },
  { measure: "seconds", unit: "from the watermark to the clock", format: duration },
];

/** @type {(id: string, value: number | null | undefined, format: (value: number) => string, unit: string) => void} */
const headline = (id, value, format, unit) => fill(id, make("b", "", typeof value === "number" ? format(value) : "–"), unit);

/**
 * @param {Status} status
 * @param {Chronicle} history
 */
export function drawTrends(status, history) {
  /** @type {Line[]} */
  const written = status.outline.outputs.map(({ name }) => [name, (point) => perSecond([point], "written", name)]);
  headline("throughput-now", perSecond([history.now], "events"), rate, "events a second");
  throughput.draw(history, [["read", (point) => perSecond([point], "events")], ...written], fromZero(short));
  drawLag(status, history);
  drawHits(status, history);
}

/** @type {(status: Status, history: Chronicle) => void} */
function drawLag({ behind, outline }, history) {
  const readsTopics = outline.inputs.some(({ kind }) => kind === "topic");
  const best = readsTopics ? lags[0] : lags.find(({ measure }) => measure in behind || `behind ${measure}` in history.total.peaks);
  if (!best) {
    headline("lag-now", null, count, "these inputs do not tell");
    return;
  }
  const value = behind[best.measure];
  const files = readsTopics && behind.bytes ? `, and ${bytes(behind.bytes)} of files` : "";
  headline("lag-now", value, best.format, value === undefined ? "not known just now" : best.unit + files);
  lag.draw(history, [[best.unit, (point) => point.peaks[`behind ${best.measure}`] ?? null]], fromZero(best.format));
}

/** @type {(status: Status, history: Chronicle) => void} */
function drawHits({ outline }, history) {
  const joins = outline.steps.filter(({ kind }) => kind === "join").map(({ name }) => name);
  const share = hitRate([history.now], joins);
  const rated = history.points.map((point) => ({ time: point.time, share: hitRate([point], joins) ?? 1 }));
  const worst = rated.toSorted((a, b) => a.share - b.share)[0];
  const dip = worst && worst.share < (share ?? 1) - dipDepth ? `; fell to ${percent(worst.share)} at ${clock(worst.time)}` : "";
  const idle = joins.length > 0 ? "no lookups just now" : "there are no joins";
  headline("hits-now", share, percent, (share === null ? idle : "find their row") + dip);
  hits.draw(history, joins.map((name) => [name, (point) => hitRate([point], [name])]), shares);
}
