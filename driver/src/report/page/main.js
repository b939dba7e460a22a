// Ties the panels to the controls and to each other.

const chosen = { loop: null, network: null };

/** A loop that was inlined into several functions has a network in each. */
function belongTogether(loop, network) {
  const isAt = (it) => isParallel(loop) && it.line && sameLine(loop.at.line, it.line);
  const isInHost = (it) => isAt(it) && it.function === loop.at.functions.at(-1);
  return report.networks.some(isInHost) ? isInHost(network) : isAt(network);
}

function showPanel(id, isShown) {
  $(id).hidden = document.querySelector(`nav [href="#${id}"]`).hidden = !isShown;
}

function drawCharts() {
  const { loop, network } = chosen;
  const own = loop && isParallel(loop) && (!network || belongTogether(loop, network)) ? loop : null;
  const panels = { "timeline-panel": network, "curve-panel": network, "speed-up-panel": own || network };
  for (const [id, subject] of Object.entries(panels)) showPanel(id, subject);
  if (network) drawCurve(network.curve);
  if (own || network) drawSpeedUp(own, network);
}

function chooseNetwork(it) {
  chosen.network = it;
  $("networks").value = report.networks.indexOf(it);
  network.draw(it);
  drawCharts();
  timeline.open(it);
}

function chooseLoop(loop) {
  chosen.loop = loop;
  describeLoop(loop);
  const blamed = blamedLines(loop);
  source.mark("head", [loop.at.line]);
  source.mark("blamed", blamed);
  graph.open(loop);
  if (!source.bringIntoView([...blamed, loop.at.line])) source.bringIntoView(blamed);
  chooseNetwork(report.networks.find((it) => belongTogether(loop, it)));
}

function connectControls() {
  $("file").onchange = () => source.open(+$("file").value);
  $("networks").onchange = () => {
    const it = report.networks[$("networks").value];
    const loop = it && report.loops.find((loop) => belongTogether(loop, it));
    if (loop) chooseLoop(loop);
    else if (it?.line) graph.choose(null, [it.line]);
    chooseNetwork(it);
  };
  for (const button of $("levels").children) button.onclick = () => graph.draw(button.value);
  $("focus").onclick = () => graph.focus(!graph.focused);
  $("legend").onchange = () => graph.refresh();
  $("scale").oninput = () => timeline.draw();
  $("position").oninput = () => timeline.moveTo($("position").value);
  $("position").onkeydown = (event) => {
    const views = { ArrowLeft: -0.25, ArrowDown: -0.25, ArrowRight: 0.25, ArrowUp: 0.25, PageDown: -1, PageUp: 1 }[event.key];
    if (!views) return;
    event.preventDefault();
    timeline.moveBy(views);
  };
  // A phone changes the window's height whenever its address bar comes or goes.
  let width = innerWidth;
  addEventListener("resize", () => {
    if (width === innerWidth) return;
    width = innerWidth;
    graph.refresh();
    network.refresh();
    timeline.draw();
    drawCharts();
    source.bringIntoView(source.wanted.filter(([file]) => file === source.file));
  });
  addEventListener("keydown", ({ key }) => key === "Escape" && graph.choose(null, []));
}

function start() {
  const name = report.files[0]?.name ?? "";
  document.title = `${name} - kpn report`;
  show("summary", [name, counted(report.loops.length, "loop"), counted(report.networks.length, "network"),
    counted(report.runs, "profiled run")].join("  ·  "));
  show("notes", report.notes.map((note) => html("p", {}, note)));
  show("file", report.files.map((file, value) => html("option", { value }, file.name))
    .filter((option) => option.text));
  show("networks", html("option", { value: -1, hidden: "" }, "none"), report.networks.map((it, value) =>
    html("option", { value }, it.line ? `${it.function}, ${lineName(it.line)}` : it.function)));
  connectControls();
  listLoops(chooseLoop);
  if (report.files.length > 0) source.open(0);
  if (report.loops.length > 0) return chooseLoop(report.loops[0]);
  showPanel("graph-panel", false);
  chooseNetwork(report.networks[0]);
}

start();
