// A function's ASIF before and after a pass, beside its source.

import { linesOf, page } from "#data";
import { card, html, menu, note, pane } from "#dom";
import { highlight, Listing } from "#listing";
import { select, selected } from "#selection";
import { SourcePane } from "#source";

export const ASIF_TOKENS =
  /(?<string>"(?:\\.|[^"\\])*")|(?<comment> at \d+:\d+:\d+)|(?<keyword>\b(?:function|for|loop|prune|tiles|if|else|switch|block|graph|yield|break|goto|return|call)\b)|(?<literal>@[\w.]+)/g;

/** @type {(func: AsifFunction, pass: number) => Promise<string[]>} */
export async function asifAfter(func, pass) {
  const version = func.versions.findLast((version) => version.pass <= pass);
  if (!version) return ["It does not exist yet."];
  if (version.text === null)
    return [`The page had no room for this. See: asterix ir --after ${page.passes[version.pass]}`];
  return version.text ? linesOf(version.text) : ["It is gone: inlined, or never called."];
}

/**
 * The line of the source that an instruction came from.
 * @param {string} text
 */
function originOf(text) {
  const [, file, line] = text.match(/ at (\d+):(\d+):\d+(?: \(.*\))?(?: \{.*)?$/) ?? [];
  return { file: page.origins[Number(file)], line: Number(line) };
}

/**
 * Passes renumber values, so those do not count as a change.
 * @param {string} text
 */
const shapeOf = (text) => text.replace(/[%^]\d+/g, "%").trim();

/** @type {(listing: Listing, lines: string[], others: string[], mark: string) => void} */
function compare(listing, lines, others, mark) {
  const shapes = new Set(others.map(shapeOf));
  const isCurrent = (/** @type {string} */ text) => {
    const { file, line } = originOf(text);
    return file === selected.at?.file && line === selected.at?.line;
  };
  listing.set(lines.length, (row) => {
    const text = lines[row];
    const marks = [!shapes.has(shapeOf(text)) && mark, isCurrent(text) && "current"]
      .filter(Boolean)
      .join(" ");
    const click = () => originOf(text).file && document.getSelection()?.isCollapsed && select(originOf(text));
    return html(
      "div",
      { class: marks, click },
      html("span", { class: "text" }, ...highlight(text, ASIF_TOKENS)),
    );
  });
  if (!listing.element.contains(document.activeElement))
    listing.reveal(Math.max(0, lines.findIndex(isCurrent)));
}

/** @returns {View} */
export function asifView() {
  if (!page.functions.length) return { element: card("ASIF", note("The program has no function.")) };
  const [source, before, after] = [
    new SourcePane(),
    new Listing("Before the pass"),
    new Listing("After the pass"),
  ];
  const [functionMenu, functions] = menu("Function", () => choose(true));
  const [passMenu, passes] = menu("Pass", () => draw());
  functions.append(...page.functions.map((func) => new Option(func.name)));
  const current = () => page.functions[functions.selectedIndex];
  let turn = 0;

  const draw = async () => {
    const [func, pass, own] = [current(), Number(passes.value), ++turn];
    const [old, fresh] = await Promise.all([asifAfter(func, pass - 1), asifAfter(func, pass)]);
    if (own !== turn) return;
    compare(before, old, fresh, "removed");
    compare(after, fresh, pass ? old : fresh, "added");
  };

  const choose = async (/** @type {boolean} */ isByHand) => {
    const [func, wanted] = [current(), passes.value || String(page.passes.indexOf("prune"))];
    passes.replaceChildren(...func.versions.map(({ pass }) => new Option(page.passes[pass], String(pass))));
    const living = func.versions.filter((version) => version.text !== "");
    passes.value = String((living.findLast(({ pass }) => pass <= Number(wanted)) ?? func.versions[0]).pass);
    const at = (!isByHand && selected.at) || func;
    await Promise.all([source.show(at.file, at.line), draw()]);
  };

  /** The function that has the line latest in the compilation: after inlining, that is the caller. */
  const holderOf = (/** @type {Line} */ at) => {
    const holds = (/** @type {AsifFunction} */ func) =>
      func.holds.some((it) => page.places[it] === selected.place);
    const written = page.functions.filter(
      (func) => func.file === at.file && func.line <= at.line && func.versions[0].pass === 0,
    );
    return page.functions.find(holds) ?? written.sort((a, b) => b.line - a.line)[0];
  };

  const step = (/** @type {number} */ by) => {
    passes.selectedIndex = Math.min(passes.length - 1, Math.max(0, passes.selectedIndex + by));
    draw();
  };
  const steps = [
    html("button", { click: () => step(-1) }, "Earlier pass"),
    html("button", { click: () => step(1) }, "Later pass"),
  ];
  return {
    element: html(
      "div",
      { class: "fills" },
      html("div", { class: "toolbar" }, functionMenu, passMenu, html("span", { class: "actions" }, ...steps)),
      html(
        "div",
        { class: "panes" },
        pane("Source", source.listing.element),
        pane("Before", before.element),
        pane("After", after.element),
      ),
    ),
    async show() {
      const isFromAsif = [before, after].some((listing) => listing.element.contains(document.activeElement));
      const holder = selected.at && !isFromAsif ? holderOf(selected.at) : undefined;
      if (holder) functions.selectedIndex = page.functions.indexOf(holder);
      await choose(false);
    },
  };
}
