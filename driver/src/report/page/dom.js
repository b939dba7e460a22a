// What all panels share. Strings enter the document only as text nodes and attribute values.

const $ = (id) => document.getElementById(id);
const report = JSON.parse($("data").textContent);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function show(id, ...children) {
  $(id).replaceChildren();
  fill($(id), {}, children);
}

/** Says why a panel is empty, and the commands that would fill it. */
const missing = (why, commands) =>
  html("div", { class: "missing" }, html("p", {}, why), commands && html("pre", {}, commands));
const caption = (...children) => html("p", { class: "caption" }, children);
const swatch = (colour) => html("i", { class: "swatch", style: `background:${colour}` });
const keyed = (colour, name) => html("span", { class: "keyed" }, swatch(colour), name);

/** The first cell of a row is its heading. */
const table = (headings, rows) => html("table", {},
  html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading))),
  rows.map(([heading, ...cells]) =>
    html("tr", {}, html("th", { scope: "row" }, heading), cells.map((cell) => html("td", {}, cell)))));

/** Centres what reaches from `first` to `last`, unless it is in view. The page itself stays put. */
function scrollPanel(panel, first, last = first) {
  const origin = panel.getBoundingClientRect().top;
  const top = first.getBoundingClientRect().top - origin, bottom = last.getBoundingClientRect().bottom - origin;
  if (top < 0 || bottom > panel.clientHeight) {
    panel.scrollTop += top - Math.max(0, panel.clientHeight - (bottom - top)) / 2;
  }
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const compact = (number) => COMPACT.format(number);
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function scaled(number, step, units) {
  let unit = 0;
  for (; number >= step && unit + 1 < units.length; unit++) number /= step;
  return `${+number.toPrecision(number < 1000 ? 3 : 4)}\u00a0${units[unit]}`;
}
const duration = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);

/** A line is [file, number]. */
const sameLine = (a, b) => a[0] === b[0] && a[1] === b[1];
const hasLine = (lines, line) => lines.some((own) => sameLine(own, line));
const baseName = (file) => report.files[file].name.split("/").pop();
const lineName = ([file, line]) => (line ? `${baseName(file)}:${line}` : "unknown line");

const TASK_COLOURS = ["#3f7fd9", "#e69f00", "#1fa187", "#a463c9", "#56b4e9", "#d5699b", "#8a9a2b", "#9c6b4a"];
const taskColour = (name) => TASK_COLOURS[(name.replace(/\D/g, "") - 1) % TASK_COLOURS.length] ?? "#888";
