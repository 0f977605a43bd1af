// A long text of which only the rows in sight exist.

import { html } from "#dom";

const ROW_PIXELS = 20;
const SPARE_ROWS = 30;

export class Listing {
  /** @type {(row: number) => HTMLElement} */
  #draw = () => html("div");
  #count = 0;
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  #sheet = html("div", { class: "sheet" });

  /** @param {string} label */
  constructor(label) {
    const scroll = () => this.#update();
    this.element = html(
      "div",
      { class: "listing", tabindex: 0, role: "region", "aria-label": label, scroll },
      this.#sheet,
    );
    new ResizeObserver(scroll).observe(this.element);
  }

  /** @type {(count: number, draw: (row: number) => HTMLElement) => void} */
  set(count, draw) {
    const hadFocus = this.element.contains(document.activeElement);
    [this.#count, this.#draw] = [count, draw];
    this.#rows.clear();
    this.#sheet.replaceChildren();
    this.#sheet.style.height = `${count * ROW_PIXELS}px`;
    this.#update();
    if (hadFocus) this.element.focus();
  }

  /** @type {(lines: string[], pattern: RegExp) => void} */
  setLines(lines, pattern) {
    this.set(lines.length, (row) =>
      html("div", {}, html("span", { class: "text" }, ...highlight(lines[row], pattern))),
    );
    this.element.scrollTop = 0;
  }

  /**
   * Scrolls, unless the row is well in sight.
   * @param {number} row
   */
  reveal(row) {
    const [top, height] = [row * ROW_PIXELS - this.element.scrollTop, this.element.clientHeight];
    if (top < 0 || top > height * 0.8) this.element.scrollTop = row * ROW_PIXELS - height / 4;
    this.#update();
  }

  /** Rows that stay are kept, since one may have the focus. */
  #update() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const end = Math.min(
      this.#count,
      first + Math.ceil(this.element.clientHeight / ROW_PIXELS) + 2 * SPARE_ROWS,
    );
    for (const [row, element] of this.#rows) {
      if (row >= first && row < end) continue;
      element.remove();
      this.#rows.delete(row);
    }
    for (let row = end - 1; row >= first; row--) {
      if (this.#rows.has(row)) continue;
      const element = this.#draw(row);
      element.style.top = `${row * ROW_PIXELS}px`;
      this.#sheet.insertBefore(element, this.#rows.get(row + 1) ?? null);
      this.#rows.set(row, element);
    }
  }
}

/**
 * Each named group of the pattern is a class.
 * @type {(text: string, pattern: RegExp) => Child[]}
 */
export function highlight(text, pattern) {
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(pattern)) {
    const [kind] = Object.entries(match.groups ?? {}).find(([, part]) => part !== undefined) ?? [];
    parts.push(text.slice(done, match.index), html("span", { class: kind }, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}
