// A Chebotko diagram: each table with its keys, and arrows to it from the queries that it serves.
import { button, html } from "./dom.js";
import { edit } from "./editor.js";
import { count, duration } from "./format.js";

const QUERIES_SHOWN = 8;
const MARKS = {
  K: "partition key",
  "C↑": "clustering, ascending",
  "C↓": "clustering, descending",
  S: "static",
  IDX: "indexed",
  "++": "counter",
};

const mark = (text) => html("abbr", { class: "mark", title: MARKS[text] }, text);

export function diagramKey() {
  const items = Object.entries(MARKS).map(([text, meaning]) => html("li", {}, mark(text), meaning));
  return html("ul", { class: "key muted end" }, items);
}

/** An index's target is a column's name, perhaps quoted, and perhaps within a word such as keys(). */
function targetColumn(target) {
  const name = target.match(/^\w+\((.*)\)$/s)?.[1] ?? target;
  return name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name;
}

function marksOf(column, table) {
  const clustering = column.clustering_order === "desc" ? "C↓" : "C↑";
  return [
    { partition_key: "K", clustering, static: "S" }[column.kind],
    table.indexTargets.map(targetColumn).includes(column.column_name) && "IDX",
    column.type === "counter" && "++",
  ].filter(Boolean);
}

function bracketed({ column_name: name, type }) {
  const brackets = { list: "[]", set: "{}", map: "<>" }[type.match(/^(?:frozen<)?(\w+)</)?.[1]];
  return brackets ? brackets[0] + name + brackets[1] : name;
}

function tableBox(table) {
  const rows = table.columns.map((column) =>
    html(
      "tr",
      { class: column.kind },
      html("th", { scope: "row" }, bracketed(column)),
      html("td", { class: "muted" }, column.type),
      html("td", {}, marksOf(column, table).map(mark)),
    ),
  );
  return html(
    "div",
    { class: "entity" },
    html("h2", {}, table.name, table.base && html("small", {}, `view of ${table.base}`)),
    table.comment !== "" && html("p", { class: "muted" }, table.comment),
    html("table", {}, html("tbody", {}, rows)),
  );
}

function queryBox(query, label) {
  const mean = "mean_nanoseconds" in query ? ` · ${duration(query.mean_nanoseconds)}` : "";
  const text = html("code", {}, query.statement);
  // A command of the Data API is one word, which the editor could not run.
  const isCql = query.statement.includes(" ");
  const open = () => edit(query.statement, query.keyspace);
  return html(
    "li",
    { class: query.kind },
    html("b", {}, label),
    isCql ? button(text, open, { title: "Open in the editor" }) : text,
    html(
      "span",
      { class: "muted" },
      `${query.kind === "scan" ? "scan · " : ""}${count(query.count)}×${mean}`,
    ),
  );
}

/** Reads are numbered Q1, Q2 and so on through the keyspace, and writes W1, W2. */
export function diagram(tables) {
  const numbers = { Q: 0, W: 0 };
  const labelled = (query) => {
    const letter = query.kind === "write" ? "W" : "Q";
    return queryBox(query, letter + ++numbers[letter]);
  };
  const rows = tables.map((table) => {
    const isWrite = (query) => query.kind === "write";
    const boxes = table.queries.toSorted((a, b) => isWrite(a) - isWrite(b)).map(labelled);
    const list = html("ul", { class: "queries" }, boxes.slice(0, QUERIES_SHOWN));
    const hidden = boxes.slice(QUERIES_SHOWN);
    const showAll = () => {
      more.replaceWith(...hidden);
      hidden[0].querySelector("button")?.focus();
    };
    const more = html("li", { class: "more" }, button(`${hidden.length} more`, showAll));
    if (hidden.length > 0) list.append(more);
    const unused = html("p", { class: "muted unused" }, "No query seen by this node");
    return html(
      "section",
      { class: table.base ? "pattern view" : "pattern", "aria-label": table.name },
      boxes.length > 0 ? [list, html("span", { class: "arrow" })] : unused,
      tableBox(table),
    );
  });
  return html("div", { class: "card diagram" }, rows);
}
