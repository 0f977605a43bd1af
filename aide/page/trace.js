// What ran on which core, over time.

import { caption, chart, colour, key, timeAxis } from "#charts";
import { counted, duration, page, percent, where } from "#data";
import { card, html, note, svg, table } from "#dom";
import { link, selects, shared } from "#selection";
import { speedups } from "#summary";

const COLUMNS = 1000;

/** @param {Trace["codes"][0]} code */
const nameOf = (code) => (code.file ? where(code) : code.name);

/** @param {Trace} trace */
function lanes({ cores, codes, seconds }) {
  const pitch = cores.length > 16 ? 14 : 34;
  const height = pitch * cores.length + 26;
  const draw = (/** @type {number} */ width) => {
    const [left, right] = [58, width - 48];
    const scale = (right - left) / COLUMNS;
    const rows = cores.flatMap((core, row) => [
      caption(left - 8, (row + 0.5) * pitch + 2, "end", `core ${core.number}`),
      svg("rect", { x: left, y: row * pitch, width: right - left, height: pitch - 4, class: "lane" }),
      caption(width, (row + 0.5) * pitch + 2, "end", percent(core.seconds / seconds)),
    ]);
    const shapes = codes.map((code, at) => {
      const boxes = cores.flatMap((core, row) =>
        core.spans
          .filter((span) => span[2] === at)
          .map(
            ([start, end]) =>
              `M${left + start * scale},${row * pitch} h${(end - start) * scale} v${pitch - 4} h${(start - end) * scale} z`,
          ),
      );
      // The table below has the same for the keyboard.
      return svg(
        "path",
        { d: boxes.join(""), fill: colour(at), class: "work", ...selects(shared(code)), tabindex: -1 },
        svg("title", {}, nameOf(code)),
      );
    });
    return [...rows, ...shapes, ...timeAxis(left, right, height - 6, (share) => duration(share * seconds))];
  };
  return chart("Shared code on each core over time", height, draw);
}

/** @returns {View} */
export function traceView() {
  const { trace } = page;
  if (!trace) {
    const text = page.timing
      ? "The program shared nothing, so it wrote no trace."
      : "Give `--run`, or run the program with `ASTERIX_TRACE=FILE` and give `--trace FILE`.";
    return { element: card("Trace", note(text)) };
  }
  const rows = trace.codes.map((code, at) => ({ code, at })).sort((a, b) => b.code.seconds - a.code.seconds);
  const cells = rows.map(({ code, at }) => [
    key(at, link(shared(code), nameOf(code))),
    duration(code.seconds),
  ]);
  const dropped =
    trace.dropped > 0 &&
    note(
      `The trace was full: ${counted(trace.dropped, "later event")} are missing, and count as serial time.`,
    );
  return {
    element: html(
      "div",
      { class: "column" },
      html("section", { class: "card figures", "aria-label": "Speedup" }, ...speedups()),
      card(
        "Cores over time",
        note(
          `Gaps are serial code or waiting. For ${percent(trace.serial_seconds / trace.seconds)} of the run, no shared code ran.`,
        ),
        lanes(trace),
        dropped,
      ),
      card("Shared code", table(["Place", " Time on all cores"], cells)),
    ),
  };
}
