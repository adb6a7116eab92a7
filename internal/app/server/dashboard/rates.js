import { secondsBetween, sum } from "./format.js";

/** How far back rates look, in statuses. Counts move in steps, at each commit. */
const span = 2;

/** Works out what has happened lately from the totals in successive statuses. */
export class Rates {
  /** @type {{time: string, summary: Summary}[]} */
  #recent = [];

  /** @param {Status} status */
  add({ time, summary }) {
    const last = this.#recent.at(-1);
    const sameRun = summary && last && summary.seconds >= last.summary.seconds;
    this.#recent = [...(sameRun ? this.#recent.slice(-span) : []), ...(summary ? [{ time, summary }] : [])];
  }

  /**
   * @param {(summary: Summary) => number | undefined} total
   * @returns {number | null} null until there are two statuses
   */
  perSecond(total) {
    const [first, last] = [this.#recent[0], this.#recent.at(-1)];
    if (!first || !last || first.time === last.time) return null;
    return Math.max(0, (total(last.summary) ?? 0) - (total(first.summary) ?? 0)) / secondsBetween(last.time, first.time);
  }

  /** @returns {number | null} */
  events() {
    return this.perSecond((summary) => summary.events);
  }

  /**
   * @param {string} name
   * @returns {number | null}
   */
  output(name) {
    return this.perSecond((summary) => summary.outputs.find((output) => output.name === name)?.events);
  }

  /**
   * @param {string} [step] all joins, if it is left out
   * @returns {number | null} null if nothing was looked up
   */
  hitRate(step) {
    /** @type {(figure: "hits" | "misses") => number} */
    const rate = (figure) =>
      this.perSecond(({ joins }) => sum(joins.filter((join) => !step || join.step === step).map((join) => join[figure]))) ?? 0;
    const [hits, misses] = [rate("hits"), rate("misses")];
    return hits + misses > 0 ? hits / (hits + misses) : null;
  }
}
