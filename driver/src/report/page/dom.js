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

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const compact = (number) => COMPACT.format(number);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function scaled(number, step, units) {
  let unit = 0;
  for (; number >= step && unit + 1 < units.length; unit++) number /= step;
  return `${+number.toPrecision(number < 1000 ? 3 : 4)} ${units[unit]}`;
}
const duration = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);

/** A line is [file, number]. */
const sameLine = (a, b) => a[0] === b[0] && a[1] === b[1];
const lineName = ([file, line]) => (line ? `${report.files[file].name.split("/").pop()}:${line}` : "unknown line");

const TASK_COLOURS = ["#3f7fd9", "#e69f00", "#1fa187", "#a463c9", "#56b4e9", "#d5699b", "#8a9a2b", "#9c6b4a"];
const taskColour = (name) => TASK_COLOURS[(name.replace(/\D/g, "") - 1) % TASK_COLOURS.length] ?? "#888";

function drawNode({ box: [x, y, width, height], text }, attributes, tip) {
  return svg("g", { tabindex: 0, role: "button", ...attributes },
    svg("title", {}, tip),
    svg("rect", { x, y, width, height, rx: 5 }),
    text.map((line, row) => svg("text", { x: x + width / 2, y: y + 12.5 + 15 * row }, line)));
}

function drawEdge(edge, attributes, tip) {
  const [x, y] = edge.label_at;
  return svg("g", attributes,
    svg("title", {}, tip),
    svg("path", { d: edge.path, [edge.reversed ? "marker-start" : "marker-end"]: "url(#head)" }),
    svg("text", { x, y }, edge.label));
}

/** Crops a picture in the document to what is visible in it. */
function crop(picture) {
  const { x, y, width, height } = picture.getBBox();
  fill(picture, { viewBox: [x - 8, y - 8, width + 16, height + 16], width: width + 16, height: height + 16 }, []);
}
