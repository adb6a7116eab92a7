import * as api from "./api.js";
import { fill, find, make, onButton } from "./dom.js";
import { clock, counted } from "./format.js";

/** @import { Child } from "./dom.js" */

const form = find("question", HTMLFormElement);
const eventBox = find("event", HTMLTextAreaElement);
const inputBox = find("input", HTMLSelectElement);

form.addEventListener("submit", (submission) => {
  submission.preventDefault();
  void show(api.explain(inputBox.value, eventBox.value).then(draw));
});

onButton("waiting", (value) => {
  const { step, key } = /** @type {{step: string, key: string}} */ (JSON.parse(value));
  void show(api.explainWaiting(step, key).then((story) => draw(story, story.event)));
});

onButton("missing", (value) => {
  const miss = /** @type {Notable} */ (JSON.parse(value));
  void show(api.lookup(miss.step, miss.way ?? 0, miss.parts ?? []).then((lookup) => drawMiss(miss, lookup)));
});

/** @param {Promise<HTMLElement>} answer */
async function show(answer) {
  fill("explanation", await answer.catch((error) => make("p", "notice bad", api.messageOf(error))));
  find("explanation", HTMLElement).focus();
}

/** @param {Part[]} inputs */
export function offerInputs(inputs) {
  inputBox.hidden = inputs.length < 2;
  fill("input", ...inputs.map(({ name }) => Object.assign(make("option", "", name), { value: name })));
}

/** @type {(value: unknown) => HTMLElement} */
const code = (value) => make("code", "", JSON.stringify(value));

/** @type {(...parts: Child[]) => HTMLElement} */
const remark = (...parts) => make("p", "quiet", ...parts);

/** @type {(miss: Notable, lookup: Lookup) => HTMLElement} */
function drawMiss({ step, reason, last }, lookup) {
  return make("ol", "trace", make("li", lookup.reason ? "missed" : "",
    make("h3", "", step),
    remark(`The key last missed at ${clock(last)}, with the reason ${reason}. In the latest rows of table ${lookup.table}:`),
    ...drawLookup(lookup),
    lookup.reason === "unknown_key" && !lookup.near && remark("No key in the table is near it.")));
}

/** @type {(explanation: Explanation, parked?: object) => HTMLElement} */
function draw({ input, steps, results, unfollowed }, parked) {
  const drawn = steps.map((step) => drawStep(step, input));
  if (parked) drawn[0]?.append(make("pre", "", JSON.stringify(parked)));
  return make("ol", "trace",
    ...drawn,
    ...(results ?? []).map(drawResult),
    Boolean(unfollowed) && make("li", "skipped", `${counted(unfollowed ?? 0, "more event")} not shown`));
}

/** @type {(step: ExplainedStep, input: string) => HTMLElement} */
function drawStep(step, input) {
  const { lookups = [], rules = [], notes = [], changes = [] } = step;
  const title = step.kind === "input" ? `input ${input}` : step.step + (step.branch ? `, event ${step.branch}` : "");
  const missed = lookups.some((lookup) => lookup.reason);
  return make("li", step.skipped ? "skipped" : missed ? "missed" : "",
    make("h3", "", title),
    step.skipped && remark("Skipped: its when is not true."),
    step.key !== undefined && remark("key ", code(step.key)),
    ...lookups.flatMap(drawLookup),
    step.kind === "rules" && !step.skipped && remark(rules.length > 0 ? "fired " : "No rule fired.", make("code", "good", rules.join(", "))),
    ...notes.map((note) => remark(note)),
    step.kept && remark("Kept back. The rest is what follows if nothing else arrives."),
    ...(step.kind === "join" ? [] : changes).map(({ field, after }) =>
      (after === undefined ? remark("removes ", make("code", "", field)) : make("p", "", make("code", "", `${field} = `), code(after)))),
    Boolean(step.time) && remark(`time ${step.time}`),
    step.emitted > 1 && remark(`Makes ${step.emitted} events.`));
}

/** @type {(lookup: Lookup) => Child[]} */
function drawLookup({ table, fields, key, as_of: asOf, row, version, reason, detail, near = [] }) {
  const parts = (key ?? []).map((value, i) => `${fields?.[i] ?? table} = ${JSON.stringify(value)}`);
  return [
    make("p", "", make("code", "", parts.join(", ")), " ",
      make("span", reason ? "pill warn" : "pill good", reason ?? "hit"), " ",
      make("span", "quiet", [detail, asOf && `as of ${asOf}`, version && `version of ${version}`].filter(Boolean).join(", "))),
    row !== undefined && make("pre", "", JSON.stringify(row)),
    ...near.map((other) => make("p", "notice warn", "Key ", code(other.key), ` ${other.differs}; it would match ${other.remedy}.`)),
  ];
}

/** @type {(result: ExplainedResult) => HTMLElement} */
function drawResult({ fate, step, output, error, event }) {
  if (fate === "dropped") return make("li", "skipped", make("h3", "", `dropped by ${step}`));
  if (fate === "failed") {
    return make("li", "failed", make("h3", "", `fails in ${step}, ${output ? `and goes to ${output}` : "which stops the run"}`), make("p", "bad", error));
  }
  return make("li", "", make("h3", "", `output ${output}`), make("pre", "", JSON.stringify(event)));
}
