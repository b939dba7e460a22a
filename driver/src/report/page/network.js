// The tasks and buffers of the chosen network.

function bufferInWords({ name, kind, capacity, bytes }) {
  const room = capacity === null ? "no room of its own"
    : kind === "lines" ? counted(capacity, "row") : `${counted(capacity, "token")} of ${size(bytes)}`;
  return `${name}: ${kind.replace("_", " ")}, ${room}`;
}

const network = {
  tasks: [],

  draw(chosen) {
    this.tasks = [];
    show("limit", chosen && `On 64 cores, by ${chosen.measured ? "measured" : "estimated"} times, ` +
      `the limit is ${chosen.limit}. ×N is a buffer's capacity.`);
    if (!chosen) {
      return show("network", missing(report.networks.length > 0
        ? "This loop has no network. Choose one above."
        : "No loop became a network. Each verdict says why, and a profile may suggest hints for --hints=FILE."));
    }
    this.tasks = chosen.graph.nodes.map((task) => {
      const element = drawNode(task, {
        class: task.bottleneck ? "node bottleneck" : "node",
        style: `--task:${taskColour(task.name)}`,
        click: () => this.select(task.name),
      }, `${duration(task.time_ns)} an iteration\n${task.functions.join(", ")}`);
      const [x, y, width] = task.box;
      if (task.bottleneck) element.append(svg("text", { class: "flag", x: x + width / 2, y: y - 9 }, "bottleneck"));
      return { ...task, element };
    });
    const edges = chosen.graph.edges.map((edge) => drawEdge(edge, {
      class: edge.buffers.length > 0 ? "edge" : "edge order",
      click: () => source.reveal(edge.buffers.flatMap((buffer) => buffer.lines)),
    }, edge.buffers.map(bufferInWords).join("\n") || "order only"));
    show("network", svg("svg", {}, edges, this.tasks.map((task) => task.element)));
    crop($("network").firstChild);
  },

  select(name) {
    for (const task of this.tasks) {
      task.element.classList.toggle("lit", task.name === name);
      if (task.name === name) source.reveal(task.lines);
    }
  },

  /** Highlights the tasks that run a line. */
  light(line) {
    for (const task of this.tasks) {
      task.element.classList.toggle("lit", Boolean(line) && task.lines.some((own) => sameLine(own, line)));
    }
  },
};
