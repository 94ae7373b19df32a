// Building elements. A string only ever becomes a text node or the value of an attribute.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return show(element, children);
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace the children. They may be nested in arrays; false, null and undefined are left out. */
export function show(element, ...children) {
  const kept = children.flat(Infinity).filter((child) => child !== false && child != null);
  element.replaceChildren(...kept);
  return element;
}

export const note = (text) => html("p", { class: "muted note" }, text);
export const problem = (text) => html("p", { class: "problem", role: "alert" }, text);
export const labelled = (text, control) => html("label", {}, html("span", {}, text), control);

export function button(text, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, text);
}

/** Each option is its text, or [value, text]. */
export function options(choices) {
  return choices.map((choice) => {
    const [value, text] = Array.isArray(choice) ? choice : [choice, choice];
    return html("option", { value }, text);
  });
}

export function card(title, controls, ...content) {
  const header = html("header", {}, html("h2", {}, title), controls);
  return html("section", { class: "card", "aria-label": title }, header, content);
}

/** A heading that begins with # is that of a column of numbers. */
export function table(headings, rows) {
  const isNumeric = (heading) => typeof heading === "string" && heading.startsWith("#");
  const classes = headings.map((heading) => isNumeric(heading) && "number");
  const head = headings.map((heading, i) =>
    html("th", { scope: "col", class: classes[i] }, classes[i] ? heading.slice(1) : heading),
  );
  const body = rows.map((row) =>
    html("tr", {}, ...row.map((cell, i) => html("td", { class: classes[i] }, cell))),
  );
  const parts = [html("thead", {}, html("tr", {}, head)), html("tbody", {}, body)];
  return html("div", { class: "scroll" }, html("table", {}, parts));
}

export function progress(label, detail, done, total) {
  return html(
    "div",
    { class: "progress" },
    html("span", {}, label),
    html("span", { class: "muted" }, detail),
    html("progress", { "aria-label": label, max: total || 1, value: total > 0 && done }),
  );
}

/** Show what produce() gives, or why it failed. */
export async function showOutcome(element, produce) {
  try {
    show(element, await produce());
  } catch (error) {
    show(element, problem(error.message));
  }
}

/** Call step() now, and again `milliseconds` after each call has ended, while the tab is seen. */
export async function repeat(milliseconds, signal, step) {
  while (!signal.aborted) {
    if (!document.hidden) await step();
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}
