// The node's recent rates and latencies, from the differences between its running totals.
import { get } from "./api.js";

export const WINDOW_SECONDS = 60;

/** Sends "change" after each attempt to add a point. Points are oldest first. */
export const pulse = Object.assign(new EventTarget(), { points: [], latest: null, error: null });

/** Buckets are [highest value, count], ascending. */
function summarize(buckets, earlier, seconds) {
  const before = new Map(earlier);
  const added = buckets.map(([bound, count]) => [bound, count - (before.get(bound) ?? 0)]);
  const total = added.reduce((sum, [, count]) => sum + count, 0);
  const quantile = (fraction) => {
    let seen = 0;
    for (const [bound, count] of added) {
      seen += count;
      if (seen > 0 && seen >= fraction * total) return bound;
    }
    return null;
  };
  return { rate: total / seconds, median: quantile(0.5), p99: quantile(0.99) };
}

function pointBetween(before, after) {
  const seconds = (after.uptime_microseconds - before.uptime_microseconds) / 1e6;
  const point = { time: after.uptime_microseconds / 1e6, rates: {} };
  for (const [kind, buckets] of Object.entries(after.nanoseconds)) {
    point[kind] = summarize(buckets, before.nanoseconds[kind], seconds);
  }
  for (const [name, total] of Object.entries(after.counters)) {
    point.rates[name] = (total - (before.counters[name] ?? total)) / seconds;
  }
  return point;
}

export async function takePulse() {
  try {
    const [before, after] = [pulse.latest, await get("console/pulse")];
    if (before && after.uptime_microseconds > before.uptime_microseconds) {
      const point = pointBetween(before, after);
      pulse.points = [
        ...pulse.points.filter((old) => old.time >= point.time - WINDOW_SECONDS),
        point,
      ];
    } else {
      pulse.points = pulse.points.filter((old) => old.time < after.uptime_microseconds / 1e6);
    }
    Object.assign(pulse, { latest: after, error: null });
  } catch (error) {
    // The node may be restarting, and its totals with it.
    Object.assign(pulse, { latest: null, error });
    throw error;
  } finally {
    pulse.dispatchEvent(new Event("change"));
  }
}
