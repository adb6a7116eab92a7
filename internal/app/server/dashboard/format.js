const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const timeOfDay = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const weekday = new Intl.DateTimeFormat("en", { weekday: "short" });

/**
 * Gives the day too, unless that is today.
 * @type {(time: string | number) => string}
 */
export function clock(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? "" : `${weekday.format(date)} `) + timeOfDay.format(date);
}

/** @type {(value: number) => string} */
export const count = (value) => whole.format(value);

/** @type {(value: number) => string} */
export const short = (value) => compact.format(value);

/** @type {(value: number, noun: string) => string} */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/**
 * Rounds down, so that 100% means that nothing missed.
 * @type {(share: number) => string}
 */
export const percent = (share) => `${Math.floor(share * 1000 + 1e-9) / 10}%`;

/**
 * Quotes a key only where it has spaces or control codes to show.
 * @type {(text: string) => string}
 */
export const key = (text) => (/^$|^\s|\s$|\p{C}/u.test(text) ? JSON.stringify(text) : text);

/** @type {(later: string, earlier: string) => number} */
export const secondsBetween = (later, earlier) => Math.max(0, (Date.parse(later) - Date.parse(earlier)) / 1000);

/** @type {(size: number) => string} */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, size)) / 10));
  return `${Number((size / 1024 ** power).toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @type {(seconds: number) => string} */
export function duration(seconds) {
  if (seconds === 0) return "0 s";
  if (seconds < 1e-6) return `${Math.round(seconds * 1e9)} ns`;
  if (seconds < 1e-3) return `${Number((seconds * 1e6).toPrecision(2))} µs`;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${count(seconds / 86400)} days`;
}

/** @type {(values: number[]) => number} */
export const sum = (values) => values.reduce((total, value) => total + value, 0);
