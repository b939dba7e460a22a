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
  /** The chosen loop's first line, what its verdict blames, the selection, and all lines of its graph. */
  marks: { head: [], blamed: [], lit: [], linked: [] },
  /** What was last brought into view. */
  wanted: [],

  open(file) {
    if (file === this.file) return;
    const { name, lines, counts, problem } = report.files[file];
    $("file").value = this.file = file;
    this.rows = problem ? [] : colour(lines).map((pieces, index) => {
      const count = counts?.[index + 1];
      return html("div", {
        class: count === 0 ? "line uncovered" : "line",
        role: "button",
        "data-line": index + 1,
        "data-count": count === undefined ? "" : compact(count),
        click: () => graph.selectLine([file, index + 1]),
      }, html("span", {}, pieces));
    });
    show("source", problem ? missing(`Cannot show ${name}: ${problem}.`) : this.rows);
    $("source").classList.toggle("counted", Boolean(counts));
    const uncovered = Object.values(counts ?? {}).filter((count) => count === 0).length;
    show("coverage", !counts ? "not profiled"
      : uncovered ? html("span", { class: "key" }, `${counted(uncovered, "line")} never ran`) : "every line ran");
    for (const [kind, marked] of Object.entries(this.marks)) this.mark(kind, marked);
    this.connect();
  },

  connect(current) {
    navigate($("source"), [...$("source").querySelectorAll(".line, .fold")], { current });
  },

  row([file, line]) {
    return file === this.file ? this.rows[line - 1] : undefined;
  },

  mark(kind, lines) {
    for (const line of this.marks[kind]) this.row(line)?.classList.remove(kind);
    for (const line of lines) this.row(line)?.classList.add(kind);
    this.marks[kind] = lines;
    this.offerOtherFiles();
  },

  offerOtherFiles() {
    const marked = [...this.marks.lit, ...this.marks.blamed, ...this.marks.head].filter(([, line]) => line > 0);
    const files = [...new Set(marked.map(([file]) => file))].filter((file) => file !== this.file);
    const go = (file) => {
      this.bringIntoView(marked.filter((line) => line[0] === file));
      $("source").querySelector("[tabindex='0']")?.focus();
    };
    show("elsewhere", files.length > 0 && "Also marked in",
      files.map((file) => html("button", { click: () => go(file) }, baseName(file))));
  },

  reveal(lines) {
    this.mark("lit", lines);
    const here = lines.filter(([file, line]) => file === this.file && line > 0);
    this.bringIntoView(here.length > 0 ? here : lines);
  },

  /** Opens the file of the first. If the panel cannot hold them all, it starts at that one
      and returns false. */
  bringIntoView(lines) {
    const known = lines.filter(([, line]) => line > 0);
    if (known.length === 0) return true;
    this.wanted = known;
    this.open(known[0][0]);
    const rows = known.map((line) => this.row(line)).filter(Boolean);
    if (rows.length === 0) return true;
    const sorted = [...new Set(rows)].sort((a, b) => a.dataset.line - b.dataset.line);
    const [top, bottom] = [sorted[0], sorted.at(-1)], panel = $("source");
    const fits = () => bottom.offsetTop + bottom.offsetHeight - top.offsetTop <= panel.clientHeight;
    this.fold([]);
    for (const context of [3, 1, 0]) if (!fits()) this.fold(sorted.map((row) => +row.dataset.line), context);
    if (fits()) scrollPanel(panel, top, bottom);
    else panel.scrollTop = rows[0].offsetTop;
    this.connect(rows[0]);
    return fits();
  },

  /** Hides what lies between the sorted line numbers, but for `context` lines around each. */
  fold(numbers, context) {
    for (const fold of $("source").querySelectorAll(".fold")) fold.remove();
    for (const row of $("source").querySelectorAll("[hidden]")) row.hidden = false;
    numbers.slice(1).forEach((next, index) => {
      const rows = this.rows.slice(numbers[index] + context, Math.max(0, next - 1 - context));
      if (rows.length < 2) return;
      const unfold = ({ target }) => {
        for (const row of rows) row.hidden = false;
        target.remove();
        this.connect();
        rows[0].focus();
      };
      for (const row of rows) row.hidden = true;
      rows[0].before(html("div", { class: "fold", role: "button", click: unfold }, `⋯ show ${rows.length} lines`));
    });
  },
};
