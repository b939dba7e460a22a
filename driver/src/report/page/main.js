// Ties the panels to the controls and to each other.

const chosen = { loop: null, network: null };
const belongTogether = (loop, { line }) => loop.speed_ups.length > 0 && line && sameLine(loop.at.line, line);

function drawCharts() {
  drawCurve(chosen.network?.curve);
  const isOwn = chosen.loop && (!chosen.network || belongTogether(chosen.loop, chosen.network));
  drawSpeedUp(isOwn ? chosen.loop : null, chosen.network);
}

function chooseNetwork(it) {
  chosen.network = it;
  $("networks").value = report.networks.indexOf(it);
  network.draw(it);
  timeline.open(it);
  drawCharts();
}

function chooseLoop(loop) {
  chosen.loop = loop;
  describeLoop(loop);
  graph.open(loop.dependences);
  source.reveal([loop.at.line]);
  chooseNetwork(report.networks.find((it) => belongTogether(loop, it)));
}

function connectControls() {
  $("file").onchange = () => source.open(+$("file").value);
  $("networks").onchange = () => {
    const it = report.networks[$("networks").value];
    const loop = it && report.loops.find((loop) => belongTogether(loop, it));
    if (loop) chooseLoop(loop);
    chooseNetwork(it);
  };
  for (const button of $("levels").children) button.onclick = () => graph.draw(button.value);
  $("focus").onclick = () => graph.focus(!graph.focused);
  $("zoom").onclick = () => ($("zoom").ariaPressed = $("graph").classList.toggle("zoomed"));
  $("legend").onchange = () => graph.refresh();
  $("sliders").oninput = () => timeline.draw();
  addEventListener("resize", () => {
    timeline.draw();
    drawCharts();
  });
  addEventListener("keydown", ({ key, target }) => {
    if (key === "Escape") graph.select(null);
    if (key === "Enter" && target.matches(".node")) target.dispatchEvent(new MouseEvent("click"));
  });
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
  if (report.loops.length > 0) chooseLoop(report.loops[0]);
  else for (const part of [$("legend"), ...$("graph-panel").querySelectorAll(".buttons")]) part.hidden = true;
  if (!chosen.network) chooseNetwork(report.networks[0]);
}

start();
