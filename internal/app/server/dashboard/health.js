import { Refusal, messageOf } from "./api.js";
import { fill, find, make } from "./dom.js";
import { clock, counted, duration, secondsBetween } from "./format.js";

/** @type {Record<Verdict, Tone>} */
export const tones = { healthy: "good", starting: "warn", degraded: "warn", failing: "bad", ended: "bad" };

/** When the figures on the page were taken, or "". */
let shownAt = "";

/** @type {(tone: Tone, text: string, frozen: boolean) => void} */
function showState(tone, text, frozen) {
  fill("state", text);
  find("state", HTMLElement).className = `pill ${tone}`;
  document.body.classList.toggle("frozen", frozen);
}

/** @type {(tone: Tone, title: string, cause: string, time: string) => HTMLElement} */
const notice = (tone, title, cause, time) => make("li", `notice ${tone}`, make("b", "", title), make("span", "", cause), make("time", "", time));

/** @param {Status} status */
export function drawHealth({ pipeline, runner, time, health, summary, commits }) {
  shownAt = time;
  document.title = `${pipeline} · ${health.verdict} · Garnish`;
  fill("name", pipeline);
  showState(tones[health.verdict], health.verdict, false);
  fill("reasons", ...health.reasons.map(({ verdict, subject, cause, since }) =>
    notice(tones[verdict], subject, cause, `since ${clock(since)} (${duration(secondsBetween(time, since))})`)));
  fill("facts", [
    `${runner} runner`,
    summary && `${counted(summary.events, "event")} in ${duration(summary.seconds)}`,
    commits.count > 0 && `commits take ${duration(commits.seconds / commits.count)}`,
  ].filter(Boolean).join("  ·  "));
}

/** @type {(state: string, title: string, cause: string, time: string) => void} */
function freeze(state, title, cause, time) {
  document.title = [find("name", HTMLElement).textContent, state, "Garnish"].filter(Boolean).join(" · ");
  showState("bad", state, true);
  fill("facts", shownAt && `Figures are as of ${clock(shownAt)}`);
  fill("reasons", notice("bad", title, cause, time));
  for (const id of ["throughput-now", "lag-now", "hits-now"]) fill(id, make("b", "", "–"), "not known now");
}

/** @param {Reason} reason */
export function drawEnd({ cause, since }) {
  freeze("ended", "The run has ended", cause, `at ${clock(since)}`);
}

/** @param {unknown} error why a refresh failed */
export function drawSilence(error) {
  const time = shownAt && `last heard at ${clock(shownAt)}`;
  if (!(error instanceof Refusal)) {
    freeze("not reachable", "No answer", `Garnish may have been killed, or the network is down (${messageOf(error)}). The page keeps trying.`, time);
  } else if (error.status === 401) {
    freeze("signed out", "The token has changed", "Load this page again, and give the new token.", time);
  } else {
    freeze("refused", `Garnish answered ${error.status}`, error.message, time);
  }
}
