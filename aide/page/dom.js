// Builds elements. Strings only ever become text nodes and attribute values.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/** @type {<T extends Element>(element: T, attributes: Attributes, children: Child[]) => T} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * An attribute that is a function listens to the event of its name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @type {(tag: keyof SVGElementTagNameMap, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const card = (title, ...children) =>
  html("section", { class: "card" }, html("h2", {}, title), ...children);

/** @type {(title: string, body: HTMLElement) => HTMLElement} */
export const pane = (title, body) => html("div", { class: "fills" }, html("h2", {}, title), body);

/** @param {string} text */
export const note = (text) => html("p", { class: "muted" }, ...prose(text));

/**
 * Words of the compiler, with code between backquotes.
 * @param {string} text
 */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));

/** @param {Verdict} verdict */
export const badge = (verdict) => html("span", { class: `badge ${verdict}` }, verdict);

/** @param {number} share */
export const bar = (share) =>
  html("span", { class: "bar" }, html("span", { style: `width: ${100 * share}%` }));

/**
 * A heading that starts with a space is over numbers.
 * @type {(headings: string[], rows: Child[][]) => HTMLElement}
 */
export function table(headings, rows) {
  const kind = (/** @type {number} */ column) => ({ class: headings[column].startsWith(" ") && "number" });
  const head = html(
    "tr",
    {},
    ...headings.map((text, at) => html("th", { scope: "col", ...kind(at) }, text.trim())),
  );
  const body = rows.map((cells) => html("tr", {}, ...cells.map((cell, at) => html("td", kind(at), cell))));
  return html(
    "div",
    { class: "scrolls" },
    html("table", {}, html("thead", {}, head), html("tbody", {}, ...body)),
  );
}

/** @type {(label: string, change: () => void) => [HTMLLabelElement, HTMLSelectElement]} */
export function menu(label, change) {
  const select = html("select", { change, "aria-label": label });
  return [html("label", {}, label, select), select];
}
