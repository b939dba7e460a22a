// The compiler's remark on a loop, with links to the lines that it names.

/** `line 12` and `lines 12-20` are in the loop's file, and `util.h:12` is in another. */
const MENTION = /\blines? (\d+)(?:-(\d+))?|([^\s'"(),;:]+\.\w+):(\d+)/g;

/** Each has its place in the `text`, and its `lines`. */
function mentions(loop, text) {
  // Two folders may have files of one name, and the labels tell which is meant.
  const files = [...loop.labels.map(([[file]]) => file), ...report.files.keys()];
  return [...text.matchAll(MENTION)].flatMap(({ 0: words, 1: first, 2: last = first, 3: name, 4: line, index }) => {
    const file = name ? files.find((file) => baseName(file) === name) : loop.at.line[0];
    const [from, to] = name ? [+line, +line] : [+first, Math.min(last, report.files[file].lines.length)];
    const lines = Array.from({ length: to - from + 1 }, (_, step) => [file, from + step]);
    return file === undefined || lines.length === 0 ? [] : [{ words, index, lines }];
  });
}

/** The lines that keep a loop sequential. */
function blamedLines(loop) {
  const named = mentions(loop, loop.verdict).filter(({ lines }) => lines.length === 1).map(({ lines }) => lines[0]);
  return isParallel(loop) ? [] : [...loop.labels.map(([line]) => line), ...named];
}

/** The dependence between iterations that joins the first blamed line to the second, or to itself. */
function blockerOf(loop) {
  const [first, second = first] = blamedLines(loop);
  const joining = (from, to) =>
    loop.dependences.list.filter((it) => it.carried && sameLine(it.from, from) && sameLine(it.to, to));
  const found = first ? [...joining(first, second), ...joining(second, first)] : [];
  return found.find((it) => loop.verdict.includes(`'${it.variable.split(":").pop()}`)) ?? found[0];
}

function lineLink(lines, text) {
  const follow = (event) => {
    event.preventDefault();
    if (lines.length === 1) graph.selectLine(lines[0]);
    else graph.choose(null, []);
    source.reveal(lines);
  };
  return html("a", { href: "#source-panel", click: follow }, text);
}

function withLinks(loop, text) {
  let end = 0;
  const pieces = mentions(loop, text).map(({ words, index, lines }) => {
    const before = text.slice(end, index);
    end = index + words.length;
    return [before, lineLink(lines, words)];
  });
  return [pieces, text.slice(end)];
}

function describeVerdict(loop) {
  const [title, ...notes] = (loop.verdict || "The compiler made no remark.").replaceAll(" -> ", " → ").split("; ");
  return html("div", { id: "verdict", class: isParallel(loop) ? "gains" : "refused" },
    html("p", { class: "title" }, withLinks(loop, title)),
    notes.map((note) => html("p", {}, withLinks(loop, note))),
    loop.labels.length > 0 &&
      html("ul", {}, loop.labels.map(([line, text]) => html("li", {}, lineLink([line], lineName(line)), ` ${text}`))));
}
