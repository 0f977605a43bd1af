// The source, with heat and verdicts in the margin, and the search through all files.

import { baseName, linesOf, page, percent } from "#data";
import { card, html, menu, note } from "#dom";
import { highlight, Listing } from "#listing";
import { select, selected, selects } from "#selection";

const KEYWORDS =
  "auto break case char const continue default do double else enum extern float for goto if inline int long register " +
  "restrict return short signed sizeof static struct switch typedef union unsigned void volatile while";
const LITERAL = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/.source;
const TOKENS = new RegExp(
  `(?<comment>//.*|/\\*.*?(?:\\*/|$))|(?<string>${LITERAL})|` +
    `(?<keyword>^\\s*#\\s*\\w+|\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b)|(?<literal>\\b\\d[\\w.]*)`,
  "g",
);
const COMMENTS = new RegExp(`//.*|/\\*.*?(?:\\*/|(?<open>$))|${LITERAL}`, "g");
/** A longer line is not highlighted. */
const LONG_LINE = 2000;

/**
 * For each line, how many of its characters end a comment from above.
 * @param {string[]} lines
 */
function commentTails(lines) {
  let isOpen = false;
  return lines.map((line) => {
    const end = isOpen ? line.indexOf("*/") : 0;
    const tail = end < 0 ? line.length : end + (isOpen ? 2 : 0);
    const rest =
      line.length > LONG_LINE || !line.includes("/*") ? [] : [...line.slice(tail).matchAll(COMMENTS)];
    isOpen = end < 0 || rest.some((match) => match.groups?.open !== undefined);
    return tail;
  });
}

export class SourcePane {
  listing = new Listing("Source");
  path = "";
  /** @type {number[]} */
  #tails = [];

  /** @type {(path: string, line?: number, found?: string) => Promise<void>} */
  async show(path, line, found) {
    const packed = page.files.find((file) => file.path === path)?.text;
    const lines = packed ? await linesOf(packed) : ["The page does not have this file."];
    if (path !== this.path) {
      [this.path, this.#tails] = [path, commentTails(lines)];
      this.listing.element.scrollTop = 0;
    }
    const places = page.places.filter((place) => place.file === path);
    this.listing.set(lines.length, (row) => this.#row(lines[row], row + 1, places, found));
    if (line) this.listing.reveal(line - 1);
  }

  /** @type {(text: string, line: number, places: Place[], found?: string) => HTMLElement} */
  #row(text, line, places, found) {
    const { at, place } = selected;
    const isHere = (/** @type {Line | undefined} */ it) => it?.file === this.path && it.line === line;
    const around = places.filter((it) => it.line <= line && line <= it.last_line);
    const starting = around
      .filter(isHere)
      .sort((a, b) => Number(b === place) - Number(a === place) || b.share - a.share)[0];
    const heat = (starting ?? around.sort((a, b) => b.line - a.line)[0])?.share ?? 0;
    const isEnd = place?.ends.some(isHere);
    const marks = [place && around.includes(place) && "within", isHere(at) && "current", isEnd && "end"];
    const isFound = found && text.toLowerCase().includes(found);
    const tail = this.#tails[line - 1];
    const code =
      text.length > LONG_LINE
        ? [text]
        : [html("span", { class: "comment" }, text.slice(0, tail)), ...highlight(text.slice(tail), TOKENS)];
    const label = starting && `${starting.verdict} at line ${line}`;
    const verdict =
      starting &&
      html(
        "span",
        { class: `badge ${starting.verdict}`, "aria-label": label, ...selects(starting, starting) },
        starting.verdict,
      );
    return html(
      "div",
      { class: [...marks, isFound && "found"].filter(Boolean).join(" ") },
      html(
        "span",
        { class: "heat", style: `--heat: ${Math.sqrt(heat)}` },
        starting && heat >= 0.001 && percent(heat),
      ),
      html("span", { class: "verdict" }, verdict),
      html("span", { class: "line" }, String(line)),
      html("span", { class: "text" }, ...code, isEnd && html("span", { class: "tag" }, "◀ dependence")),
    );
  }
}

/** @returns {View} */
export function sourceView() {
  if (!page.files.length) return { element: card("Source", note("No file of C defines a function.")) };
  const pane = new SourcePane();
  const [fileMenu, files] = menu("File", () => pane.show(files.value));
  const isClear = new Set(page.files.map((file) => baseName(file.path))).size === page.files.length;
  files.append(...page.files.map(({ path }) => new Option(isClear ? baseName(path) : path, path)));
  const status = html("span", { class: "muted", role: "status" });
  const search = html("input", {
    type: "search",
    id: "search",
    placeholder: "Search all files  ( / )",
    "aria-label": "Search all files",
  });
  let position = 0;

  const find = async (/** @type {number} */ step) => {
    const wanted = search.value.toLowerCase();
    const texts = await Promise.all(
      page.files.map((file) => (file.text && wanted ? linesOf(file.text) : [])),
    );
    if (wanted !== search.value.toLowerCase()) return;
    const hits = texts.flatMap((lines, file) =>
      lines.flatMap((text, row) =>
        text.toLowerCase().includes(wanted) ? [{ file: page.files[file].path, line: row + 1 }] : [],
      ),
    );
    position = step && hits.length ? (position + step + hits.length) % hits.length : 0;
    status.textContent = wanted && (hits.length ? `${position + 1} of ${hits.length}` : "No match");
    if (hits.length) select(hits[position]);
    else await pane.show(files.value);
  };
  search.addEventListener("input", () => find(0));
  search.addEventListener("keydown", (event) => event.key === "Enter" && find(event.shiftKey ? -1 : 1));

  const hottest = page.places.toSorted((a, b) => b.share - a.share);
  const step = (/** @type {number} */ by) => {
    const next = hottest[Math.max(0, (selected.place ? hottest.indexOf(selected.place) : -1) + by)];
    if (next) select(next, next);
  };
  const steps = [
    html("button", { click: () => step(-1) }, "Hotter loop"),
    html("button", { click: () => step(1) }, "Cooler loop"),
  ];
  const toolbar = html(
    "div",
    { class: "toolbar" },
    fileMenu,
    search,
    status,
    html("span", { class: "actions" }, ...steps),
  );
  return {
    element: html("div", { class: "fills" }, toolbar, pane.listing.element),
    show() {
      const at = selected.at ?? (pane.path ? undefined : hottest[0]);
      if (at) files.value = at.file;
      return pane.show(files.value, at?.line, search.value.toLowerCase());
    },
  };
}
