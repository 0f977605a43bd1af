// A profile's phases: cache misses over the run, and the tree of functions.

import { chart, colour, gridLine, key, ticks, timeAxis } from "#charts";
import { amount, page, percent } from "#data";
import { bar, card, html, note, svg, table } from "#dom";
import { link } from "#selection";

/** A function with less of the work is left out. */
const LEAST_SHARE = 0.002;
const HEIGHT = 220;

/** @param {Phases} phases */
function timeline({ timeline, outline, cache_bytes }) {
  if (!timeline.length)
    return card("Cache misses", note("There is no timeline, since the profile did not follow memory."));
  const nameOf = (/** @type {Phases["timeline"][0]} */ window) => window.phases.at(-1) ?? "no phase";
  const names = [...new Set(timeline.map(nameOf))];
  const rates = timeline.map((window) => (100 * window.misses) / Math.max(1, window.accesses));
  const levels = ticks(Math.max(0.1, ...rates));
  const draw = (/** @type {number} */ width) => {
    const [left, bottom] = [44, HEIGHT - 36];
    const y = (/** @type {number} */ rate) => bottom - (rate / levels[levels.length - 1]) * (bottom - 10);
    const bars = timeline.flatMap((window, at) => {
      const start = timeline[at - 1]?.end ?? 0;
      const column = {
        x: left + start * (width - left),
        width: (window.end - start) * (width - left) + 0.4,
        fill: colour(names.indexOf(nameOf(window))),
      };
      const title = svg(
        "title",
        {},
        `${rates[at].toFixed(1)}% miss, in ${window.phases.join(" › ") || "no phase"}`,
      );
      return [
        svg("rect", { ...column, y: y(rates[at]), height: bottom - y(rates[at]) }, title),
        svg("rect", { ...column, y: bottom + 5, height: 8 }),
      ];
    });
    const grid = levels.flatMap((level) => gridLine(left, width, y(level), `${level}%`));
    return [...grid, ...bars, ...timeAxis(left, width, HEIGHT - 6, (share) => `${100 * share}% of the work`)];
  };
  const keys = names.map((name, at) =>
    key(at, link(outline.find((phase) => phase.function === name) ?? {}, name)),
  );
  return card(
    `Misses of a ${cache_bytes >> 10} KiB cache`,
    chart("Cache misses over the run", HEIGHT, draw),
    html("div", { class: "toolbar" }, ...keys),
  );
}

/** @param {Phases} phases */
function tree({ outline }) {
  const rows = outline
    .filter((phase) => phase.share >= LEAST_SHARE)
    .map((phase) => [
      html("span", { class: "branch", style: `--depth: ${phase.depth}` }, link(phase, phase.function)),
      phase.phase,
      html("span", {}, bar(phase.share), percent(phase.share)),
      amount(phase.calls),
    ]);
  return card(
    "Phase tree",
    note("Each function stands under the one through which all its calls come."),
    table(["Function", "Phase", " Share", " Calls"], rows),
  );
}

/** @returns {View} */
export function phasesView() {
  if (!page.phases)
    return { element: card("Phases", note("Phases need a profile: give `--profile` or `--run`.")) };
  return { element: html("div", { class: "column" }, timeline(page.phases), tree(page.phases)) };
}
