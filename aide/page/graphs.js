// The task graph and the dependence classes. They come laid out.

import { amount, page, percent, where } from "#data";
import { card, html, note, svg } from "#dom";
import { selects } from "#selection";

const [WIDTH, HEIGHT, MARGIN] = [220, 46, 4];

/** @type {(text: string, most: number) => string} */
const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @type {(graph: Graph, label: string, describe: (weight: number, all: number) => string) => HTMLElement} */
function draw({ nodes, edges }, label, describe) {
  const all = nodes.reduce((sum, node) => sum + node.weight, 0) || 1;
  const arrows = edges.flatMap(([from, to]) => {
    const [x1, y1, x2, y2] = [
      nodes[from].x + WIDTH,
      nodes[from].y + HEIGHT / 2,
      nodes[to].x,
      nodes[to].y + HEIGHT / 2,
    ];
    const path = `M${x1},${y1} C${x1 + 30},${y1} ${x2 - 36},${y2} ${x2 - 6},${y2}`;
    return [
      svg("path", { d: path, class: "edge" }),
      svg("path", { d: `M${x2},${y2} l-8,-4 v8 z`, class: "tip" }),
    ];
  });
  const boxes = nodes.map((node) => {
    const title = `${node.label}${node.count > 1 ? ` × ${amount(node.count)}` : ""}`;
    const detail = [describe(node.weight, all), node.detail].filter(Boolean).join(", ");
    return svg(
      "g",
      { class: "node", transform: `translate(${node.x} ${node.y})`, ...selects(node) },
      svg("title", {}, `${title}: ${detail}${node.file ? `, at ${where(node)}` : ""}`),
      svg("rect", { width: WIDTH, height: HEIGHT, rx: 6 }),
      svg("rect", {
        width: (WIDTH - 12) * (node.weight / all),
        height: 3,
        x: 6,
        y: HEIGHT - 5,
        class: "weight",
      }),
      svg("text", { x: 8, y: 17 }, cut(title, 29)),
      svg("text", { x: 8, y: 34, class: "axis" }, cut(detail, 33)),
    );
  });
  const width = Math.max(0, ...nodes.map((node) => node.x)) + WIDTH + 2 * MARGIN;
  const height = Math.max(0, ...nodes.map((node) => node.y)) + HEIGHT + 18 + 2 * MARGIN;
  const viewBox = `${-MARGIN} ${-MARGIN} ${width} ${height}`;
  const style = `max-width: max(100%, ${0.8 * width}px); height: auto`;
  const picture = svg(
    "svg",
    { width, height, viewBox, style, role: "group", "aria-label": label },
    ...arrows,
    ...boxes,
  );
  return html("div", { class: "scrolls" }, picture);
}

/** @returns {View} */
export function graphsView() {
  const tasks = page.tasks?.nodes.length
    ? [
        note(
          "An arrow leads from a task to one that read what it wrote. Repeated instances are folded into one box, and arrows that others imply, or that lead to the next round, are left out.",
        ),
        draw(page.tasks, "Task graph", (weight, all) => percent(weight / all)),
      ]
    : [
        note(
          page.tasks
            ? "The profile shows no tasks."
            : "The task graph needs a profile that followed memory: give `--profile` or `--run`.",
        ),
      ];
  const classes = [
    note(
      "The instructions of a class run in order, and classes run side by side. The longest class bounds the parallelism.",
    ),
    draw(page.classes, "Dependence classes", (weight) => (weight ? `${amount(weight)} instructions` : "")),
  ];
  return {
    element: html(
      "div",
      { class: "column" },
      card("Task graph", ...tasks),
      card("Dependence classes", ...classes),
    ),
  };
}
