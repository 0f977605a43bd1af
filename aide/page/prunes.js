// The parts that threads share, each with its proxy as ASIF and as machine code.

import { ASIF_TOKENS, asifAfter } from "#asif";
import { linesOf, page, where } from "#data";
import { card, html, note, pane } from "#dom";
import { Listing } from "#listing";
import { select, selected, shared } from "#selection";

const CODE_TOKENS = /(?<comment>^ *\w+ |;.*)|(?<keyword>(?<=^ *\w+ {2})\w+)|(?<literal>\b[xyz]mm\d+)/g;

/** @returns {View} */
export function prunesView() {
  if (!page.prunes.length) return { element: card("Prunes", note("Threads share no part of this program.")) };
  const [asif, code] = [new Listing("ASIF of the proxy"), new Listing("Machine code")];
  const list = html("select", { size: 2, class: "list", "aria-label": "Prunes" });
  list.append(...page.prunes.map((prune) => new Option(`${where(prune)}  ${prune.name}`)));
  list.selectedIndex = 0;
  list.addEventListener("change", () => select(shared(page.prunes[list.selectedIndex])));
  const isSelected = (/** @type {Line} */ prune) =>
    prune.file === selected.at?.file && prune.line === (selected.place ?? selected.at).line;
  const follow = () => {
    const found = page.prunes.findIndex(isSelected);
    if (found >= 0 && !isSelected(page.prunes[list.selectedIndex])) list.selectedIndex = found;
  };
  return {
    element: html(
      "div",
      { class: "panes uneven" },
      pane("Prunes", list),
      pane("Proxy", asif.element),
      pane("Machine code", code.element),
    ),
    async show() {
      follow();
      const prune = page.prunes[list.selectedIndex];
      const proxy = page.functions.find((func) => func.name === prune.name);
      const texts = await Promise.all([
        proxy ? asifAfter(proxy, page.passes.length) : [],
        linesOf(prune.code),
      ]);
      if (prune !== page.prunes[list.selectedIndex]) return;
      asif.setLines(texts[0], ASIF_TOKENS);
      code.setLines(texts[1], CODE_TOKENS);
    },
  };
}
