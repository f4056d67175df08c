// Round numbers and round times for the marks on an axis. Times are in UTC, as in the grid.

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const TIME_STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count * SECOND, count * MINUTE]),
  ...[1, 2, 3, 6, 12, 24].map((count) => count * HOUR),
].sort((left, right) => left - right);

const FULL = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 6,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

const isExtreme = (value) => value !== 0 && (Math.abs(value) >= 1e15 || Math.abs(value) < 1e-4);

export const formatNumber = (value) =>
  isExtreme(value) ? value.toExponential(5) : FULL.format(value);

export const formatMark = (value) =>
  isExtreme(value) ? value.toExponential(1) : SHORT.format(value);

/** The least of 1, 2 and 5 times a power of ten that is at least `least`. */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function timeStep(leastMs) {
  if (leastMs < SECOND) return roundStep(Math.max(1, leastMs));
  return TIME_STEPS.find((step) => step >= leastMs) ?? roundStep(leastMs / DAY) * DAY;
}

/** The multiples of `step` from `low` to `high`. */
export function marks(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, at) => (first + at) * step);
}

/** As much of a time as tells marks that are `step` apart from each other. */
export function formatTime(time, step) {
  const [date, clock] = new Date(time).toISOString().split("T");
  if (step >= DAY) return date;
  if (step >= HOUR) return `${date.slice(-5)} ${clock.slice(0, 5)}`;
  return clock.slice(0, step >= MINUTE ? 5 : step >= SECOND ? 8 : 12);
}

/** The function that takes `low` to `from` and `high` to `to`. */
export function linear(low, high, from, to) {
  return (value) => from + (to - from) * (high === low ? 0.5 : (value - low) / (high - low));
}
