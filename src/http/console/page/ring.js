// The ring of each data centre: an arc for each token, in the colour of its node.
import { get, keyspaceNames } from "./api.js";
import { card, html, labelled, options, repeat, show, showOutcome, svg, table } from "./dom.js";
import { bytes, count, percent } from "./format.js";

const RADIUS = 62;
const COLOURS = 8;

/** How far round the ring a token is, from 0 to 1. */
function placeOf(partitioner, token, index, tokenCount) {
  if (partitioner.endsWith("Murmur3Partitioner")) return Number(token) / 2 ** 64 + 0.5;
  if (partitioner.endsWith("RandomPartitioner")) return Number(token) / 2 ** 127;
  return (index + 1) / tokenCount;
}

const colourOf = (node, index) => (node.up ? `colour-${index % COLOURS}` : "colour-down");

/** A circle whose one dash runs between two places. */
function arc(from, to, attributes, title) {
  const length = Math.max(to - from - 0.003, (to - from) / 2);
  const dash = { "stroke-dasharray": `${length} ${1 - length}`, "stroke-dashoffset": -from };
  const shape = { r: RADIUS, pathLength: 1, transform: "rotate(-90)" };
  return svg("circle", { ...shape, ...dash, ...attributes }, svg("title", {}, title));
}

function drawing(name, nodes, allTokens) {
  const indexes = new Map(nodes.map((node, index) => [node.host_id, index]));
  const tokens = allTokens.filter((token) => indexes.has(token.host_id));
  const arcs = tokens.map((token, i) => {
    const index = indexes.get(token.host_id);
    const from = i > 0 ? tokens[i - 1].place : tokens.at(-1).place - 1;
    const title = `${nodes[index].address}, up to token ${token.token}`;
    return arc(from, token.place, { class: colourOf(nodes[index], index) }, title);
  });
  const up = nodes.filter((node) => node.up).length;
  return svg(
    "svg",
    { viewBox: "-75 -75 150 150", role: "img", "aria-label": `The ring of ${name}` },
    arcs,
    svg("text", { class: "figure", y: 4 }, `${up}/${nodes.length}`),
    svg("text", { y: 22 }, "nodes up"),
  );
}

function health(node) {
  const tone = !node.up ? "bad" : node.state === "normal" ? "good" : "busy";
  const state = node.state === "normal" ? "" : `, ${node.state}`;
  return html("span", { class: `pill ${tone}` }, (node.up ? "Up" : "Down") + state);
}

function datacentre(name, nodes, tokens, self) {
  const rows = nodes.map((node, index) => [
    html(
      "span",
      { class: `swatch ${colourOf(node, index)}`, title: node.host_id },
      node.address,
      node.host_id === self.host_id && html("span", { class: "muted" }, " (this node)"),
    ),
    health(node),
    node.rack,
    bytes(node.load_bytes),
    count(node.token_count),
    node.owns === null ? "?" : percent(node.owns),
  ]);
  return html(
    "div",
    { class: "datacentre" },
    drawing(name, nodes, tokens),
    html(
      "div",
      {},
      html("h3", {}, name),
      table(["Node", "Health", "Rack", "#Load", "#Tokens", "#Owns"], rows),
    ),
  );
}

async function datacentres(self, keyspace) {
  const { nodes, tokens } = await get("admin/ring", { keyspace });
  tokens.forEach((token, index) => {
    token.place = placeOf(self.partitioner, token.token, index, tokens.length);
  });
  nodes.sort((a, b) => a.address.localeCompare(b.address, "en", { numeric: true }));
  const names = [...new Set(nodes.map((node) => node.datacenter))].sort();
  return names.map((name) => {
    const own = nodes.filter((node) => node.datacenter === name);
    return datacentre(name, own, tokens, self);
  });
}

export function ringCard(self, signal) {
  const body = html("div", { class: "datacentres" });
  const refresh = () => showOutcome(body, () => datacentres(self, keyspace.value));
  const whole = options([["", "the ring"]]);
  const keyspace = html("select", { onchange: refresh }, whole);
  keyspaceNames().then(
    (names) => show(keyspace, whole, options(names)),
    () => keyspace.setAttribute("disabled", ""),
  );
  repeat(2000, signal, refresh);
  return card("Ring", labelled("Ownership of", keyspace), body);
}
