const patienceMs = 10_000;

/** What JSON has beyond TypeScript's library, in browsers that have it. */
const exactJSON = /** @type {{rawJSON?: (text: string) => unknown}} */ (/** @type {unknown} */ (JSON));

/**
 * Keeps every digit of a number that a double would round, for showing it again.
 * @param {string} _name
 * @param {unknown} value
 * @param {{source?: string}} [context]
 * @returns {unknown}
 */
function keepDigits(_name, value, context) {
  const rounded = typeof value === "number" && context?.source && /^-?\d{16,}$|\d{18}/.test(context.source);
  return rounded && context.source && !Number.isSafeInteger(value) && exactJSON.rawJSON ? exactJSON.rawJSON(context.source) : value;
}

/** An answer that is an error. Any other error means that no answer came. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @template T
 * @param {string} path
 * @param {{method?: string, body?: string, exact?: boolean}} [request] exact is for replies that hold users' numbers
 * @returns {Promise<T>}
 */
async function call(path, { method, body, exact } = {}) {
  // The page's own address may hold a login, which fetch refuses.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const response = await fetch(url, { method, body, headers: { "X-Requested-With": "fetch" }, signal: AbortSignal.timeout(patienceMs) });
  const text = await response.text();
  if (response.ok) return JSON.parse(text, exact ? keepDigits : undefined);
  const isOurs = response.headers.get("Content-Type") === "application/json"; // a proxy has pages of its own
  throw new Refusal(response.status, isOurs ? JSON.parse(text).error : response.statusText);
}

/** @type {() => Promise<Status>} */
export const status = () => call("status");

/** @type {(range: string) => Promise<Chronicle>} */
export const history = (range) => call(`history?${new URLSearchParams({ range })}`);

/** @type {() => Promise<{ended: Reason | null}>} */
export const end = () => call("end");

/** @type {() => Promise<{steps: WaitingKeys[]}>} */
export const waiting = () => call("waiting");

/** @type {(step: string, key: string) => Promise<Explanation>} */
export const explainWaiting = (step, key) => call(`steps/${encodeURIComponent(step)}/waiting?${new URLSearchParams({ key })}`, { exact: true });

/** @type {(step: string, way: number, key: string[]) => Promise<Lookup>} */
export function lookup(step, way, key) {
  const query = new URLSearchParams([["way", String(way)], ...key.map((part) => ["key", part])]);
  return call(`steps/${encodeURIComponent(step)}/lookup?${query}`, { exact: true });
}

/** @type {(table: string) => Promise<{done: boolean}>} */
export const reload = (table) => call(`tables/${encodeURIComponent(table)}/reload`, { method: "POST" });

/** @type {(input: string, event: string) => Promise<Explanation>} */
export const explain = (input, event) => call(`explain?${new URLSearchParams({ input })}`, { method: "POST", body: event, exact: true });

/** @type {(error: unknown) => string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
