// The page of diagrams: it gathers a keyspace's tables, and the queries seen on them.
import { get, keyspaceNames, literal, select } from "./api.js";
import { diagram, diagramKey } from "./diagram.js";
import { html, labelled, note, options, show, showOutcome } from "./dom.js";

const KIND_ORDER = ["partition_key", "clustering", "static", "regular"];

function compareColumns(a, b) {
  return KIND_ORDER.indexOf(a.kind) - KIND_ORDER.indexOf(b.kind) || a.position - b.position;
}

/** Each view follows its base. */
async function readTables(keyspace, queries) {
  const where = `WHERE keyspace_name = ${literal(keyspace)}`;
  const [tables, views, columns, indexes] = await Promise.all([
    select(`SELECT table_name, comment FROM system_schema.tables ${where}`),
    select(`SELECT view_name, base_table_name, comment FROM system_schema.views ${where}`),
    select(`SELECT * FROM system_schema.columns ${where}`),
    select(`SELECT table_name, options['target'] AS target FROM system_schema.indexes ${where}`),
  ]);
  const columnsOf = Map.groupBy(columns, (column) => column.table_name);
  const indexesOf = Map.groupBy(indexes, (index) => index.table_name);
  const viewsOf = Map.groupBy(views, (view) => view.base_table_name);
  const queriesOf = Map.groupBy(queries, (query) => query.table);
  const describe = (name, comment, base) => ({
    keyspace,
    name,
    comment,
    base,
    columns: (columnsOf.get(name) ?? []).sort(compareColumns),
    indexTargets: (indexesOf.get(name) ?? []).map((index) => index.target),
    queries: queriesOf.get(name) ?? [],
  });
  return tables.flatMap(({ table_name: name, comment }) => [
    describe(name, comment, null),
    ...(viewsOf.get(name) ?? []).map((view) => describe(view.view_name, view.comment, name)),
  ]);
}

async function present(choice, asked) {
  const names = await keyspaceNames();
  if (names.length === 0) return note("There are no keyspaces yet.");
  show(choice, options(names));
  choice.value = names.includes(asked) ? asked : names[0];
  const seen = await get("admin/querystats", { keyspace: choice.value }).catch((error) => ({
    error,
  }));
  const tables = await readTables(choice.value, seen.queries ?? []);
  return [
    seen.error && html("p", { class: "warning" }, `Queries are not shown: ${seen.error.message}`),
    tables.length > 0 ? diagram(tables) : note("This keyspace has no tables."),
  ];
}

export function schemaPage({ argument }) {
  const body = html("div", { class: "stack" });
  const onchange = () => {
    history.replaceState(null, "", `#schema/${choice.value}`);
    showOutcome(body, () => present(choice, choice.value));
  };
  const choice = html("select", { onchange });
  showOutcome(body, () => present(choice, argument));
  return [html("div", { class: "toolbar" }, labelled("Keyspace", choice), diagramKey()), body];
}
