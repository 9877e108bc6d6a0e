// Numbers, dates and cells as the pages word them.

const LOCALE = "en";

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A computed figure, rounded to about four digits. */
export function number(value) {
  const size = Math.abs(value);
  const notation = size >= 1e15 || (size > 0 && size < 1e-4) ? "scientific" : "standard";
  const isWhole = size >= 1000 && notation === "standard";
  const digits = isWhole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString(LOCALE, { notation, ...digits });
}

/** A part of a sum, with as many decimals as suit the `largest` part, so that a column lines up. */
export function signed(value, largest) {
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(largest || 1)), 0), 20);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value.toLocaleString(LOCALE, { signDisplay: "exceptZero", ...digits }).replace("-", "−");
}

/** A share is never rounded to all or nothing. */
export function percent(share) {
  if (share > 0.999 && share < 1) return ">99.9%";
  if (share > 0 && share < 0.001) return "<0.1%";
  return share.toLocaleString(LOCALE, { style: "percent", maximumFractionDigits: 1 });
}

export const count = (size, noun) => `${number(size)} ${noun}${size === 1 ? "" : "s"}`;

/** A value of the user's own, unrounded. An explanation gives a text as a list of its words. */
export const cell = (value) => [value ?? "missing"].flat().join(" ");

/** The API's form of a date, without a time that says nothing. Anything else stays as it is. */
export const withoutMidnight = (text) => text.replace(/^(\d{4}-\d\d-\d\d)T00:00:00Z$/, "$1");

export function moment(time, options = { dateStyle: "medium", timeStyle: "short" }) {
  return new Date(time).toLocaleString(LOCALE, options);
}

export const day = (time) => moment(time, { dateStyle: "medium" });
