import { button, fill, make } from "./dom.js";
import { count, counted, duration, key, secondsBetween, sum } from "./format.js";

/** @typedef {{label: HTMLElement, amount: number, remark?: HTMLElement}} Bar */

/** How many bars a panel has room for, shared between its groups. */
const room = 8;

/** @type {(text: string) => HTMLElement} */
const nothing = (text) => make("p", "empty", text);

/**
 * @param {string} title
 * @param {string} remark
 * @param {Bar[]} bars
 * @param {number} groups how many share the panel
 * @returns {HTMLElement}
 */
function group(title, remark, bars, groups) {
  const shown = bars.toSorted((a, b) => b.amount - a.amount).slice(0, Math.max(3, Math.floor((room + 1) / groups) - 1));
  const rows = shown.map((bar) => {
    const row = make("li", "", Object.assign(bar.label, { title: bar.label.textContent }), bar.remark, make("span", "", count(bar.amount)));
    row.style.setProperty("--share", `${(100 * bar.amount) / Math.max(1, shown[0]?.amount ?? 0)}%`);
    return row;
  });
  return make("div", "group", make("div", "heading", make("h3", "", title), make("span", "quiet", remark)), make("ul", "bars", ...rows));
}

/**
 * @param {Status} status
 * @param {Parked[]} oldest the first page of parked events
 */
export function drawWaiting(status, oldest) {
  const steps = Map.groupBy(status.tasks.flatMap((task) => task.waiting).filter((w) => w.events > 0), (w) => w.step);
  const groups = [...steps].map(([step, waiting]) => {
    const total = sum(waiting.map((w) => w.events));
    const age = Math.max(...waiting.map((w) => secondsBetween(status.time, w.since ?? status.time)));
    const events = oldest.filter((parked) => parked.step === step);
    const bars = [...Map.groupBy(events, (parked) => parked.keys.map(key).join(" · "))].map(([keys, [first, ...rest]]) => ({
      label: first?.event ? button(keys, JSON.stringify(first.event)) : make("code", "", keys),
      remark: make("span", "quiet", duration(secondsBetween(status.time, first?.since ?? status.time))),
      amount: 1 + rest.length,
    }));
    const box = group(step, counted(total, "event") + (age > 0 ? `, oldest ${duration(age)}` : ""), bars, steps.size);
    if (events.length > 0 && total > 2 * events.length) box.append(make("p", "notice quiet", `Keys are counted in the oldest ${count(events.length)}.`));
    return box;
  });
  fill("waiting", ...groups, groups.length === 0 && nothing("Nothing is waiting."));
}

/** @param {Status} status */
export function drawMissing(status) {
  const joins = status.summary?.joins.filter((join) => join.misses > 0) ?? [];
  fill("missing", joins.length === 0 && nothing("Nothing has missed."), ...joins.map((join) => {
    const reasons = Object.entries(join.misses_by_reason).map(([reason, total]) => `${count(total)} ${reason}`);
    const bars = (join.missing_keys ?? []).map((missing) => ({ label: make("code", "", key(missing.key)), amount: missing.count }));
    return group(join.step, reasons.join(", "), bars, joins.length);
  }));
}

/** @param {Status} status */
export function drawRules(status) {
  const sets = status.summary?.rule_sets ?? [];
  fill("rules", sets.length === 0 && nothing(status.ready ? "This pipeline has no rules." : "Not loaded yet."), ...sets.map((set) => {
    const bars = (set.rules ?? []).map((rule) => ({
      label: make("code", "", key(rule.id)),
      remark: Object.assign(make("span", "bad", rule.errors > 0 && counted(rule.errors, "error")), { title: rule.last_error ?? "" }),
      amount: rule.hits,
    }));
    const box = group(set.step, `version ${set.version}`, bars, sets.length);
    if (set.refused > 0) {
      const standing = status.tables.some((table) => table.name === set.table && table.fault);
      box.append(make("p", standing ? "notice bad" : "notice quiet", make("b", "", `${counted(set.refused, "update")} refused. `), set.last_refusal));
    }
    return box;
  }));
}
