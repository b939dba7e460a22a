// Boxes and arrows, always large enough to read: in layers if those fit the panel's width, and
// otherwise as one column with the edges beside it.

/** As in `layout.rs`. */
const [LETTER_WIDTH, LINE_HEIGHT] = [7, 15];
const LEAST_SCALE = 0.85;
const MARGIN = 8;

class Diagram {
  /** `looks.node` and `looks.edge` give each part its attributes and its `title`. */
  constructor(panel, { layered, nodes, edges }, looks) {
    const group = ({ title, ...attributes }, ...children) =>
      svg("g", { role: "button", ...attributes }, svg("title", {}, title), children);
    this.panel = panel;
    this.nodes = nodes.map((node) => ({ ...node }));
    this.edges = edges.map((edge) => ({ ...edge, ends: edge.ends.map((number) => this.nodes[number]) }));
    for (const node of this.nodes) {
      node.element = group(looks.node(node), svg("rect", { rx: 5 }),
        node.text.map((line, row) => svg("text", { y: 12.5 + LINE_HEIGHT * row }, line)));
    }
    for (const edge of this.edges) {
      edge.element = group(looks.edge(edge), svg("path", {}), svg("path", { class: "grip" }), svg("text", {}, edge.label));
    }
    this.picture = svg("svg", {}, [...this.edges, ...this.nodes].map((part) => part.element));
    panel.replaceChildren(this.picture);
    panel.scrollTo(0, 0);
    if (layered) this.inLayers();
    this.layeredWidth = layered ? this.picture.getBBox().width + 2 * MARGIN : Infinity;
  }

  /** Shows only `nodes` and `edges`. A column has room for the labels of the `labelled` edges only. */
  arrange({ nodes = this.nodes, edges = this.edges, labelled = edges, selected } = {}) {
    if (this.nodes.length === 0) return;
    const shown = new Set([...nodes, ...edges]);
    for (const part of [...this.nodes, ...this.edges]) part.element.toggleAttribute("hidden", !shown.has(part));
    const room = this.panel.clientWidth;
    const isColumn = nodes.length < this.nodes.length || this.layeredWidth * LEAST_SCALE > room;
    this.picture.classList.toggle("column", isColumn);
    if (isColumn) this.inColumn(nodes, edges, labelled, selected, room);
    else this.inLayers();

    const box = this.picture.getBBox(), [width, height] = [box.width + 2 * MARGIN, box.height + 2 * MARGIN];
    // A column keeps its left edge, so that nothing moves when its labels change.
    const left = isColumn ? 0 : box.x - MARGIN, across = isColumn ? Math.max(room, box.x + box.width + 2) : width;
    const scale = isColumn ? 1 : Math.min(1, room / width);
    fill(this.picture, { viewBox: [left, box.y - MARGIN, across, height], width: across * scale, height: height * scale }, []);

    const order = nodes.flatMap((node) => [node, ...edges.filter((edge) => edge.ends[0] === node)]);
    navigate(this.panel, order.map((part) => part.element),
      { current: selected?.element, major: (item) => item.matches(".node") });
    if (shown.has(selected) && selected !== this.selected) scrollPanel(this.panel, selected.element);
    this.selected = selected;
  }

  light(parts) {
    const lit = new Set(parts);
    this.picture.classList.toggle("has-lit", lit.size > 0);
    for (const part of [...this.nodes, ...this.edges]) {
      part.element.classList.toggle("lit", lit.has(part));
      part.element.ariaPressed = part === parts[0];
    }
  }

  placeNode({ element }, [x, y, width, height], textAt) {
    element.setAttribute("transform", `translate(${x},${y})`);
    fill(element.querySelector("rect"), { width, height }, []);
    for (const text of element.querySelectorAll("text")) text.setAttribute("x", textAt);
  }

  placeEdge({ element }, { path, reversed, label_at }) {
    const [, line, grip, label] = element.children, head = (isHere) => (isHere ? "url(#head)" : "none");
    fill(line, { d: path, "marker-start": head(reversed), "marker-end": head(!reversed) }, []);
    grip.setAttribute("d", path);
    label.toggleAttribute("hidden", !label_at);
    if (label_at) fill(label, { x: label_at[0], y: label_at[1] }, []);
  }

  inLayers() {
    for (const node of this.nodes) this.placeNode(node, node.box, node.box[2] / 2);
    for (const edge of this.edges) this.placeEdge(edge, edge);
  }

  inColumn(nodes, edges, labelled, selected, room) {
    const rows = new Map(nodes.map((node, row) => [node, row]));
    const lanes = lanesOf(edges.map((edge) => edge.ends.map((node) => rows.get(node)).sort((a, b) => a - b)));
    const width = LETTER_WIDTH * Math.max(...nodes.flatMap((node) => node.text.map((line) => line.length))) + 12;
    const count = Math.max(0, ...lanes) + 1, [forLabels, nearest] = [130, 16];
    const pitch = Math.min(12, Math.max(44, room - width - forLabels - nearest - MARGIN) / count);
    const x = Math.round(MARGIN + nearest + pitch * (count - 1)), middles = new Map();
    let y = 0;
    for (const node of nodes) {
      const height = node.text.length * LINE_HEIGHT + 10;
      this.placeNode(node, [x, y, width, height], 6);
      middles.set(node, y + height / 2);
      y += height + 8;
    }
    // A label stands beside the far end of its edge, after the labels that are there already.
    const taken = new Map(), wanted = new Set(labelled);
    const labelAt = (edge) => {
      const node = edge.ends[1] === selected ? edge.ends[0] : edge.ends[1], from = taken.get(node) ?? x + width + 6;
      const to = from + edge.label.length * (LETTER_WIDTH - 0.6);
      if (!wanted.has(edge) || (taken.has(node) && to > room - 2)) return null;
      taken.set(node, to + 8);
      return [from, middles.get(node)];
    };
    edges.forEach((edge, index) => {
      const [from, to] = [middles.get(edge.ends[0]) + 6, middles.get(edge.ends[1]) - 6];
      const lane = x - nearest - pitch * lanes[index], bend = 5 * Math.sign(to - from);
      const path = `M${x},${from}H${lane + 5}q-5,0 -5,${bend}V${to - bend}q0,${bend} 5,${bend}H${x}`;
      this.placeEdge(edge, { path, label_at: labelAt(edge) });
    });
  }
}

/** A lane for each range of rows. Those that overlap get different ones, and the short get the first. */
function lanesOf(ranges) {
  const lanes = [], numbers = [], length = (index) => ranges[index][1] - ranges[index][0];
  for (const index of [...ranges.keys()].sort((a, b) => length(a) - length(b))) {
    const [first, last] = ranges[index];
    const free = lanes.findIndex((lane) => lane.every(([from, to]) => to < first || last < from));
    numbers[index] = free < 0 ? lanes.push([]) - 1 : free;
    lanes[numbers[index]].push(ranges[index]);
  }
  return numbers;
}
