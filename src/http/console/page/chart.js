// A line chart of the pulse. The pointer or the arrow keys choose the moment that the legend shows.
import { html, show, svg } from "./dom.js";
import { pulse, WINDOW_SECONDS } from "./pulse.js";

const HEIGHT = 170;
const MARGIN = { left: 56, right: 14, top: 10, bottom: 22 };
const STEPS = 4;

/** A scale gives the values of the grid lines, and how high a value lies, from 0 to 1. */
export function linearScale(values) {
  const least = Math.max(STEPS, ...values) / STEPS;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 2.5, 5, 10].map((factor) => factor * power).find((size) => size >= least);
  const levels = Array.from({ length: STEPS + 1 }, (_, i) => i * step);
  return { levels, heightOf: (value) => value / (STEPS * step) };
}

/** For nanoseconds: a read from memory and a synced write are orders of magnitude apart. */
export function logarithmicScale(values) {
  const powerOf = (value) => Math.log10(Math.max(value, 100));
  const lowest = Math.floor(powerOf(Math.min(1e5, ...values)));
  const span = Math.ceil(powerOf(Math.max(1e7, ...values))) - lowest;
  const levels = Array.from({ length: span + 1 }, (_, i) => 10 ** (lowest + i));
  return { levels, heightOf: (value) => (powerOf(value) - lowest) / span };
}

function axes(x, y, levels, format) {
  const lines = levels.map((level) => [
    svg("line", { x1: x(WINDOW_SECONDS), x2: x(0), y1: y(level), y2: y(level) }),
    svg("text", { x: MARGIN.left - 8, y: y(level) + 4, "text-anchor": "end" }, format(level)),
  ]);
  const times = Array.from({ length: STEPS + 1 }, (_, i) => {
    const ago = (i * WINDOW_SECONDS) / STEPS;
    const place = { x: x(ago), y: HEIGHT - 4, "text-anchor": "middle" };
    return svg("text", place, ago === 0 ? "now" : `−${ago} s`);
  });
  return svg("g", { class: "axes" }, lines, times);
}

/** A null breaks the line. Each stretch begins with a dot, so that a lone value shows. */
function pathThrough(places) {
  const step = (place, i) => (places[i - 1] ? `L${place}` : `M${place}h0`);
  return places.map((place, i) => (place ? step(place, i) : "")).join("");
}

/** Each of `series` has a label, a class, and value(point), which may give null. */
export function chart({ label, series, format, scale, signal }) {
  const plot = svg("svg", { height: HEIGHT, role: "img", "aria-label": label, tabindex: 0 });
  const legend = html("ul", { class: "legend" });
  let chosenAgo = null;
  const plotWidth = () => plot.clientWidth - MARGIN.left - MARGIN.right;

  function draw() {
    const { points } = pulse;
    const ago = (point) => points.at(-1).time - point.time;
    const values = series.flatMap(({ value }) => points.map(value));
    const { levels, heightOf } = scale(values.filter((value) => value !== null));
    const width = plotWidth();
    const x = (seconds) => MARGIN.left + width * (1 - seconds / WINDOW_SECONDS);
    const y = (value) => MARGIN.top + (HEIGHT - MARGIN.top - MARGIN.bottom) * (1 - heightOf(value));
    const chosen = points.find((point) => ago(point) <= (chosenAgo ?? 0) + 0.5);
    const lines = series.map((line) => {
      const places = points.map((p) => line.value(p) !== null && [x(ago(p)), y(line.value(p))]);
      return svg("path", { class: `line ${line.class}`, d: pathThrough(places) });
    });
    const at = chosen && chosenAgo !== null ? x(ago(chosen)) : null;
    const cursor = at && svg("line", { class: "cursor", x1: at, x2: at, y1: y(0), y2: MARGIN.top });
    show(plot, axes(x, y, levels, format), lines, cursor);
    const entries = series.map((line) => {
      const value = chosen ? line.value(chosen) : null;
      const figure = html("b", {}, value === null ? "–" : format(value));
      return html("li", { class: line.class }, line.label, " ", figure);
    });
    show(legend, entries);
  }

  function choose(seconds) {
    chosenAgo = seconds === null ? null : Math.min(Math.max(seconds, 0), WINDOW_SECONDS);
    draw();
  }

  plot.addEventListener("pointermove", ({ clientX }) => {
    const fromRight = plot.getBoundingClientRect().right - MARGIN.right - clientX;
    choose((WINDOW_SECONDS * fromRight) / plotWidth());
  });
  plot.addEventListener("keydown", ({ key }) => {
    const move = { ArrowLeft: 1, ArrowRight: -1 }[key];
    if (move) choose((chosenAgo ?? 0) + move);
  });
  for (const type of ["pointerleave", "blur"]) plot.addEventListener(type, () => choose(null));
  pulse.addEventListener("change", draw, { signal });
  const element = html("div", { class: "chart" }, plot, legend);
  const observer = new ResizeObserver(() => requestAnimationFrame(draw));
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  return element;
}
