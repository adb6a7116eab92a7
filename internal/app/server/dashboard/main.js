import * as api from "./api.js";
import { find } from "./dom.js";
import { offerInputs } from "./explain.js";
import { drawGroup } from "./group.js";
import { drawEnd, drawHealth, drawSilence } from "./health.js";
import { drawBad, drawMissing, drawRules, drawWaiting } from "./lists.js";
import { drawPipeline } from "./pipeline.js";
import { drawTables } from "./tables.js";
import { drawTimeline } from "./timeline.js";
import { drawTrends } from "./trends.js";

/** The browser may share its cores with the pipeline, and a refresh costs it tens of milliseconds. */
const refreshMs = 2000;

const range = find("range", HTMLSelectElement);

/**
 * Why the run that was last shown has ended, if it has said so.
 * @type {Reason | null}
 */
let ended = null;

/** Cuts the pause between two refreshes short. */
let wake = () => {};

range.addEventListener("change", () => wake());
document.addEventListener("visibilitychange", () => wake()); // timers are slowed in a hidden tab

/** @type {() => Promise<void>} */
const pause = () => new Promise((resolve) => {
  wake = resolve;
  setTimeout(resolve, refreshMs);
});

async function refresh() {
  const within = `in the ${range.selectedOptions[0]?.text.toLowerCase()}`;
  const history = await api.history(range.value);
  const status = await api.status();
  if (status.health.verdict === "ended" || (ended && Date.parse(status.time) <= Date.parse(ended.since))) return;
  ended = null;
  drawHealth(status);
  drawTrends(status, history);
  drawPipeline(status, history);
  drawGroup(status);
  drawMissing(history, within);
  drawRules(status, history);
  drawBad(history, within);
  drawTimeline(history, within);
  drawTables(status);
  offerInputs(status.outline.inputs);
  void refreshWaiting(status);
}

let askingForKeys = false;

/**
 * A task that is stuck cannot list its keys, and must not hold up the rest of the page.
 * @param {Status} status
 */
async function refreshWaiting(status) {
  if (askingForKeys) return;
  askingForKeys = true;
  const reply = await api.waiting().catch(() => undefined);
  askingForKeys = false;
  drawWaiting(status, reply?.steps ?? []);
}

/** The server closes with the run, so only a request that is waiting then can hear why. */
async function listenForEnd() {
  for (;;) {
    const reply = await api.end().catch(() => undefined);
    if (reply?.ended) drawEnd((ended = reply.ended));
    if (reply?.ended !== null) await new Promise((resolve) => setTimeout(resolve, refreshMs));
  }
}

void listenForEnd();
for (;;) {
  const paused = pause();
  await refresh().catch((error) => {
    if (!ended || error instanceof api.Refusal) drawSilence(error);
  });
  await paused;
}
