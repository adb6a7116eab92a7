import { fill, make } from "./dom.js";
import { clock } from "./format.js";

const entriesShown = 200;

/**
 * Any other kind is a trouble.
 * @type {Record<string, Tone | undefined>}
 */
const tones = { start: "good", recovered: "good", reload: "quiet", move: "quiet", stop: "quiet", crash: "bad", outage: "bad", paused: "bad" };

/** @type {(history: Chronicle, within: string) => void} */
export function drawTimeline({ timeline }, within) {
  const entries = timeline.slice(0, entriesShown).map(({ time, first, count, kind, subject, text }) => make("li", "",
    make("time", "quiet", clock(time)),
    make("span", `pill ${tones[kind] ?? "warn"}`, kind.replaceAll("_", " ")),
    make("span", "", Boolean(subject) && make("b", "", `${subject} `), text, count > 1 && make("span", "quiet", ` (${count} times since ${clock(first)})`))));
  fill("timeline", ...entries, entries.length === 0 && make("li", "empty", `Nothing has happened ${within}.`));
}
