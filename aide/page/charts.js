// What the charts share: a frame that follows the width of the page, axes, and colours.

import { html, svg } from "#dom";
import { markSelected } from "#selection";

const COLOURS = 8;

/** @param {number} position */
export const colour = (position) => `var(--series-${position % COLOURS})`;

/** @type {(position: number, ...label: Child[]) => HTMLElement} */
export const key = (position, ...label) =>
  html("span", { class: "key" }, html("i", { style: `background: ${colour(position)}` }), ...label);

/**
 * Drawn again for each width, so that its text keeps its size.
 * @type {(label: string, height: number, draw: (width: number) => Child[]) => HTMLElement}
 */
export function chart(label, height, draw) {
  const frame = html("div", { class: "chart", style: `height: ${height}px` });
  let drawn = 0;
  new ResizeObserver(() => {
    const width = frame.clientWidth;
    if (!width || width === drawn) return;
    drawn = width;
    frame.replaceChildren(svg("svg", { width, height, role: "group", "aria-label": label }, ...draw(width)));
    markSelected();
  }).observe(frame);
  return frame;
}

/** @type {(x: number, y: number, anchor: string, text: string) => SVGElement} */
export const caption = (x, y, anchor, text) =>
  svg("text", { x, y, "text-anchor": anchor, class: "axis" }, text);

/**
 * Round values from zero to the first one above the greatest.
 * @param {number} greatest
 */
export function ticks(greatest) {
  const power = 10 ** Math.floor(Math.log10(greatest / 4));
  const step = power * ([1, 2, 5].find((factor) => 5 * factor * power >= greatest) ?? 10);
  return Array.from({ length: Math.ceil(greatest / step) + 1 }, (_, at) =>
    Number((at * step).toPrecision(3)),
  );
}

/** @type {(left: number, right: number, y: number, text: string) => Child[]} */
export const gridLine = (left, right, y, text) => [
  svg("line", { x1: left, x2: right, y1: y, y2: y, class: "grid" }),
  caption(left - 6, y + 4, "end", text),
];

/** @type {(left: number, right: number, y: number, text: (share: number) => string) => Child[]} */
export const timeAxis = (left, right, y, text) =>
  (right - left < 400 ? [0, 0.5, 1] : [0, 0.25, 0.5, 0.75, 1]).map((share) =>
    caption(
      left + share * (right - left),
      y,
      share === 0 ? "start" : share === 1 ? "end" : "middle",
      text(share),
    ),
  );
