// What both pages use to make elements and to write numbers.

export const data = JSON.parse(document.getElementById("data").textContent);
export const byId = id => document.getElementById(id);
export const range = (start, stop) => Array.from({ length: Math.max(stop - start, 0) }, (_, i) => start + i);
export const clamp = (x, low, high) => Math.max(low, Math.min(x, high));
export const sum = numbers => numbers.reduce((a, b) => a + b, 0);
export const extent = numbers =>
  numbers.reduce(([low, high], x) => [Math.min(low, x), Math.max(high, x)], [Infinity, -Infinity]);
export const rms = numbers => Math.sqrt(sum(numbers.map(x => x * x)) / numbers.length);

const SVG_TAGS = ["svg", "g", "path", "rect", "text", "title", "polyline"];

/** An element. Strings among its children become text, never markup. */
export function element(tag, attributes = {}, ...children) {
  const made = SVG_TAGS.includes(tag)
    ? document.createElementNS(byId("stage").namespaceURI, tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    // A listener, because an `onkeydown` that returns false cancels the key.
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, value);
  }
  made.append(...children.flat(2).filter(Boolean));
  return made;
}

export const fill = (id, ...children) => byId(id).replaceChildren(...children.flat(2).filter(Boolean));
export const heading = (...words) => element("h2", {}, ...words);
export const paragraph = (...parts) => element("p", {}, ...parts);
export const aside = (...parts) => element("p", { class: "quiet" }, ...parts);
export const warning = (...parts) => element("p", { class: "wrong" }, ...parts);
export const strong = (id, words) => element("strong", { id }, words);
export const link = (words, onclick) => element("button", { class: "link", onclick }, words);
export const tableRow = (cells, attributes = {}, tag = "td") =>
  element(
    "tr",
    attributes,
    cells.map(cell => element(tag, {}, cell)),
  );

/** Significant digits, so that a vanishing gradient differs from zero. Every number on a page goes through this. */
export function format(x, digits = 4) {
  if (!Number.isFinite(x)) return Number.isNaN(x) ? "NaN" : x > 0 ? "inf" : "-inf";
  const [mantissa, power] = x
    .toExponential(digits - 1)
    .split("e")
    .map(Number);
  if (power >= -4 && power < digits) return String(Number(x.toPrecision(digits)));
  return `${mantissa}e${power < 0 ? "-" : "+"}${String(Math.abs(power)).padStart(2, "0")}`;
}

export const signed = x => (x < 0 ? `(${format(x)})` : format(x));
export const plural = (count, noun) =>
  `${count < 1e9 ? count.toLocaleString("en") : format(count, 2)} ${noun}${count === 1 ? "" : noun.endsWith("ss") ? "es" : "s"}`;

/** A number as people type it, such as (−2,5e−1), 1/3 or −∞; or undefined. */
export function parse(typed) {
  const parts = typed
    .toLowerCase()
    .replace(/[\s()]/g, "")
    .replace(/[−–]/g, "-")
    .replaceAll(",", ".")
    .split("/");
  const [top, bottom = 1] = parts.map(part => {
    if (/^[+-]?(∞|inf(inity)?)$/.test(part)) return part[0] === "-" ? -Infinity : Infinity;
    return part === "nan" ? NaN : /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/.test(part) ? Number(part) : null;
  });
  return parts.length > 2 || top === null || bottom === null ? undefined : top / bottom;
}
