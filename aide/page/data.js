// The report's data, and how its numbers read.

/** @type {Page} */
export const page = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {Map<Packed, Promise<string[]>>} */
const unpacked = new Map();

/** @param {Packed} packed */
export function linesOf(packed) {
  let lines = unpacked.get(packed);
  if (!lines) {
    const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"));
    lines = new Response(stream).text().then((text) => text.replace(/(\r\n?|\n)$/, "").split(/\r\n?|\n/));
    unpacked.set(packed, lines);
  }
  return lines;
}

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/**
 * The path by which the report knows a file. A profile or a trace may have been made in another folder.
 * @param {Located} at
 */
export function fileOf(at) {
  const namesakes = page.files.filter((file) => baseName(file.path) === baseName(at.file ?? ""));
  const hasPlace = (/** @type {string} */ path) =>
    page.places.some((it) => it.file === path && it.line === at.line);
  const found =
    namesakes.find((file) => file.path === at.file) ?? namesakes.find((file) => hasPlace(file.path));
  return (found ?? namesakes[0])?.path;
}

/** @param {Located} at */
export function where(at) {
  if (!at.file || !at.line) return "elsewhere";
  const name = baseName(at.file);
  return `${page.files.filter((file) => baseName(file.path) === name).length > 1 ? at.file : name}:${at.line}`;
}

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

/** @param {number} ratio */
export const times = (ratio) => `${ratio.toFixed(2)}×`;

/** @param {number} number */
export function amount(number) {
  const power = Math.floor(Math.log10(Math.max(1, number)) / 3);
  const unit = ["", " k", " M", " G", " T"][power];
  return unit === undefined
    ? number.toExponential(2)
    : `${Number((number / 1000 ** power).toPrecision(3))}${unit}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1e-6) return seconds === 0 ? "0" : "under 1 µs";
  const [size, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e-3, "ms"] : [1e-6, "µs"];
  return `${Number((seconds / size).toPrecision(3))} ${unit}`;
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
