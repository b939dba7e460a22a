// The source panel: one file at a time, with each line's count.

const KEYWORDS = "break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|" +
  "inline|int|long|restrict|return|short|signed|sizeof|static|struct|switch|typedef|union|unsigned|void|" +
  "volatile|while";
const TOKEN = new RegExp(
  String.raw`(\/\*[^]*?(?:\*\/|$)|\/\/.*)|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\b\d[\w.]*)|` +
  String.raw`(#\w+|\b(?:${KEYWORDS})\b)`, "g");

/** The pieces of each line. A comment may span several. */
function colour(lines) {
  const text = lines.join("\n"), rows = [[]];
  const add = (piece, kind) => piece.split("\n").forEach((part, index) => {
    if (index > 0) rows.push([]);
    rows.at(-1).push(kind ? html("span", { class: kind }, part) : part);
  });
  let end = 0;
  for (const found of text.matchAll(TOKEN)) {
    add(text.slice(end, found.index));
    add(found[0], found[1] ? "comment" : found[2] ? "literal" : "keyword");
    end = found.index + found[0].length;
  }
  add(text.slice(end));
  return rows;
}

const source = {
  file: null,
  rows: [],
  marks: { lit: [], linked: [] },

  open(file) {
    if (file === this.file) return;
    const { name, lines, counts, problem } = report.files[file];
    $("file").value = this.file = file;
    this.rows = problem ? [] : colour(lines).map((pieces, index) => {
      const count = counts?.[index + 1];
      return html("div", {
        class: count === 0 ? "line uncovered" : "line",
        "data-line": index + 1,
        "data-count": count === undefined ? "" : compact(count),
        click: () => graph.selectLine([file, index + 1]),
      }, html("span", {}, pieces));
    });
    show("source", problem ? missing(`Cannot show ${name}: ${problem}.`) : this.rows);
    const uncovered = Object.values(counts ?? {}).filter((count) => count === 0).length;
    show("coverage", !counts ? "not profiled"
      : uncovered ? html("span", { class: "key" }, `${counted(uncovered, "line")} never ran`) : "every line ran");
    for (const [kind, marked] of Object.entries(this.marks)) this.mark(kind, marked);
  },

  mark(kind, lines) {
    const row = ([file, line]) => (file === this.file ? this.rows[line - 1] : undefined);
    for (const line of this.marks[kind]) row(line)?.classList.remove(kind);
    for (const line of lines) row(line)?.classList.add(kind);
    this.marks[kind] = lines;
  },

  /** Highlights the lines, and scrolls to the first unless it is in view. */
  reveal(lines) {
    this.mark("lit", lines);
    const known = lines.filter(([, line]) => line > 0);
    if (known.length === 0) return;
    const [file, line] = known.find(([file]) => file === this.file) ?? known[0];
    this.open(file);
    const panel = $("source"), top = this.rows[line - 1]?.offsetTop ?? 0;
    if (top < panel.scrollTop || top > panel.scrollTop + panel.clientHeight - 60) {
      panel.scrollTop = top - panel.clientHeight / 3;
    }
  },
};
