// What one statement gave: its rows, a page at a time, and its trace.
import { run, select } from "./api.js";
import { button, html, note, problem, show, showOutcome, table } from "./dom.js";
import { count, counted, duration } from "./format.js";

function rowsTable({ columns, rows }) {
  const headings = columns.map(({ name, type }) => [name, html("small", {}, type)]);
  const cell = (value) =>
    value === null
      ? html("i", { class: "muted" }, "null")
      : html("code", { class: "value" }, value);
  return table(
    headings,
    rows.map((row) => row.map(cell)),
  );
}

async function traceTable(id) {
  const steps = await select(
    "SELECT activity, source, source_elapsed, thread FROM system_traces.events " +
      `WHERE session_id = ${id}`,
  );
  const times = steps.map((step) => Number(step.source_elapsed));
  const whole = Math.max(1, ...times);
  const rows = steps.map((step, i) => {
    const from = times[i - 1] ?? 0;
    const bar = html("span", { class: "span" });
    bar.style.marginLeft = `${(100 * from) / whole}%`;
    bar.style.width = `${(100 * (times[i] - from)) / whole}%`;
    return [
      html("span", { class: "value" }, step.activity),
      `${step.source}, ${step.thread}`,
      duration(1000 * times[i]),
      html("span", { class: "timeline" }, bar),
    ];
  });
  return [html("h3", {}, "Trace"), table(["Step", "Where", "#Elapsed", "Timeline"], rows)];
}

function pageBody(answer) {
  const trace = html("section", { class: "trace", "aria-label": "Trace" });
  if (answer.trace_id) showOutcome(trace, () => traceTable(answer.trace_id));
  return [
    answer.failure && problem(answer.failure),
    answer.warnings.map((warning) => html("p", { class: "warning" }, warning)),
    answer.rows && (answer.rows.length > 0 ? rowsTable(answer) : note("No rows.")),
    answer.trace_id && trace,
  ];
}

function summary(answer, pages) {
  const time = duration(answer.nanoseconds);
  if (!answer.rows) return `${answer.failure ? "Failed" : "Done"} in ${time}`;
  const { rowsBefore } = pages.at(-1);
  if (pages.length === 1 && !answer.paging_state) {
    return `${counted(answer.rows.length, "row")} in ${time}`;
  }
  if (answer.rows.length === 0) return `No more rows, in ${time}`;
  return `Rows ${count(rowsBefore + 1)} to ${count(rowsBefore + answer.rows.length)} in ${time}`;
}

export function resultCard(request, firstAnswer) {
  // Where each page so far begins; the last is the one shown.
  let pages = [{ state: null, rowsBefore: 0 }];
  let answer = firstAnswer;
  const body = html("div", { class: "stack" });
  const status = html("span", { class: "muted end", role: "status" });
  const previous = button("Previous", () => pages.length > 1 && turnTo(pages.slice(0, -1)));
  const next = button("Next", () => {
    if (!answer.paging_state) return;
    const rowsBefore = pages.at(-1).rowsBefore + answer.rows.length;
    turnTo([...pages, { state: answer.paging_state, rowsBefore }]);
  });

  function present() {
    previous.ariaDisabled = pages.length === 1 ? "true" : null;
    next.ariaDisabled = answer.paging_state ? null : "true";
    show(status, summary(answer, pages));
    return pageBody(answer);
  }

  function turnTo(wanted) {
    showOutcome(body, async () => {
      answer = await run({ ...request, paging_state: wanted.at(-1).state });
      pages = wanted;
      return present();
    });
  }

  const statement = html("code", { class: "statement" }, request.cql);
  const header = html("header", {}, statement, status, answer.paging_state && [previous, next]);
  return html(
    "section",
    { class: "card result", "aria-label": "Result" },
    header,
    show(body, present()),
  );
}
