// What the node does in the background: repair, compaction and streaming.
import { get } from "./api.js";
import { card, html, note, progress, repeat, showOutcome } from "./dom.js";
import { age, bytes, count, counted } from "./format.js";
import { pulse } from "./pulse.js";

const LISTED = 4;

const nameOf = (item) => `${item.keyspace}.${item.table}`;

function arrears(table) {
  const last = table.age_seconds === null ? "never" : `${age(table.age_seconds)} ago`;
  const cause = table.purging_held_by ? `; ${table.purging_held_by}: ${table.reason}` : "";
  return html("li", {}, nameOf(table), html("span", { class: "muted" }, ` ${last}${cause}`));
}

async function repair() {
  const [status, { jobs }] = await Promise.all([get("admin/status"), get("jobs")]);
  const tables = status.repair ?? [];
  if (tables.length === 0) return note("There are no tables to repair.");
  const behind = tables.filter((table) => !table.up_to_date);
  behind.sort((a, b) => (b.age_seconds ?? 2 ** 53) - (a.age_seconds ?? 2 ** 53));
  const current = tables.length - behind.length;
  const repairs = jobs.filter((job) => job.verb === "repair");
  const totals = pulse.latest?.counters;
  return [
    progress("Tables up to date", `${current} of ${tables.length}`, current, tables.length),
    repairs.map(({ step, done, total, unit }) =>
      progress(`Repairing ${step}`, `${done} of ${total} ${unit}`, done, total),
    ),
    html("ul", { class: "plain" }, behind.slice(0, LISTED).map(arrears)),
    totals &&
      note(
        `${bytes(totals.repair_compared_bytes)} compared, ` +
          `${counted(totals.repair_differing_rows, "row")} mended`,
      ),
  ];
}

async function compaction() {
  const { running, pending, completed, compacted_bytes } = await get("admin/compactionstats");
  const bars = running.map((job) => {
    const detail = `${bytes(job.done_bytes)} of ${bytes(job.total_bytes)}`;
    return progress(nameOf(job), detail, job.done_bytes, job.total_bytes);
  });
  return [
    bars.length > 0 ? bars : html("p", {}, "None is under way."),
    note(`${count(pending)} due, ${count(completed)} done, ${bytes(compacted_bytes)} merged`),
  ];
}

async function streaming() {
  const { change, parts, parts_done, obstacle, ...copied } = await get("admin/netstats");
  const hints = pulse.latest?.counters.hint_bytes;
  const detail = change && `${parts_done} of ${parts} parts, ${bytes(copied.bytes)}`;
  return [
    change
      ? progress(`For ${change}`, detail, parts_done, parts)
      : html("p", {}, "No data is moving."),
    obstacle && html("p", { class: "warning" }, `Held up: ${obstacle}`),
    note(hints ? `${bytes(hints)} of hints wait for their nodes` : "No hints are waiting"),
  ];
}

export function workCards(signal) {
  const kinds = { Repair: repair, Compaction: compaction, Streaming: streaming };
  return Object.entries(kinds).map(([title, produce]) => {
    const body = html("div", { class: "stack" });
    repeat(2000, signal, () => showOutcome(body, produce));
    return card(title, null, body);
  });
}
