// The dependence graph of the chosen loop. Each level comes already laid out.

const KIND_NAMES = {
  flow: "write, then read", anti: "read, then write", output: "write, then write", live_out: "read after the loop",
};

function dependenceInWords(it) {
  const to = it.from[0] === it.to[0] ? it.to[1] : lineName(it.to);
  return [
    `${it.variable || "a value"}: ${KIND_NAMES[it.kind]}`,
    `${lineName(it.from)} → ${to}`,
    it.distance ? `distance ${it.distance}` : it.carried && "carried",
    it.bytes > 0 && size(it.bytes),
  ].filter(Boolean).join(" · ");
}

const graph = {
  dependences: null,
  level: "lines",
  nodes: [],
  edges: [],
  selected: null,
  focused: false,

  /** Starts at the finest level that is small enough to take in. */
  open(dependences) {
    this.dependences = dependences;
    this.selected = null;
    const isSmall = (level) => dependences.levels[level].edges.length <= 24;
    this.draw(["lines", "blocks", "functions"].find(isSmall) ?? "callers");
  },

  draw(level) {
    const { nodes, edges, left_out } = this.dependences.levels[level];
    const before = this.selected?.lines[0];
    this.level = level;
    for (const button of $("levels").children) button.ariaPressed = button.value === level;
    this.nodes = nodes.map((facts) => {
      const node = { ...facts };
      node.element = drawNode(node, {
        class: "node",
        click: () => this.select(node),
        dblclick: () => this.focus(!this.focused),
        mouseenter: () => source.mark("lit", node.lines),
        mouseleave: () => source.mark("lit", this.selected?.lines ?? []),
      }, `${node.functions.join(", ")}\n${node.lines.map(lineName).join(", ")}`);
      return node;
    });
    this.edges = edges.map((facts) => {
      const members = facts.members.map((number) => this.dependences.list[number]);
      const edge = { ...facts, members, ends: facts.ends.map((number) => this.nodes[number]) };
      edge.element = drawEdge(edge, {
        class: `edge ${edge.certainty}${edge.carried ? " carried" : ""}`,
        click: () => this.selectEdge(edge),
      }, members.slice(0, 20).map(dependenceInWords).join("\n"));
      return edge;
    });
    this.leftOut = left_out + this.dependences.total - this.dependences.list.length;
    show("graph", nodes.length === 0
      ? missing("No dependence of this loop is known, which does not show that it has none.")
      : svg("svg", {}, [...this.edges, ...this.nodes].map((part) => part.element)));
    source.mark("linked", nodes.flatMap((node) => node.lines));
    this.select(before && this.nodeAt(before));
  },

  nodeAt(line) {
    return this.nodes.find((node) => node.lines.some((own) => sameLine(own, line)));
  },

  selectLine(line) {
    this.select(this.nodeAt(line), () => source.mark("lit", this.selected?.lines ?? [line]));
    this.selected?.element.scrollIntoView({ block: "nearest", inline: "nearest" });
    network.light(line);
  },

  select(node, highlight = () => source.reveal(node?.lines ?? [])) {
    this.selected = node ?? null;
    this.focused &&= Boolean(node);
    highlight();
    network.light(null);
    this.refresh();
  },

  selectEdge(edge) {
    source.reveal(edge.members.flatMap((it) => [it.from, it.to]));
    this.emphasise(edge.ends, [edge]);
  },

  focus(focused) {
    this.focused = focused && Boolean(this.selected);
    this.refresh();
  },

  /** Applies the legend's filters, the focus and the selection. */
  refresh() {
    const wanted = [...$("legend").querySelectorAll(":checked")].map((box) => box.value);
    const passing = this.edges.filter((edge) =>
      wanted.includes(edge.certainty) && (edge.carried || !$("carried").checked));
    const own = passing.filter((edge) => edge.ends.includes(this.selected));
    const near = new Set([this.selected, ...own.flatMap((edge) => edge.ends)]);
    for (const edge of this.edges) {
      edge.element.classList.toggle("gone", !(this.focused ? own : passing).includes(edge));
    }
    for (const node of this.nodes) {
      node.element.classList.toggle("gone", this.focused && !near.has(node));
      node.element.classList.toggle("selected", node === this.selected);
    }
    $("focus").disabled = !this.selected;
    $("focus").ariaPressed = this.focused;
    if (this.nodes.length > 0) crop($("graph").firstChild);
    this.emphasise([this.selected], own);
  },

  emphasise(nodes, edges) {
    for (const node of this.nodes) node.element.classList.toggle("lit", nodes.includes(node));
    for (const edge of this.edges) edge.element.classList.toggle("lit", edges.includes(edge));
    const members = edges.flatMap((edge) => edge.members).sort((a, b) => b.carried - a.carried);
    show("selection",
      this.leftOut > 0 && html("p", { class: "warning" },
        `Too large to draw whole: ${counted(this.leftOut, "dependence")} left out at this level.`),
      members.map((it) => html("p", { class: it.certainty }, html("b", {}, it.certainty), " ", dependenceInWords(it))),
      !nodes[0] && html("p", { class: "sequential" }, "Click a node, an edge or a marked line to see its dependences."));
  },
};
