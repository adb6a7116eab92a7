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

/**
 * @template T
 * @param {string} path
 * @param {RequestInit} [request]
 * @returns {Promise<T>}
 */
async function call(path, request) {
  // The page's own address may hold a login, which fetch refuses.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const response = await fetch(url, { ...request, signal: AbortSignal.timeout(patienceMs) });
  const reply = JSON.parse(await response.text(), path === "status" ? undefined : keepDigits);
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

/** @type {() => Promise<Status>} */
export const status = () => call("status");

/** @type {(limit: number) => Promise<ParkedPage>} */
export const parked = (limit) => call(`parked?limit=${limit}`);

/** @type {(table: string) => Promise<{done: boolean}>} */
export const reload = (table) => call(`tables/${encodeURIComponent(table)}/reload`, { method: "POST" });

/** @type {(input: string, event: string) => Promise<Explanation>} */
export const explain = (input, event) => call(`explain?${new URLSearchParams({ input })}`, { method: "POST", body: event });

/** @type {(error: unknown) => string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
