// This node's tables, and their hottest, largest and most deleted partitions.
import { get, isSystem } from "./api.js";
import {
  button,
  card,
  html,
  labelled,
  note,
  options,
  progress,
  repeat,
  show,
  showOutcome,
  table,
} from "./dom.js";
import { bytes, count } from "./format.js";

const WATCH_SECONDS = 2;
const SCAN_SECONDS = 60;

function ranking(title, found, headings, figures) {
  const rows = found.map((partition) => [
    html("code", { class: "value" }, partition.key),
    `${partition.keyspace}.${partition.table}`,
    ...figures(partition),
  ]);
  const list = rows.length > 0 ? table(["Partition", "Table", ...headings], rows) : note("None.");
  return html("section", { "aria-label": title }, html("h3", {}, title), list);
}

function hottest(answer) {
  const figures = ({ count: times, error }) => [count(times) + (error ? ` ± ${count(error)}` : "")];
  return [
    ranking("Most read", answer.READS, ["#Reads"], figures),
    ranking("Most written", answer.WRITES, ["#Writes"], figures),
  ];
}

function largest(answer) {
  const headings = ["#Size", "#Rows", "#Tombstones"];
  const figures = (found) => [bytes(found.bytes), count(found.rows), count(found.tombstones)];
  return [
    ranking("Largest", answer.largest, headings, figures),
    ranking("Most deleted", answer.most_deleted, headings, figures),
    !answer.complete &&
      html("p", { class: "warning" }, "Time ran out. `manto largepartitions` reads everything."),
  ];
}

/** A card whose button runs a verb that takes a while. */
function verbCard({ title, action, hint, verb, method, parameters, present }) {
  const body = html("div", { class: "columns" }, note(hint));
  const start = button(action, async () => {
    if (start.ariaDisabled) return;
    start.ariaDisabled = "true";
    const job = Math.random().toString(36);
    const running = new AbortController();
    const answer = get(`admin/${verb}`, { ...parameters(), job }, method).finally(() =>
      running.abort(),
    );
    repeat(300, running.signal, async () => {
      const { step = "", done = 0, total = 0 } = await get("progress", { job }).catch(() => ({}));
      if (!running.signal.aborted) show(body, progress("Under way", step, done, total));
    });
    await showOutcome(body, async () => present(await answer));
    start.ariaDisabled = null;
  });
  return card(title, start, body);
}

async function listTables(choice) {
  const tables = (await get("admin/tablestats")).tables.filter((t) => !isSystem(t.keyspace));
  const size = (stats) => stats.file_bytes + stats.memtable_bytes;
  const nameOf = (stats) => `${stats.keyspace}.${stats.name}`;
  choice.append(...options(tables.map(nameOf).sort()));
  if (tables.length === 0) return note("There are no tables yet.");
  tables.sort((a, b) => size(b) - size(a));
  const rows = tables.map((stats) => [
    nameOf(stats),
    bytes(size(stats)),
    count(stats.partitions),
    stats.file_count > 0 ? bytes(stats.partition_bytes.max) : "–",
    count(stats.reads),
    count(stats.writes),
    count(stats.tombstones_per_read.max),
  ]);
  const figures = [
    "Size",
    "Partitions",
    "Largest on disk",
    "Reads",
    "Writes",
    "Tombstones in a read",
  ];
  return table(["Table", ...figures.map((heading) => `#${heading}`)], rows);
}

export function partitionsPage() {
  const choice = html("select", {}, options([["", "all tables"]]));
  const tables = html("div");
  showOutcome(tables, () => listTables(choice));
  return [
    html("div", { class: "toolbar" }, labelled("This node's partitions of", choice)),
    verbCard({
      title: "Hottest",
      action: "Watch",
      hint: `Counts the reads and writes of each partition for ${WATCH_SECONDS} seconds.`,
      verb: "toppartitions",
      parameters: () => ({ keyspace: choice.value, milliseconds: 1000 * WATCH_SECONDS }),
      present: hottest,
    }),
    verbCard({
      title: "Largest and most deleted",
      action: "Scan",
      hint: `Reads this node's data in the background, for up to ${SCAN_SECONDS} seconds.`,
      verb: "largepartitions",
      method: "POST",
      parameters: () => ({ keyspace: choice.value, seconds: SCAN_SECONDS }),
      present: largest,
    }),
    card("Tables", null, tables),
  ];
}
