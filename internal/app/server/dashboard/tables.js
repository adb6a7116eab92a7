import * as api from "./api.js";
import { button, fill, labelled, make, onButton } from "./dom.js";
import { bytes, count, counted, duration, secondsBetween } from "./format.js";

const newsMs = 4000;

/**
 * What came of pressing Reload, by table.
 * @type {Map<string, {text: string}>}
 */
const news = new Map();

/** @type {Status | undefined} */
let shown;

onButton("tables", async (table) => {
  announce(table, "reloading…");
  const outcome = await api.reload(table).then(({ done }) => (done ? "reloaded" : "will reload soon"), api.messageOf);
  setTimeout(announce(table, outcome), newsMs);
});

/**
 * @param {string} table
 * @param {string} text
 * @returns {() => void} what takes the text down, unless other news has replaced it
 */
function announce(table, text) {
  const item = { text };
  news.set(table, item);
  redraw();
  return () => {
    if (news.get(table) === item) news.delete(table);
    redraw();
  };
}

function redraw() {
  if (shown) drawTables(shown);
}

/** @param {Status} status */
export function drawTables(status) {
  shown = status;
  fill("tables", ...status.tables.map((table) => make("tr", "",
    make("td", "", make("b", "", table.name), make("small", "", table.kind.replace("_", " "))),
    make("td", "state", ...stateOf(table, status)),
    labelled("rows", make("td", "number", table.kind !== "on_demand" && count(table.rows))),
    labelled("size", make("td", "number", table.kind !== "on_demand" && bytes(table.bytes), table.on_disk && " on disk")),
    labelled("version", make("td", "number", count(table.version))),
    labelled("refused", make("td", "number", count(table.refused))),
    make("td", "number", status.live && status.ready && table.kind !== "on_demand" && button("Reload", table.name)))));
}

/** @type {(table: TableHealth, status: Status) => HTMLElement[]} */
function stateOf(table, status) {
  /** @type {(text: string) => HTMLElement} */
  const detail = (text) => make("span", "detail quiet", news.get(table.name)?.text ?? text);
  if (!table.loaded) {
    const bar = make("progress", "");
    if (table.total_bytes > 0) bar.value = table.read_bytes / table.total_bytes;
    return [make("span", "pill warn", "loading"), bar, detail(table.fault ?? `${counted(table.read_records, "record")} read`)];
  }
  const age = table.current_as_of ? `${duration(secondsBetween(status.time, table.current_as_of))} ago` : "an earlier run";
  if (table.kind === "on_demand") {
    return table.fault ? [make("span", "pill bad", "down"), detail(table.fault)] : [make("span", "pill good", "on demand")];
  }
  if (table.fault) return [make("span", "pill warn", "stale"), detail(`as of ${age}: ${table.fault}`)];
  return [make("span", "pill good", status.live ? "current" : "loaded"), detail(`as of ${age}`)];
}
