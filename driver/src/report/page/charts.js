// The throughput/memory curve and the speed-up by core count.

const CORES = [1, 2, 4, 8, 16, 32, 64];
const [BLUE, GREEN, ORANGE] = ["#2458c5", "#17794a", "#c9500a"];

/** Four or so round steps from 0 to at least `most`. */
function roundTicks(most, base = 10) {
  const unit = base ** Math.floor(Math.log(most / 4) / Math.log(base));
  const step = [1, 2, 5, 10].map((factor) => factor * unit).find((step) => 4 * step >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, tick) => tick * step);
}

/** An axis has `ticks`, their `name`, and perhaps a `scale` and the `room` that a name needs.
    A point is [x, y, tip]. */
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
  const crowded = width / across.ticks.length < across.room;
  return svg("svg", { class: "chart", height, "aria-hidden": true },
    up.ticks.map((tick) => [
      svg("line", { class: "grid", x1: 44, x2: width - 26, y1: y(tick), y2: y(tick) }),
      svg("text", { x: 38, y: y(tick) + 3, "text-anchor": "end" }, up.name(tick)),
    ]),
    across.ticks.filter((_, index) => !crowded || index % 2 === 0)
      .map((tick) => svg("text", { x: x(tick), y: height - 5, "text-anchor": "middle" }, across.name(tick))),
    series.map(draw));
}

function drawCurve(curve) {
  if (!(curve.points?.length > 0)) return show("curve", missing(`No curve: ${curve.problem ?? "the search gave up"}.`));
  const point = ({ slots, bytes, rate }) =>
    [bytes, rate, `${counted(slots, "slot")}, ${size(bytes)}: ${compact(rate)} iterations a second`];
  const points = curve.points.map(point), [bytes, rate] = points.at(-1);
  const reached = curve.points.findLast(({ slots }) => slots <= curve.slots) ?? curve.points[0];
  const chosen = point({ ...curve, rate: reached.rate });
  const row = (name, { slots, bytes, rate }) => [name, slots, size(bytes), compact(rate)];
  show("curve",
    chart("curve", { ticks: roundTicks(Math.max(bytes, curve.bytes), 2), name: size, room: 70 },
      { ticks: roundTicks(rate), name: compact },
      [{ points, colour: BLUE, stepped: true, radius: 2 }, { points: [chosen], colour: ORANGE, radius: 4.5 }]),
    table(["ring", "slots", "memory", "iterations/s"], [
      row(keyed(BLUE, "smallest"), curve.points[0]),
      row(keyed(ORANGE, "chosen"), { ...curve, rate: reached.rate }),
      row(keyed(BLUE, "fastest"), curve.points.at(-1)),
    ]),
    caption("By estimated times, with enough cores. A slot holds the buffers of one iteration in flight.",
      curve.assumed && " Sizes that only a run knows are assumed.",
      !curve.complete && " The search ended early, so points may be missing."));
}

/** Each has a `name`, its `gains` from 2 cores on, and its `meaning`. */
function speedUps(loop, network) {
  const trips = loop?.entries > 0 ? loop.iterations / loop.entries : Infinity;
  const estimate = {
    name: "estimate", colour: BLUE, gains: loop?.speed_ups ?? network.estimated,
    meaning: (loop ? "the compiler's figure for this loop, as in the verdict."
      : `the mapping of the network in ${network.function}, by estimated times. No verdict here describes it.`) +
      (trips < CORES.at(-1) ? ` It assumes a long loop; this one had ${compact(trips)} iterations.` : ""),
  };
  const traced = network?.measured && {
    name: "from trace", colour: GREEN, gains: network.measured,
    meaning: "predicted for this loop from the task times and the length of the traced runs.",
  };
  // Amdahl's law.
  const share = Math.min(loop?.share, 1), whole = share > 0 && {
    name: "program", colour: ORANGE, dashes: "3 5", radius: 1.5,
    gains: (traced || estimate).gains.map((gain) => 1 / (1 - share * (1 - 1 / gain))),
    meaning: `the row above for the whole program, if only this loop's ${percent(share)} of it is parallel.`,
  };
  return [estimate, traced, whole].filter(Boolean);
}

function drawSpeedUp(loop, network) {
  const series = speedUps(loop, network), most = Math.max(1, ...series.flatMap(({ gains }) => gains));
  const times = (gain) => `${gain.toFixed(1)}×`;
  const points = (gains) => [1, ...gains].map((gain, at) => [CORES[at], gain, times(gain)]);
  show("speed-up",
    chart("speed-up", { ticks: CORES, scale: Math.log2, name: (cores) => (cores > 1 ? `${cores}` : "1 core") },
      { ticks: roundTicks(most), name: (gain) => `${compact(gain)}×` },
      series.map((it) => ({ ...it, points: points(it.gains) }))),
    table(["cores", ...CORES.slice(1)], series.map(({ name, colour, gains }) => [keyed(colour, name), ...gains.map(times)])),
    series.map(({ name, meaning }) => caption(html("b", {}, name), `: ${meaning}`)));
}
