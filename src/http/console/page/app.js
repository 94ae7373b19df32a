// Starting up: the theme, the login, and which page is shown.
import { select, session, useLogin } from "./api.js";
import { html, labelled, problem, repeat, show } from "./dom.js";
import { editorPage } from "./editor.js";
import { overviewPage } from "./overview.js";
import { partitionsPage } from "./partitions.js";
import { takePulse } from "./pulse.js";
import { schemaPage } from "./schema.js";

// Each takes the node, what follows its name in the address, and a signal that it was left.
const PAGES = new Map([
  ["overview", overviewPage],
  ["partitions", partitionsPage],
  ["query", editorPage],
  ["schema", schemaPage],
]);

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const banner = document.getElementById("banner");
const logOut = document.getElementById("log-out");
let node = null;
let visit = new AbortController();

function announce(text) {
  banner.hidden = !text;
  if (banner.textContent !== text) show(banner, text);
}

function setUpTheme() {
  const toggle = document.getElementById("theme");
  const apply = (theme) => {
    document.documentElement.dataset.theme = theme;
    show(toggle, theme === "dark" ? "Light" : "Dark");
  };
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  apply(localStorage.getItem("theme") ?? (prefersDark ? "dark" : "light"));
  toggle.addEventListener("click", () => {
    apply(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
    localStorage.setItem("theme", document.documentElement.dataset.theme);
  });
}

function showPage() {
  visit.abort();
  visit = new AbortController();
  const [asked, argument] = location.hash.slice(1).split("/");
  const name = PAGES.has(asked) ? asked : "overview";
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  const title = nav.querySelector("[aria-current]").textContent;
  document.title = `${title} · ${node.cluster_name} · Manto`;
  const heading = html("h1", { class: "unseen" }, title);
  show(main, heading, PAGES.get(name)({ node, argument, signal: visit.signal }));
}

async function enter() {
  [node] = await select("SELECT cluster_name, partitioner, host_id, rpc_address FROM system.local");
  announce("");
  show(document.getElementById("node"), `${node.cluster_name} · ${node.rpc_address}`);
  nav.hidden = false;
  showPage();
  addEventListener("hashchange", () => {
    showPage();
    if (!main.contains(document.activeElement)) main.focus({ preventScroll: true });
  });
  // Nothing of one role's is left in the page for the next.
  session.addEventListener("loginneeded", () => location.reload());
  repeat(1000, new AbortController().signal, () =>
    takePulse().then(
      () => announce(""),
      (error) => announce(error.status === 403 ? "" : error.message),
    ),
  );
}

function showLogin() {
  const name = html("input", { required: true, autocomplete: "username", autocapitalize: "off" });
  const password = html("input", {
    required: true,
    type: "password",
    autocomplete: "current-password",
  });
  const outcome = html("div");
  const onsubmit = async (event) => {
    event.preventDefault();
    useLogin(name.value, password.value);
    try {
      await enter();
      logOut.hidden = false;
    } catch (error) {
      show(outcome, problem(error.message));
      password.select();
    }
  };
  const form = html(
    "form",
    { class: "card login", onsubmit },
    html("h1", {}, "Log in"),
    labelled("Role", name),
    labelled("Password", password),
    outcome,
    html("button", { class: "primary" }, "Log in"),
  );
  announce("");
  show(main, form);
  name.focus();
}

async function start() {
  try {
    await enter();
  } catch (error) {
    if (error.status === 401) return showLogin();
    announce(error.message);
    setTimeout(start, 1000);
  }
}

setUpTheme();
logOut.addEventListener("click", () => location.reload());
start();
