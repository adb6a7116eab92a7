import { fill, keyed, labelled, make } from "./dom.js";
import { countsOf, hitRate, sumOf, waitingIn } from "./figures.js";
import { count, counted, duration, percent, sum } from "./format.js";
import { tones } from "./health.js";

/** @import { Child } from "./dom.js" */

/** A step stands out if it has this share of the steps' time, and a call or the whole takes a noticeable time. */
const slow = { share: 0.5, callSeconds: 0.1, busyShare: 0.25 };

/**
 * Draws a row for each part, in the order in which events meet them. An output, with
 * its own steps, comes under the first part that sends events to it.
 * @param {Status} status
 * @param {Chronicle} history
 */
export function drawPipeline(status, { total }) {
  const { inputs, steps, outputs } = status.outline;
  const undrawn = new Map(outputs.filter(({ role }) => role !== "default").map((output) => [output.name, output]));

  /** @type {(name: string | undefined, depth: number) => HTMLElement[]} */
  function branch(name, depth) {
    const output = undrawn.get(name ?? "");
    undrawn.delete(name ?? "");
    return output ? leadingTo(output, depth, "fork") : [];
  }
  /** @type {(name: string | undefined, depth: number) => HTMLElement[]} */
  const chain = (name, depth) => steps.filter((step) => step.branch === name)
    .flatMap((step) => [stepRow(step, depth, status, total), ...branch(step.sends, depth + 1)]);
  /** @type {(output: Part, depth: number, start: string) => HTMLElement[]} */
  function leadingTo(output, depth, start) {
    const rows = [...chain(output.name, depth), outputRow(output, depth, status, total)];
    rows[0]?.classList.add(start);
    return rows;
  }

  fill("pipeline",
    ...inputs.flatMap((input) => [inputRow(input, status, total), ...branch(input.sends, 1)]),
    ...chain(undefined, 0),
    ...outputs.filter(({ role }) => role === "default").flatMap((output) => leadingTo(output, 0, "onward")),
    ...outputs.flatMap((output) => (undrawn.delete(output.name) ? leadingTo(output, 0, "apart") : [])));
}

/**
 * @param {"input" | "step" | "output"} role
 * @param {Part} part
 * @param {number} depth of its branch
 * @param {Status} status
 * @param {{does: string, notes: Child[], in?: number, out?: number, time?: HTMLElement}} cells
 * @returns {HTMLElement}
 */
function row(role, part, depth, status, cells) {
  const subjects = [role === "step" ? part.name : `${role} ${part.name}`, `table ${part.table}`, part.kind === "topic" && "Kafka"];
  const trouble = status.health.reasons.find(({ subject }) => subjects.includes(subject));
  const tone = trouble ? tones[trouble.verdict] : "";
  /** @type {(label: string, value: number | undefined) => HTMLElement} */
  const figure = (label, value) => labelled(label, make("td", "number", value !== undefined && count(value)));
  const made = make("tr", `${role} ${trouble ? `troubled ${tone}` : ""}`,
    make("td", "part", make("b", "", part.name), !part.name.startsWith(part.kind) && make("small", "", part.kind)),
    make("td", "does", cells.does),
    make("td", "notes", trouble && make("span", `cause ${tone}`, trouble.cause), ...cells.notes),
    figure("in", cells.in), figure("out", cells.out), cells.time ?? make("td", "number"));
  made.style.setProperty("--depth", String(depth));
  return keyed(`${role} ${part.name}`, made);
}

/** @type {(input: Part, status: Status, total: Figures) => HTMLElement} */
function inputRow(input, status, total) {
  const { inputs } = status.outline;
  const isLast = input === inputs.at(-1);
  const notes = [isLast && inputs.length > 1 && note(`from all ${inputs.length} inputs`)];
  return row("input", input, 0, status, { does: input.does ? `reads ${input.does}` : "", notes, out: isLast ? sumOf(total, "events") : undefined });
}

/** @type {(output: Part, depth: number, status: Status, total: Figures) => HTMLElement} */
function outputRow(output, depth, status, total) {
  const does = [output.does && `writes ${output.does}`, output.role === "on_error" && "takes the bad events of any step"].filter(Boolean).join("; ");
  return row("output", output, depth, status, { does, notes: [], in: sumOf(total, "written", output.name) });
}

/** @type {(step: Part, depth: number, status: Status, total: Figures) => HTMLElement} */
function stepRow(step, depth, status, total) {
  const diverts = step.sends && step.kind !== "route" && step.kind !== "copy";
  const does = (step.does ?? "") + (diverts ? `; ${step.kind === "window" ? "late events" : "misses"} go to ${step.sends}` : "");
  const notes = notesOf(step, status, total);
  if (step.corrected) return row("step", step, depth, status, { does, notes: [...notes, note("counted and timed in correct")] });
  const [arrived, passed] = [sumOf(total, "in", step.name), sumOf(total, "out", step.name)];
  return row("step", step, depth, status, { does, notes, in: arrived, out: passed, time: timeOf(step.name, status, total) });
}

/** @type {(text: string) => HTMLElement} */
const note = (text) => make("span", "", text);

/** @type {(step: Part, status: Status, total: Figures) => Child[]} */
function notesOf({ name, kind }, status, total) {
  const [rate, waiting, released] = [hitRate([total], [name]), waitingIn(status, name), sumOf(total, "released", name)];
  return [
    rate !== null && note(`${percent(rate)} hit`),
    waiting > 0 && make("span", "pill warn", `${count(waiting)} ${kind === "hold" ? "held" : "waiting"}`),
    released > 0 && (kind === "join" || kind === "hold") && note(`${count(released)} released`),
    ...countsOf(total, name).map(([what, value]) => note(`${count(value)} ${what}`)),
  ];
}

/** @type {(step: string, status: Status, total: Figures) => HTMLElement} */
function timeOf(step, status, total) {
  const [seconds, events, slowest] = [sumOf(total, "seconds", step), sumOf(total, "in", step), total.peaks[`slowest ${step}`] ?? 0];
  const share = seconds / (sum(status.outline.steps.map(({ name }) => sumOf(total, "seconds", name))) || 1);
  const stalled = slowest >= slow.callSeconds;
  const standsOut = events > 0 && share >= slow.share && (stalled || seconds >= slow.busyShare * total.seconds);
  const cell = make("td", standsOut ? "number time slow" : "number time",
    events > 0 && duration(seconds / events), events > 0 && stalled && make("small", "", `once ${duration(slowest)}`));
  cell.style.setProperty("--share", events > 0 ? percent(share) : "0%");
  cell.title = `${percent(share)} of the steps' time, for ${counted(events, "event")}`;
  return labelled("each", cell);
}
