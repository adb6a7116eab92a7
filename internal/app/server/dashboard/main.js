import * as api from "./api.js";
import { fill, find } from "./dom.js";
import { offerInputs } from "./explain.js";
import { counted, duration } from "./format.js";
import { drawMissing, drawRules, drawWaiting } from "./panels.js";
import { drawPipeline } from "./pipeline.js";
import { Rates } from "./rates.js";
import { drawTables } from "./tables.js";
import { drawTrends } from "./trends.js";

/** The browser may share its cores with the pipeline, and a refresh costs it tens of milliseconds. */
const refreshMs = 2000;
const parkedSample = 250;

const rates = new Rates();

/** @type {(tone: "good" | "warn" | "bad", text: string) => void} */
function showState(tone, text) {
  fill("state", text);
  find("state", HTMLElement).className = `pill ${tone}`;
  document.body.classList.toggle("offline", tone === "bad");
}

/** @param {Status} status */
function drawHeader({ pipeline, runner, ready, summary, tasks, commits }) {
  document.title = `${pipeline} · Garnish`;
  fill("name", pipeline);
  if (!ready) showState("warn", "loading tables");
  else if (tasks.some((task) => task.paused)) showState("warn", "input paused");
  else if (tasks.length === 0) showState("warn", "no tasks here");
  else showState("good", "running");
  fill("facts", [
    `${runner} runner`,
    summary && `${counted(summary.events, "event")} in ${duration(summary.seconds)}`,
    summary?.errors && counted(summary.errors, "error"),
    commits.count > 0 && `commits take ${duration(commits.seconds / commits.count)}`,
  ].filter(Boolean).join("  ·  "));
}

/** @param {Status} status */
async function draw(status) {
  rates.add(status);
  drawHeader(status);
  drawPipeline(status, rates);
  drawTrends(status, rates);
  drawMissing(status);
  drawRules(status);
  drawTables(status);
  offerInputs(status.outline.inputs);
  // A task that is stuck cannot list its events, but its counts are still worth showing.
  const page = status.summary?.parked ? await api.parked(parkedSample).catch(() => undefined) : undefined;
  drawWaiting(status, page?.events ?? []);
}

for (;;) {
  const pause = new Promise((resolve) => setTimeout(resolve, refreshMs));
  await api.status().then(draw, () => showState("bad", "not reachable"));
  await pause;
}
