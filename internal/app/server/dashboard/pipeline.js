import { fill, find, make } from "./dom.js";
import { count, counted, percent, short, sum } from "./format.js";

/** @import { Rates } from "./rates.js" */

/** @type {(rate: number | null) => string} */
const perSecond = (rate) => (rate === null ? "–" : `${rate < 10_000 ? count(rate) : short(rate)}/s`);

/**
 * Draws the inputs, the chain of steps with the tables above them, and the outputs.
 * @param {Status} status
 * @param {Rates} rates
 */
export function drawPipeline(status, rates) {
  const { inputs, steps, outputs } = status.outline;
  const read = perSecond(rates.events());
  const stops = [
    make("div", "stop end", ...inputs.map((input) => node(input.kind, input.name, inputs.length > 1 ? `${read} in all` : read))),
    ...steps.map((step) => drawStep(step, status, rates)),
    make("div", "stop end", ...outputs.map((output) => node(output.kind, output.name, perSecond(rates.output(output.name))))),
  ];
  fill("pipeline", ...stops.flatMap((stop, i) => [i > 0 && make("div", "wire"), stop]));
  find("pipeline", HTMLElement).classList.toggle("flowing", Boolean(rates.events()));
}

/** @type {(kind: string, name: string, figure: string) => HTMLElement} */
function node(kind, name, figure) {
  const box = make("div", "node", make("small", "", kind), make("b", "", name), make("span", "quiet", figure || "\u00a0"));
  return Object.assign(box, { title: name });
}

/** @type {(step: Part, status: Status, rates: Rates) => HTMLElement} */
function drawStep(step, status, rates) {
  const table = status.tables.find(({ name }) => name === step.table);
  const waiting = sum(status.tasks.flatMap((task) => task.waiting).filter((w) => w.step === step.name).map((w) => w.events));
  return make("div", "stop step",
    table && make("div", "source", make("span", table.fault ? "bad" : "quiet", sizeOf(table))),
    node(step.kind === step.name ? "step" : step.kind, step.name.replace(/^join /, ""), status.summary ? figureOf(step.name, status.summary, rates) : ""),
    waiting > 0 && make("div", "aside", make("span", "pill warn", `${count(waiting)} waiting`)));
}

/** @type {(table: TableHealth) => string} */
function sizeOf(table) {
  if (table.kind === "on_demand") return "on demand";
  return table.loaded ? counted(table.rows, "row") : "loading";
}

/** @type {(step: string, summary: Summary, rates: Rates) => string} */
function figureOf(step, summary, rates) {
  const join = summary.joins.find((j) => j.step === step);
  if (join) return join.hits + join.misses > 0 ? `${percent(rates.hitRate(step) ?? join.hit_rate)} hit` : "";
  if (summary.rule_sets?.some((set) => set.step === step)) {
    return `${perSecond(rates.perSecond((s) => s.rule_sets?.find((set) => set.step === step)?.matched))} match`;
  }
  const counts = Object.entries(summary.steps?.find((s) => s.step === step)?.counts ?? {});
  return counts.filter(([, total]) => total > 0).map(([name, total]) => `${short(total)} ${name}`).join(", ");
}
