import { button, fill, keyed, make } from "./dom.js";
import { isOngoing, notablesOf, sumOf, waitingIn } from "./figures.js";
import { clock, count, counted, duration, key, secondsBetween } from "./format.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} Bar
 * @property {string} id what keeps it in its place from one refresh to the next
 * @property {HTMLElement} label
 * @property {Child[]} cells between the label and the amount
 * @property {number} amount
 * @property {string} [className]
 */

const rulesShown = 8;
const idleRulesShown = 2;

/** @type {(text: string) => HTMLElement} */
const nothing = (text) => make("p", "empty", text);

/** @type {(label: HTMLElement, detail: string | undefined) => HTMLElement} */
const withDetail = (label, detail) => make("div", "", label, Boolean(detail) && make("small", "", detail));

/**
 * @param {string} title
 * @param {string} remark
 * @param {string[]} columns the heads of the label, the cells and the amount
 * @param {Bar[]} bars
 * @returns {HTMLElement}
 */
function list(title, remark, columns, bars) {
  const greatest = Math.max(1, ...bars.map(({ amount }) => amount));
  const rows = bars.map(({ id, label, cells, amount, className = "" }) => {
    const row = make("tr", className, make("td", "", label), ...cells.map((cell) => make("td", "quiet", cell)), make("td", "", count(amount)));
    row.style.setProperty("--share", `${(100 * amount) / greatest}%`);
    return keyed(id, row);
  });
  const heads = make("tr", "", ...columns.map((column) => Object.assign(make("th", "", column), { scope: "col" })));
  return keyed(`${title} ${columns[0]}`, make("div", "list",
    make("div", "heading", make("h3", "", title), make("span", "quiet", remark)),
    make("table", "bars", make("thead", "", rows.length > 0 && heads), make("tbody", "", ...rows))));
}

/** @type {(id: string, lists: HTMLElement[], otherwise: string) => void} */
const fillLists = (id, lists, otherwise) => fill(id, ...lists, lists.length === 0 && nothing(otherwise));

/** @type {(history: Chronicle, notable: Notable, label: HTMLElement, ...cells: Child[]) => Bar} */
const barOf = (history, notable, label, ...cells) => ({
  id: JSON.stringify([notable.kind, notable.key, notable.reason]), label, amount: notable.count,
  cells: [...cells, isOngoing(history, notable) ? "now" : clock(notable.last)], className: isOngoing(history, notable) ? "" : "past",
});

/**
 * @param {Status} status
 * @param {WaitingKeys[]} byKey
 */
export function drawWaiting(status, byKey) {
  const lists = status.outline.steps.flatMap(({ name: step, kind }) => {
    const { events = waitingIn(status, step), counted: told = 0, keys = [] } = byKey.find((waiting) => waiting.step === step) ?? {};
    if (events === 0) return [];
    const bars = keys.map((waiting) => ({
      id: waiting.key, amount: waiting.events, label: button(key(waiting.key), JSON.stringify({ step, key: waiting.key })),
      cells: [waiting.since ? duration(secondsBetween(status.time, waiting.since)) : "–"],
    }));
    const partly = told > 0 && told < events ? `; keys are of ${count(told)} of them` : "";
    return [list(step, `${counted(events, "event")} ${kind === "hold" ? "held" : "waiting"}${partly}`, ["Key", "Oldest", "Events"], bars)];
  });
  fillLists("waiting", lists, "Nothing is waiting or held.");
}

/** @type {(history: Chronicle, within: string) => void} */
export function drawMissing(history, within) {
  const joins = [...notablesOf(history, "missed")].map(([step, misses]) =>
    list(step, `${count(sumOf(history.total, "misses", step))} in all`, ["Key", "Reason", "Last", "Misses"], misses.map((miss) => {
      const label = miss.parts ? button(key(miss.key), JSON.stringify(miss, ["step", "parts", "way", "reason", "last"])) : make("code", "", miss.key || "none");
      return barOf(history, miss, label, miss.reason?.replaceAll("_", " "));
    })));
  const parses = [...notablesOf(history, "unmatched")].map(([step, texts]) =>
    list(step, "no pattern matched", ["Texts such as", "Last", "Misses"], texts.map((text) => barOf(history, text, make("code", "", key(text.example ?? ""))))));
  const calls = [...notablesOf(history, "unanswered")].map(([step, failures]) =>
    list(step, "no reply", ["Cause", "Reason", "Last", "Misses"], failures.map((failure) => barOf(history, failure, make("span", "", failure.example), failure.reason))));
  fillLists("missing", [...joins, ...parses, ...calls], `Nothing has missed ${within}.`);
}

/** @type {(history: Chronicle, within: string) => void} */
export function drawBad(history, within) {
  const bad = [...notablesOf(history, "bad")].map(([step, errors]) =>
    list(step, "bad events", ["Reason", "Last", "Events"], errors.map((error) => barOf(history, error, make("span", "", error.example)))));
  const late = [...notablesOf(history, "late")].map(([step, kinds]) =>
    list(step, "late events", ["Input", "Outcome", "Last", "Events"], kinds.map((kind) =>
      barOf(history, kind, withDetail(make("code", "", kind.key || "an earlier step"), kind.example), kind.reason))));
  fillLists("bad", [...bad, ...late], `No event was bad or late ${within}.`);
}

/** @type {(status: Status, history: Chronicle) => void} */
export function drawRules(status, history) {
  const [fired, failed] = [notablesOf(history, "rule_fired"), notablesOf(history, "rule_failed")];
  const lists = (status.summary?.rule_sets ?? []).map((set) => {
    const failures = (failed.get(set.step) ?? []).map((rule) =>
      ({ ...barOf(history, rule, withDetail(make("code", "", key(rule.key)), rule.example), "failed"), className: isOngoing(history, rule) ? "failed" : "past" }));
    const hits = (fired.get(set.step) ?? []).map((rule) => barOf(history, rule, withDetail(make("code", "", key(rule.key)), rule.example), "fired"));
    const seen = [...failed.get(set.step) ?? [], ...fired.get(set.step) ?? []];
    const others = (set.rules ?? []).filter((rule) => !seen.some((notable) => notable.key === rule.id))
      .map(({ id, remembers }) => ({ id, label: withDetail(make("code", "", key(id)), remembers), cells: ["idle", "–"], amount: 0, className: "past" }));
    const bars = [...failures, ...hits.slice(0, rulesShown), ...others.slice(0, Math.max(idleRulesShown, rulesShown - hits.length))];
    const box = list(set.step, `version ${set.version}`, ["Rule", "Outcome", "Last", "Events"], bars);
    const fault = status.tables.find(({ name }) => name === set.table)?.fault;
    if (fault) box.append(make("p", "notice bad", make("b", "", "The last good rules stay in force. "), fault));
    return box;
  });
  fillLists("rules", lists, status.ready ? "This pipeline has no rules." : "Not loaded yet.");
}
