// The first answer: how much faster, and what stands in the way.

import { caption, chart, gridLine, ticks } from "#charts";
import { amount, counted, duration, page, percent, times } from "#data";
import { badge, bar, card, html, note, prose, svg, table } from "#dom";
import { explanation, link } from "#selection";

const { forecast, metrics, assumptions } = page.estimate;
const SHOWN = 8;
const SHOWN_ASSUMPTIONS = 60;

/** @type {(value: string, label: string, detail: string) => HTMLElement} */
const figure = (value, label, detail) =>
  html(
    "div",
    { class: "figure" },
    html("strong", {}, value),
    html("span", {}, label),
    html("span", { class: "muted" }, detail),
  );

/** The expected speedup, beside the measured one if there is any. */
export function speedups() {
  const { timing, trace } = page;
  const [low, high] = forecast.range.map((end) => end.toFixed(2));
  const expected = figure(
    times(forecast.speedup),
    `expected on ${counted(forecast.cores, "core")}`,
    `from ${low} to ${high}`,
  );
  const timed =
    timing &&
    figure(
      times(timing.serial / timing.parallel),
      "measured",
      `${duration(timing.serial)} serial, ${duration(timing.parallel)} parallel`,
    );
  const traced =
    trace &&
    figure(
      times(trace.speedup),
      "measured in the trace",
      `work done over ${duration(trace.seconds)} elapsed`,
    );
  return [expected, timed || traced];
}

function headline() {
  const shared = forecast.regions
    .filter((region) => region.speedup > 1)
    .reduce((sum, region) => sum + region.share, 0);
  const parallel = page.places.filter((place) => place.is_loop && place.verdict !== "serial").length;
  const loops = counted(page.places.filter((place) => place.is_loop).length, "loop");
  return html(
    "section",
    { class: "card figures wide", "aria-label": "Headline" },
    ...speedups(),
    figure(percent(shared), "of the serial time is shared", `${parallel} parallel of ${loops}`),
    !page.timing &&
      figure(
        duration(forecast.serial_seconds),
        "expected of the serial build",
        `on the machine ${forecast.machine}`,
      ),
  );
}

function blockers() {
  const entries = forecast.blockers.slice(0, 4).map((blocker) => {
    const gain = html(
      "span",
      { class: "actions" },
      html("strong", {}, times(blocker.speedup)),
      " without it",
    );
    const facts = html(
      "span",
      { class: "muted" },
      `in ${blocker.function ?? "the program"}, ${percent(blocker.share)}`,
    );
    return html(
      "li",
      {},
      html("div", { class: "toolbar" }, link(blocker), facts, gain),
      ...explanation(blocker),
    );
  });
  const none = note("No serial loop or recursion would gain much if it were freed.");
  return card(
    "What stands in the way",
    entries.length ? html("ol", { class: "blockers" }, ...entries) : none,
  );
}

function curve() {
  const [points, height] = [forecast.curve, 230];
  const levels = ticks(Math.max(2, ...points.map((point) => 1.1 * point.speedup)));
  const draw = (/** @type {number} */ width) => {
    const x = (/** @type {number} */ cores) =>
      50 + (Math.log2(cores) / Math.log2(points[points.length - 1].cores)) * (width - 75);
    const y = (/** @type {number} */ speedup) =>
      height - 40 - (speedup / levels[levels.length - 1]) * (height - 52);
    const dots = points.flatMap(({ cores, speedup }) => [
      svg("circle", { cx: x(cores), cy: y(speedup), r: cores === forecast.cores ? 6 : 3.5, class: "dot" }),
      svg("text", { x: x(cores), y: y(speedup) - 10, "text-anchor": "middle" }, speedup.toFixed(1)),
      Number.isInteger(Math.log2(cores)) && caption(x(cores), height - 22, "middle", String(cores)),
    ]);
    return [
      ...levels.flatMap((level) => gridLine(36, width, y(level), `${level}×`)),
      svg("polyline", {
        points: points.map((point) => `${x(point.cores)},${y(point.speedup)}`).join(" "),
        class: "curve",
      }),
      ...dots,
      caption(width / 2, height - 4, "middle", "cores"),
    ];
  };
  return card("Scaling", chart("Expected speedup by cores", height, draw));
}

function regions() {
  const rows = forecast.regions
    .slice(0, SHOWN)
    .filter((region) => region.share >= 0.001)
    .map((region) => [
      html(
        "span",
        {},
        link(region),
        html("span", { class: "muted" }, region.function && ` ${region.function}`),
      ),
      region.verdict && badge(region.verdict),
      html("span", {}, bar(region.share), percent(region.share)),
      times(region.speedup),
    ]);
  return card(
    "Hottest regions",
    rows.length ? table(["Region", "Verdict", " Share", " Speedup"], rows) : note("No loop takes any time."),
  );
}

function assumed() {
  const all = [
    ...forecast.assumptions,
    ...assumptions.map((it) => ({ ...it, text: `for SIN to SAP, ${it.text}` })),
  ];
  const items = all
    .slice(0, SHOWN_ASSUMPTIONS)
    .map((it) => html("li", {}, it.file && link(it), it.file && ": ", ...prose(it.text)));
  const counts = forecast.profiled ? "a profile" : "a sampled simulation";
  return card(
    "Assumed",
    note(`The machine \`${forecast.machine}\` is otherwise idle. Counts come from ${counts}.`),
    all.length > 0 &&
      html(
        "details",
        {},
        html("summary", {}, `${counted(all.length, "assumption")} about the program`),
        html("ul", {}, ...items),
      ),
  );
}

/** @returns {View} */
export function summaryView() {
  const rows = metrics.map(({ metric, code, value }) => [
    metric,
    code,
    value < 1e4 ? String(value) : amount(value),
  ]);
  const column = (/** @type {HTMLElement[]} */ ...cards) => html("div", { class: "column" }, ...cards);
  const figures = card("Metrics", table(["Metric", "Code", " Value"], rows));
  return {
    element: html(
      "div",
      { class: "cards" },
      headline(),
      column(blockers(), regions(), assumed()),
      column(curve(), figures),
    ),
  };
}
