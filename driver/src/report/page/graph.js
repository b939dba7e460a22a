// The dependence graph of the chosen loop.

const KIND_NAMES = {
  flow: "write, then read", anti: "read, then write", output: "write, then write", live_out: "read after the loop",
};

function dependenceInWords(it) {
  const to = it.from[0] === it.to[0] ? it.to[1] : lineName(it.to);
  return [
    `${it.variable || "a value"}: ${KIND_NAMES[it.kind]}`,
    `${lineName(it.from)} → ${to}`,
    it.distance ? `distance ${it.distance}` : it.carried && "between iterations",
    it.bytes > 0 && size(it.bytes),
  ].filter(Boolean).join(" · ");
}

const graph = {
  dependences: null,
  level: "lines",
  diagram: null,
  /** A node or an edge. */
  selected: null,
  focused: false,

  /** Starts at the finest level that is small enough to take in, with the verdict's blocker selected. */
  open(loop) {
    const { levels } = (this.dependences = loop.dependences), blocker = blockerOf(loop);
    this.selected = blocker && { members: [blocker] };
    this.focused = false;
    this.draw(["lines", "blocks", "functions"].find((level) => levels[level].edges.length <= 24) ?? "callers");
    source.mark("lit", blocker ? [blocker.from, blocker.to] : [loop.at.line]);
  },

  /** The selection passes to the node or the edge that now stands for it. */
  draw(level) {
    const layout = this.dependences.levels[level], { list, total } = this.dependences, before = this.selected;
    this.level = level;
    for (const button of $("levels").children) button.ariaPressed = button.value === level;
    const withMembers = (edge) => ({ ...edge, members: edge.members.map((number) => list[number]) });
    this.diagram = new Diagram($("graph"), { ...layout, edges: layout.edges.map(withMembers) }, {
      node: (node) => ({
        class: node.lines.some((line) => hasLine(source.marks.blamed, line)) ? "node blamed" : "node",
        title: `${node.functions.join(", ")}\n${node.lines.map(lineName).join(", ")}`,
        click: () => this.choose(node, node.lines),
        dblclick: () => this.focus(!this.focused),
      }),
      edge: (edge) => ({
        class: `edge ${edge.certainty}${edge.carried ? " carried" : ""}`,
        title: edge.members.slice(0, 20).map((it) => `${it.certainty} ${dependenceInWords(it)}`).join("\n"),
        click: () => this.choose(edge, edge.members.flatMap((it) => [it.from, it.to])),
      }),
    });
    if (layout.nodes.length === 0) {
      show("graph", missing("No dependence of this loop is known, which does not show that it has none."));
    }
    this.leftOut = layout.left_out + total - list.length;
    source.mark("linked", list.flatMap((it) => [it.from, it.to]));
    this.select(before?.members
      ? this.diagram.edges.find((edge) => edge.members.includes(before.members[0]))
      : before && this.nodeAt(before.lines[0]));
  },

  nodeAt(line) {
    return this.diagram?.nodes.find((node) => hasLine(node.lines, line));
  },

  selectLine(line) {
    this.select(this.nodeAt(line));
    source.mark("lit", [line]);
    network.light(line);
  },

  choose(part, lines) {
    this.select(part);
    source.reveal(lines);
    network.light(null);
  },

  select(part) {
    this.selected = part ?? null;
    this.focused &&= Boolean(part);
    this.refresh();
  },

  focus(focused) {
    this.focused = focused && Boolean(this.selected);
    this.refresh();
  },

  /** Applies the legend's filters, the focus and the selection. */
  refresh() {
    if (!this.diagram) return;
    const { selected, focused, diagram } = this;
    const wanted = [...$("legend").querySelectorAll(":checked")].map((box) => box.value);
    const passes = (it) => wanted.includes(it.certainty) && (it.carried || !$("carried").checked);
    const passing = diagram.edges.filter(passes);
    const own = passing.filter((edge) => edge === selected || edge.ends.includes(selected));
    const near = new Set([selected, ...own.flatMap((edge) => edge.ends)]);
    diagram.light(selected?.members ? [selected, ...selected.ends] : selected ? [selected, ...own] : []);
    diagram.arrange({
      ...(focused ? { nodes: diagram.nodes.filter((node) => near.has(node)), edges: own } : { edges: passing }),
      labelled: selected ? own : passing.filter((edge) => edge.carried),
      selected,
    });
    $("focus").disabled = !selected;
    $("focus").ariaPressed = focused;
    const touches = (it) => !selected || hasLine(selected.lines, it.from) || hasLine(selected.lines, it.to);
    this.list((selected?.members ?? this.dependences.list.filter(touches)).filter(passes));
  },

  list(members) {
    const mark = (it, row) => {
      for (const other of rows) other.classList.toggle("lit", other === row);
      source.reveal([it.from, it.to]);
    };
    const rows = members.map((it) =>
      html("p", { class: it.certainty, role: "button", click: ({ currentTarget }) => mark(it, currentTarget) },
        html("b", {}, it.certainty), " ", dependenceInWords(it)));
    const whose = !this.selected ? "loop" : this.selected.members ? "selected edge" : "selected node";
    show("listed", `${counted(members.length, "dependence")} of the ${whose}`,
      this.leftOut > 0 && html("span", { class: "aside" }, `the graph leaves out ${this.leftOut}`));
    show("selection", rows);
    $("selection").scrollTop = 0;
    navigate($("selection"), rows);
  },
};
