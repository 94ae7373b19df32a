// The query editor. It keeps its text and results while other pages are shown.
import { keyspaceNames, run } from "./api.js";
import { card, html, labelled, options, problem, show } from "./dom.js";
import { resultCard } from "./result.js";

const LEVELS =
  "LOCAL_ONE ONE TWO THREE LOCAL_QUORUM QUORUM EACH_QUORUM ALL ANY LOCAL_SERIAL SERIAL";

const text = html("textarea", {
  "aria-label": "CQL",
  placeholder: "SELECT * FROM system.local;",
  rows: 6,
  spellcheck: "false",
  autocapitalize: "off",
});
const keyspace = html("select");
const consistency = html("select", {}, options(LEVELS.split(" ")));
const tracing = html("input", { type: "checkbox" });
const runButton = html("button", { class: "primary" }, "Run");
const results = html("div", { class: "stack wide" });
let knownKeyspaces = [];

function chooseKeyspace(name) {
  const names = new Set([...knownKeyspaces, name].filter(Boolean));
  show(keyspace, options([["", "none"], ...names]));
  keyspace.value = name;
}

async function refreshKeyspaces() {
  knownKeyspaces = await keyspaceNames().catch(() => knownKeyspaces);
  chooseKeyspace(keyspace.value);
}

/** Statements run in turn, until one fails. */
async function runScript(script) {
  for (let cql = script; cql; ) {
    const request = {
      cql,
      keyspace: keyspace.value,
      consistency: consistency.value,
      trace: tracing.checked,
    };
    const answer = await run(request);
    results.append(resultCard({ ...request, cql: answer.statement }, answer));
    if (answer.keyspace) chooseKeyspace(answer.keyspace);
    if (answer.schema_change) await refreshKeyspaces();
    cql = answer.failure ? "" : answer.rest;
  }
}

async function onsubmit(event) {
  event.preventDefault();
  if (runButton.ariaDisabled) return;
  runButton.ariaDisabled = "true";
  show(results);
  const script = text.value.slice(text.selectionStart, text.selectionEnd) || text.value;
  await runScript(script).catch((error) => results.append(problem(error.message)));
  runButton.ariaDisabled = null;
}

const form = html(
  "form",
  { class: "stack", onsubmit },
  text,
  html(
    "div",
    { class: "toolbar" },
    runButton,
    labelled("Keyspace", keyspace),
    labelled("Consistency", consistency),
    html("label", {}, tracing, html("span", {}, "Trace")),
    html("span", { class: "muted end" }, "Ctrl+Enter runs the selection, or everything"),
  ),
);

text.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

/** Add a statement to the editor, selected, and go there. */
export function edit(statement, inKeyspace) {
  const before = text.value.trim() ? `${text.value.trimEnd()}\n\n` : "";
  text.value = `${before}${statement};`;
  text.setSelectionRange(before.length, text.value.length);
  chooseKeyspace(inKeyspace);
  location.hash = "query";
}

export function editorPage() {
  chooseKeyspace(keyspace.value);
  refreshKeyspaces();
  queueMicrotask(() => text.focus());
  return [card("Query", null, form), results];
}
