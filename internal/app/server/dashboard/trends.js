import { Chart } from "./chart.js";
import { fill, make } from "./dom.js";
import { bytes, count, duration, percent, secondsBetween, short, sum } from "./format.js";

/** @import { Rates } from "./rates.js" */
/** @import { Scale } from "./chart.js" */

const [throughput, lag, hits] = [new Chart("throughput"), new Chart("lag"), new Chart("hits")];

/** @type {(format: (value: number) => string) => Scale} */
const fromZero = (format) => ({ format, filled: true, range: (_, greatest) => [0, Math.max(4, greatest * 1.15)] });

/** @type {Scale} */
const shares = { format: percent, filled: false, range: (least) => [Math.max(0, Math.floor(least * 50 - 0.5) / 50), 1] };

/** @type {(id: string, value: number | null, format: (value: number) => string, unit: string) => void} */
const headline = (id, value, format, unit) => fill(id, make("b", "", value === null ? "–" : format(value)), unit);

/**
 * Adds a point to each chart.
 * @param {Status} status
 * @param {Rates} rates
 */
export function drawTrends(status, rates) {
  const { time, outline } = status;
  headline("throughput-now", rates.events(), count, "events a second");
  throughput.add(time, [["read", rates.events()], ...outline.outputs.map(({ name }) => pair(name, rates.output(name)))], fromZero(short));

  const { value, unit, format } = lagOf(status);
  headline("lag-now", value, format, unit);
  lag.add(time, [[unit, value]], fromZero(format));

  headline("hits-now", rates.hitRate(), percent, "of lookups find their row");
  hits.add(time, outline.steps.filter(({ kind }) => kind === "join").map(({ name }) => pair(name, rates.hitRate(name))), shares);
}

/** @type {(name: string, value: number | null) => [string, number | null]} */
const pair = (name, value) => [name, value];

/**
 * Measures lag in the best way that the inputs allow.
 * @param {Status} status
 * @returns {{value: number | null, unit: string, format: (value: number) => string}}
 */
function lagOf(status) {
  if (status.outline.inputs.some(({ kind }) => kind === "topic")) {
    const lags = status.tasks.flatMap((task) => task.lags.map(({ records }) => records));
    return { value: lags.length > 0 ? sum(lags) : null, unit: "records behind", format: short };
  }
  if (!status.live) {
    return { value: status.total_bytes > 0 ? status.total_bytes - status.read_bytes : null, unit: "left to read", format: bytes };
  }
  const delays = status.tasks.flatMap(({ watermark }) => (watermark ? [secondsBetween(status.time, watermark)] : []));
  return { value: delays.length > 0 ? Math.max(...delays) : null, unit: "watermark behind the clock", format: duration };
}
