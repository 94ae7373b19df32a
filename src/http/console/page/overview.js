// The first page: this node's load, the ring, and the work in the background.
import { chart, linearScale, logarithmicScale } from "./chart.js";
import { card, html, problem, show } from "./dom.js";
import { age, bytes, count, duration, rate } from "./format.js";
import { pulse } from "./pulse.js";
import { ringCard } from "./ring.js";
import { workCards } from "./work.js";

const KINDS = [
  { kind: "read", name: "Reads", class: "colour-0" },
  { kind: "write", name: "Writes", class: "colour-1" },
  { kind: "scan", name: "Scans", class: "colour-2" },
];

function tiles() {
  if (pulse.error?.status === 403) return problem(pulse.error.message);
  const counters = pulse.latest?.counters;
  const point = counters && pulse.points.at(-1);
  const memory = Object.entries(counters ?? {}).filter(([name]) => name.startsWith("memory_"));
  const figures = {
    "Requests a second": point && rate(KINDS.reduce((sum, { kind }) => sum + point[kind].rate, 0)),
    "Errors a second": point && rate(point.rates.native_errors ?? 0),
    "Slow requests": counters && count(counters.slow_requests),
    Connections: counters && count(counters.native_connections ?? 0),
    "Memory for data": counters && bytes(memory.reduce((sum, [, used]) => sum + used, 0)),
    Uptime: counters && age(pulse.latest.uptime_microseconds / 1e6),
  };
  return Object.entries(figures).map(([label, figure]) =>
    html("dl", { class: "card tile" }, html("dt", {}, label), html("dd", {}, figure ?? "–")),
  );
}

function throughputCard(signal) {
  const series = KINDS.map((line) => ({
    ...line,
    label: line.name,
    value: (p) => p[line.kind].rate,
  }));
  const label = "Requests a second that this node coordinates";
  const aside = html("span", { class: "muted" }, "requests a second, this node");
  return card(
    "Throughput",
    aside,
    chart({ label, series, format: rate, scale: linearScale, signal }),
  );
}

function latencyCard(signal) {
  const series = KINDS.slice(0, 2).flatMap(({ kind, name, class: colour }) => [
    { label: `${name} p99`, class: colour, value: (point) => point[kind].p99 },
    { label: "median", class: `${colour} dashed`, value: (point) => point[kind].median },
  ]);
  const label = "Latency of the requests that this node coordinates";
  const aside = html("span", { class: "muted" }, "as coordinator");
  return card(
    "Latency",
    aside,
    chart({ label, series, format: duration, scale: logarithmicScale, signal }),
  );
}

export function overviewPage({ node, signal }) {
  const figures = html("div", { class: "tiles" }, tiles());
  pulse.addEventListener("change", () => show(figures, tiles()), { signal });
  return [
    figures,
    html("div", { class: "columns" }, throughputCard(signal), latencyCard(signal)),
    ringCard(node, signal),
    html("div", { class: "columns narrow" }, workCards(signal)),
  ];
}
