// The frame of the page: its tabs, and the keys that work everywhere. A view is built when it is first opened.

import { asifView } from "#asif";
import { page } from "#data";
import { html } from "#dom";
import { graphsView } from "#graphs";
import { phasesView } from "#phases";
import { prunesView } from "#prunes";
import { changes, inspector, select } from "#selection";
import { sourceView } from "#source";
import { summaryView } from "#summary";
import { traceView } from "#trace";

const MAKERS = {
  Summary: summaryView,
  Source: sourceView,
  ASIF: asifView,
  Prunes: prunesView,
  Graphs: graphsView,
  Phases: phasesView,
  Trace: traceView,
};

const tabs = Object.entries(MAKERS).map(([name, make]) => ({
  name,
  make,
  button: html(
    "button",
    { role: "tab", id: `tab-${name}`, "aria-controls": name, click: () => open(name) },
    name,
  ),
  panel: html("div", { role: "tabpanel", id: name, "aria-labelledby": `tab-${name}` }),
  /** @type {View | undefined} */
  view: undefined,
}));
let current = tabs[0];

/** @param {string} name */
function open(name) {
  current = tabs.find((tab) => tab.name === name) ?? current;
  for (const tab of tabs) {
    tab.panel.hidden = tab !== current;
    tab.button.tabIndex = tab === current ? 0 : -1;
    tab.button.ariaSelected = String(tab === current);
  }
  current.view ??= current.make();
  if (!current.panel.firstChild) current.panel.append(current.view.element);
  current.view.show?.();
}

/** @param {Event} event */
function moveAmongTabs(event) {
  if (!(event instanceof KeyboardEvent)) return;
  const at = tabs.indexOf(current);
  const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
  if (next === undefined) return;
  open(tabs[(next + tabs.length) % tabs.length].name);
  current.button.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") select({});
  if (event.key !== "/" || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  open("Source");
  document.getElementById("search")?.focus();
});
changes.addEventListener("change", () => current.view?.show?.());

document.title = `${page.title} · Asterix report`;
document.body.append(
  html(
    "header",
    {},
    html("h1", {}, page.title, html("span", { class: "muted" }, " Asterix report")),
    html(
      "nav",
      { role: "tablist", "aria-label": "Views", keydown: moveAmongTabs },
      ...tabs.map((tab) => tab.button),
    ),
  ),
  html("main", {}, ...tabs.map((tab) => tab.panel)),
  inspector(open),
);
open(current.name);
