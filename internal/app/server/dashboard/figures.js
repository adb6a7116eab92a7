// A figure's name is its measure and, after a space, the step or the output that it is of.

import { secondsBetween, sum } from "./format.js";

/** How long ago something may have happened and still be going on. */
const ongoingSeconds = 30;

/** @type {(figures: Figures, measure: string, of?: string) => number} */
export const sumOf = (figures, measure, of) => figures.sums[of === undefined ? measure : `${measure} ${of}`] ?? 0;

/**
 * A lookup that leaves its event waiting has not found its row.
 * @type {(all: Figures[], steps: string[]) => number | null}
 */
export function hitRate(all, steps) {
  /** @type {(measure: string) => number} */
  const total = (measure) => sum(all.flatMap((figures) => steps.map((step) => sumOf(figures, measure, step))));
  const lookups = total("hits") + total("misses") + total("waited");
  return lookups > 0 ? total("hits") / lookups : null;
}

/** @type {(all: Figures[], measure: string, of?: string) => number | null} */
export function perSecond(all, measure, of) {
  const seconds = sum(all.map((figures) => figures.seconds));
  return seconds > 0 ? sum(all.map((figures) => sumOf(figures, measure, of))) / seconds : null;
}

/**
 * Returns a step's own counts, such as late and revised.
 * @type {(figures: Figures, step: string) => [name: string, value: number][]}
 */
export const countsOf = (figures, step) => Object.entries(figures.sums).flatMap(([name, value]) => {
  const [, count, of] = /^count\.(\w+) (.*)$/s.exec(name) ?? [];
  return count && of === step ? [[count.replaceAll("_", " "), value]] : [];
});

/**
 * Returns the notables of some kinds by step: first those that are going on, and among those the commonest.
 * @type {(history: Chronicle, ...kinds: Notable["kind"][]) => Map<string, Notable[]>}
 */
export function notablesOf(history, ...kinds) {
  const wanted = (history.total.notables ?? []).filter(({ kind }) => kinds.includes(kind));
  const ranked = wanted.toSorted((a, b) => Number(isOngoing(history, b)) - Number(isOngoing(history, a)) || b.count - a.count);
  return new Map([...Map.groupBy(ranked, ({ step }) => step)].sort(([a], [b]) => a.localeCompare(b)));
}

/** @type {(history: Chronicle, notable: Notable) => boolean} */
export const isOngoing = (history, notable) => secondsBetween(history.to, notable.last) < ongoingSeconds;

/** @type {(status: Status, step: string) => number} */
export const waitingIn = (status, step) => sum(status.tasks.flatMap((task) => task.waiting).filter((w) => w.step === step).map((w) => w.events));
