// The one selected line, with the loop or task that it belongs to. Every view marks it, and can change it.

import { fileOf, page, percent, where } from "#data";
import { badge, html, prose } from "#dom";

/** @type {{ at?: Line, place?: Place }} */
export const selected = {};
export const changes = new EventTarget();

/**
 * The place that starts at a line, or else the innermost one around it.
 * @param {Located} at
 */
function placeAt(at) {
  const [file, line] = [fileOf(at), at.line ?? 0];
  const around = page.places.filter((it) => it.file === file && it.line <= line && line <= it.last_line);
  const agrees = (/** @type {Place} */ it) =>
    Number(!!at.verdict && (it.verdict === "serial") === (at.verdict === "serial"));
  return around.sort((a, b) => b.line - a.line || agrees(b) - agrees(a) || b.share - a.share)[0];
}

/** @param {Located} at */
function keyOf(at) {
  const file = fileOf(at);
  if (!file || !at.line) return undefined;
  const place = placeAt(at);
  return place ? String(page.places.indexOf(place)) : `${at.line}:${file}`;
}

const selectedKey = () => keyOf(selected.place ?? selected.at ?? {});

/** @type {(at: Located, place?: Place) => void} */
export function select(at, place) {
  const file = fileOf(at);
  selected.at = file && at.line ? { file, line: at.line } : undefined;
  selected.place = selected.at && (place ?? placeAt(at));
  markSelected();
  changes.dispatchEvent(new Event("change"));
}

/** @type {(at: Located) => Located} */
export const shared = (at) => ({ ...at, verdict: "parallel" });

export function markSelected() {
  const key = selectedKey();
  for (const element of document.querySelectorAll("[data-place]")) {
    element.setAttribute("aria-pressed", String(element.getAttribute("data-place") === key));
  }
}

/**
 * The attributes that make any element select a line, by mouse and by keyboard.
 * @type {(at: Located, place?: Place) => import("#dom").Attributes}
 */
export function selects(at, place) {
  const key = keyOf(at);
  if (!key) return {};
  const keydown = (/** @type {Event} */ event) => {
    if (!(event instanceof KeyboardEvent) || ![" ", "Enter"].includes(event.key)) return;
    event.preventDefault();
    select(at, place);
  };
  const isPressed = key === selectedKey();
  const click = () => select(at, place);
  return {
    role: "button",
    tabindex: 0,
    "data-place": key,
    "aria-pressed": String(isPressed),
    click,
    keydown,
  };
}

/** @type {(at: Located, text?: string) => HTMLElement} */
export const link = (at, text = where(at)) => html("span", { class: "link", ...selects(at) }, text);

/** @param {{ reason: string | null, suggestion: string | null }} place */
export const explanation = ({ reason, suggestion }) => [
  reason && html("p", {}, ...prose(reason)),
  suggestion && html("p", { class: "try" }, html("strong", {}, "Try: "), ...prose(suggestion)),
];

/**
 * The panel that says what is selected.
 * @param {(view: string) => void} open
 */
export function inspector(open) {
  const panel = html("aside", { "aria-label": "Selection", "aria-live": "polite", hidden: true });
  const button = (/** @type {string} */ text, /** @type {() => void} */ click) =>
    html("button", { click }, text);
  changes.addEventListener("change", () => {
    const { at, place } = selected;
    panel.hidden = !at;
    if (!at) return;
    const lanes = place?.lanes ? `, ${place.lanes} vector lanes` : "";
    const facts =
      place &&
      `${place.is_loop ? "loop" : "tasks"} in ${place.function}, ${percent(place.share)} of the run${lanes}`;
    const ends = place?.ends.map((end) =>
      button(`Dependence at ${where(end)}`, () => {
        select(end, place);
        open("Source");
      }),
    );
    const actions = [
      ...(ends ?? []),
      ...["Source", "ASIF"].map((view) =>
        button(`Show ${view === "ASIF" ? view : "source"}`, () => open(view)),
      ),
      button("Close", () => select({})),
    ];
    const heading = [
      html("strong", {}, where(place ?? at)),
      place && badge(place.verdict),
      html("span", { class: "muted" }, facts),
    ];
    const observed = place?.observed.map((line) => html("p", { class: "muted" }, ...prose(line))) ?? [];
    panel.replaceChildren(
      html("div", { class: "toolbar" }, ...heading, html("span", { class: "actions" }, ...actions)),
      html("div", {}, ...(place ? explanation(place) : []), ...observed),
    );
  });
  return panel;
}
