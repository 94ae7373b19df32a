// Numbers as people read them.

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function scaled(value, step, units) {
  let unit = 0;
  while (value >= step ** (unit + 1) && unit + 1 < units.length) unit++;
  return `${threeDigits.format(value / step ** unit)} ${units[unit]}`;
}

export const count = (value) => value.toLocaleString("en");
export const rate = (value) => compact.format(value);
export const bytes = (value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function duration(nanoseconds) {
  return nanoseconds === 0 ? "0" : scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
}

export function age(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  const hours = Math.round(seconds / 3600);
  return hours < 48 ? `${hours} h` : `${Math.round(hours / 24)} days`;
}
