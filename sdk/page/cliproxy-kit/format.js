// Values as the panel's language writes them.

/** @typedef {Date | number | string} Time A date, milliseconds since 1970, RFC 3339, or a day such as `2027-01-31`. */

const { language } = cliproxy;
const NOTHING = "–";
const numbers = new Intl.NumberFormat(language, { maximumFractionDigits: 6 });
const dollars = new Intl.NumberFormat(language, { style: "currency", currency: "USD", maximumFractionDigits: 4 });
const percents = new Intl.NumberFormat(language, { style: "percent", maximumFractionDigits: 1 });
const times = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
const days = new Intl.DateTimeFormat(language, { dateStyle: "medium" });
const UNITS = Object.entries({ day: 86400, hour: 3600, minute: 60, second: 1 }).map(([unit, size]) => ({
  size,
  unit: new Intl.NumberFormat(language, { style: "unit", unit }),
}));

/** @param {Time} time */
export const isDay = (time) => typeof time === "string" && /^\d{4}-\d\d-\d\d$/.test(time);

/**
 * `Date` reads a bare day as UTC, which is the day before in the Americas.
 * @param {Time} time
 */
export const toDate = (time) => new Date(isDay(time) ? `${time}T00:00` : time);

/** @type {(style: Intl.NumberFormat) => (value?: number | null) => string} */
const finite = (style) => (value) => (typeof value === "number" && Number.isFinite(value) ? style.format(value) : NOTHING);

export const format = {
  /** @type {(value: unknown) => string} */
  value: (value) => (typeof value === "number" ? numbers.format(value) : `${value ?? NOTHING}`),

  /** Up to four decimals, since a request can cost less than a cent. */
  usd: finite(dollars),

  /** A share of 1. */
  percent: finite(percents),

  /** @type {(time?: Time | null) => string} */
  time(time) {
    if (time === undefined || time === null) return NOTHING;
    return (isDay(time) ? days : times).format(toDate(time));
  },

  /**
   * The two largest units, such as `9 min 30 sec`.
   * @type {(seconds?: number | null) => string}
   */
  duration(seconds) {
    if (typeof seconds !== "number" || !Number.isFinite(seconds)) return NOTHING;
    const largest = UNITS.findIndex(({ size }) => seconds >= size);
    const [first, second] = UNITS.slice(largest);
    if (!second) return first.unit.format(seconds);
    const rest = Math.floor((seconds % first.size) / second.size);
    const whole = first.unit.format(Math.floor(seconds / first.size));
    return rest ? `${whole} ${second.unit.format(rest)}` : whole;
  },
};
