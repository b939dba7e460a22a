// The tasks and buffers of the chosen network.

function bufferInWords({ name, kind, capacity, bytes }) {
  const room = capacity === null ? "no room of its own"
    : kind === "lines" ? counted(capacity, "row")
    : `${counted(capacity, "token")} of ${size(bytes)} = ${size(capacity * bytes)}`;
  return `${name} (${kind.replace("_", " ")}): ${room}`;
}

const network = {
  diagram: null,
  /** A task or an edge. */
  selected: null,

  draw(chosen) {
    this.diagram = this.selected = null;
    show("buffers");
    show("limit");
    if (!chosen) {
      return show("network", missing(report.networks.length > 0
        ? "This loop has no network. Choose one above."
        : "No loop became a network. Each verdict says why, and a profile may suggest hints for --hints=FILE."));
    }
    this.diagram = new Diagram($("network"), chosen.graph, {
      node: (task) => ({
        class: task.bottleneck ? "node bottleneck" : "node",
        style: `--task:${taskColour(task.name)}`,
        title: [task.text[0], ...task.functions].join("\n"),
        click: () => this.choose(task),
      }),
      edge: (edge) => ({
        class: edge.buffers.length > 0 ? "edge" : "edge order",
        title: edge.buffers.map(bufferInWords).join("\n") || "order only",
        click: () => this.choose(edge),
      }),
    });
    show("limit", caption("Each task shows its share of the work and its time for one iteration. ×N is a buffer's capacity. ",
      `On 64 cores, by ${chosen.measured ? "traced" : "estimated"} times, the limit is `,
      html("b", {}, chosen.limit), "."));
    const rows = this.diagram.edges.filter((edge) => edge.buffers.length > 0).map((edge) =>
      (edge.row = html("p", { role: "button", click: () => this.choose(edge) },
        html("b", {}, edge.ends.map((task) => task.name).join(" → ")), " ", edge.buffers.map(bufferInWords).join(" · "))));
    show("buffers", rows);
    navigate($("buffers"), rows);
    this.refresh();
  },

  refresh() {
    this.diagram?.arrange({ selected: this.selected });
  },

  chooseTask(name) {
    const task = this.diagram.nodes.find((task) => task.name === name);
    if (task) this.choose(task);
  },

  /** A buffer that has no lines of its own stands for those of its tasks. */
  choose(part) {
    const own = part.lines ?? part.buffers.flatMap((buffer) => buffer.lines);
    graph.select(null);
    this.emphasise([part], part);
    source.reveal(own.length > 0 ? own : (part.ends ?? []).flatMap((task) => task.lines));
  },

  /** Highlights the tasks that run a line. */
  light(line) {
    if (this.diagram) this.emphasise(this.diagram.nodes.filter((task) => line && hasLine(task.lines, line)), null);
  },

  emphasise(parts, selected) {
    this.selected = selected;
    this.diagram.light(parts);
    for (const edge of this.diagram.edges) edge.row?.classList.toggle("lit", edge === selected);
  },
};
