// The throughput/memory curve and the speed-up by core count.

const CORES = [1, 2, 4, 8, 16, 32, 64];
const [BLUE, GREEN, ORANGE] = ["#2458c5", "#17794a", "#c9500a"];

/** Four or so round steps from 0 to at least `most`. */
function roundTicks(most, base = 10) {
  const unit = base ** Math.floor(Math.log(most / 4) / Math.log(base));
  const step = [1, 2, 5, 10].map((factor) => factor * unit).find((step) => 4 * step >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, tick) => tick * step);
}

/** An axis has `ticks`, their `name` and perhaps a `scale`. A point is [x, y, tip]. */
function chart(id, across, up, series) {
  const width = $(id).clientWidth, height = 152;
  const place = ({ ticks, scale = (value) => value }, from, to) => (value) =>
    from + ((to - from) * (scale(value) - scale(ticks[0]))) / (scale(ticks.at(-1)) - scale(ticks[0]));
  const x = place(across, 44, width - 26), y = place(up, height - 20, 12);
  const draw = ({ points, colour, stepped, dashes = "none", radius = 2.5 }) => [
    svg("path", {
      class: "series", stroke: colour, "stroke-dasharray": dashes,
      d: points.map(([a, b], at) => (at && stepped ? `H${x(a)}V${y(b)}` : `${at ? "L" : "M"}${x(a)},${y(b)}`)).join(""),
    }),
    points.map(([a, b, tip]) => tip && svg("circle", { cx: x(a), cy: y(b), r: radius, fill: colour }, svg("title", {}, tip))),
  ];
  return svg("svg", { class: "chart", height },
    up.ticks.map((tick) => [
      svg("line", { class: "grid", x1: 44, x2: width - 26, y1: y(tick), y2: y(tick) }),
      svg("text", { x: 38, y: y(tick) + 3, "text-anchor": "end" }, up.name(tick)),
    ]),
    across.ticks.map((tick) => svg("text", { x: x(tick), y: height - 5, "text-anchor": "middle" }, across.name(tick))),
    series.map(draw));
}

function drawCurve(curve) {
  if (!curve) return show("curve", missing("Only a loop with a network has this curve."));
  if (!(curve.points?.length > 0)) return show("curve", missing(`No curve: ${curve.problem ?? "the search gave up"}.`));
  const point = ({ slots, bytes, rate }) =>
    [bytes, rate, `${counted(slots, "slot")}, ${size(bytes)}: ${compact(rate)} iterations a second`];
  const points = curve.points.map(point), [bytes, rate] = points.at(-1);
  const reached = curve.points.findLast(({ slots }) => slots <= curve.slots) ?? curve.points[0];
  const chosen = point({ ...curve, rate: reached.rate });
  show("curve",
    chart("curve", { ticks: roundTicks(Math.max(bytes, curve.bytes), 2), name: size }, { ticks: roundTicks(rate), name: compact },
      [{ points, colour: BLUE, stepped: true, radius: 2 }, { points: [chosen], colour: ORANGE, radius: 4.5 }]),
    caption(swatch(BLUE), "estimated iterations a second", swatch(ORANGE), `chosen: ${counted(curve.slots, "slot")}`,
      curve.assumed && ". Sizes that only a run knows are assumed",
      !curve.complete && ". The search ended early, so points may be missing"));
}

function drawSpeedUp(loop, chosen) {
  const estimated = chosen?.estimated ?? loop?.speed_ups ?? [];
  if (estimated.length === 0) return show("speed-up", missing("Only a loop with a network has a speed-up."));
  // Amdahl's law, with the rest of the program left sequential.
  const whole = loop?.share > 0 &&
    (chosen?.measured ?? estimated).map((gain) => 1 / (1 - Math.min(loop.share, 1) * (1 - 1 / gain)));
  const series = [
    ["estimated times", BLUE, estimated], ["traced times", GREEN, chosen?.measured], ["whole program", ORANGE, whole],
  ]
    .filter(([, , gains]) => gains)
    .map(([name, colour, gains]) => ({
      name, colour,
      // It often lies on top of another.
      ...(gains === whole && { dashes: "3 5", radius: 1.5 }),
      points: [1, ...gains].map((gain, at) => [CORES[at], gain, `${name}: ${gain.toFixed(1)}× on ${counted(CORES[at], "core")}`]),
    }));
  const trips = loop?.entries > 0 ? loop.iterations / loop.entries : Infinity;
  const most = Math.max(...series.flatMap(({ points }) => points.map((point) => point[1])));
  show("speed-up",
    chart("speed-up", { ticks: CORES, scale: Math.log2, name: (cores) => (cores > 1 ? `${cores}` : "1 core") },
      { ticks: roundTicks(most), name: (gain) => `${compact(gain)}×` }, series),
    caption(series.map(({ name, colour }) => [swatch(colour), name])),
    trips < CORES.at(-1) && caption(`Estimates assume a long loop; this one had ${compact(trips)} iterations.`));
}
