// A lane of firings for each worker, over the number of batches in flight.

const TRACE_COMMANDS = "kpn cc -O2 SOURCES -o program\nKPN_TRACE=trace ./program\nkpn report --trace trace SOURCES";
/** This many spans are in view at first. They are from the middle, where the run has settled. */
const FIRST_SPANS = 100;
/** The names of a period, from the longest. */
const PERIOD_NAMES = { outside: ["outside any network", "outside"], other: ["another network", "other"] };

const spanInWords = ([row, , length, name, batch]) =>
  `worker ${row + 1}, ${name === "stall" ? name : `${name}, batch ${batch}`}: ${duration(length)}`;

function totalsInWords({ totals: { own = 0, other = 0, outside = 0 }, busy_ns }) {
  const all = own + other + outside, part = (ns) => `${duration(ns)} (${percent(ns / all)})`;
  const busy = busy_ns.reduce((sum, ns) => sum + ns, 0) / Math.max(own, 1);
  return [
    `From its first start to its last firing, this network ran for ${part(own)}, with `,
    html("b", {}, `${busy.toFixed(1)} of ${counted(busy_ns.length, "worker")} busy`), " on average. ",
    other > 0 && `Other networks ran for ${part(other)}. `,
    outside > 0 && `For ${part(outside)} the program was outside any network: it ran sequentially, or wrote the trace.`,
  ];
}

const timeline = {
  trace: null,
  /** The time in the middle of the view. */
  middle: 0,

  open(chosen) {
    this.trace = chosen?.timeline?.spans.length > 0 ? chosen.timeline : null;
    $("sliders").hidden = !this.trace;
    show("firing");
    if (!this.trace) {
      show("totals");
      return show("timeline", report.traced
        ? missing("The trace has no firing of this network.")
        : missing("For a timeline and measured task times, trace a run:", TRACE_COMMANDS));
    }
    const { spans } = this.trace;
    this.length = spans.reduce((end, [, start, length]) => Math.max(end, start + length), 1);
    // The zoom is logarithmic, from all the spans down to about one.
    const median = spans.map((span) => span[2]).sort((a, b) => a - b)[spans.length >> 1];
    this.mostZoom = Math.max(spans.length, this.length / Math.max(median, 1), 2);
    const first = Math.max(0, (spans.length - FIRST_SPANS) >> 1), from = spans[first][1];
    const view = Math.max((spans[first + FIRST_SPANS]?.[1] ?? this.length) - from, 1);
    $("scale").value = Math.log(this.length / view) / Math.log(this.mostZoom);
    this.middle = from + view / 2;
    show("totals", html("p", {}, totalsInWords(this.trace)));
    this.draw();
  },

  view() {
    return this.length / this.mostZoom ** $("scale").value;
  },

  moveTo(position) {
    this.middle = this.view() / 2 + (this.length - this.view()) * position;
    this.draw();
  },

  /** A slider's own step would skip many views of a long trace. */
  moveBy(views) {
    this.middle += views * this.view();
    this.draw();
  },

  draw() {
    if (!this.trace) return;
    const { busy_ns, totals, spans, periods, in_flight, total } = this.trace, lanes = busy_ns.length;
    const view = this.view(), from = Math.max(0, Math.min(this.length - view, this.middle - view / 2));
    this.middle = from + view / 2;
    $("position").value = from / Math.max(this.length - view, 1);
    const width = $("timeline").clientWidth, left = 64, right = width - 74, top = 8;
    const lane = Math.max(15, Math.min(40, 120 / lanes)), bottom = top + lanes * lane - 4, base = bottom + 44;
    const x = (time) => left + (right - left) * Math.min(1, Math.max(0, (time - from) / view));
    const isVisible = (start, length) => start + length >= from && start <= from + view;
    const across = (start, length) => ({ x: x(start), width: Math.max(0.8, x(start + length) - x(start)) });
    const label = (y, text) => svg("text", { x: left - 6, y, "text-anchor": "end" }, text);

    const backdrop = periods.filter(({ start, length }) => isVisible(start, length)).map(({ start, length, activity }) => {
      const place = across(start, length), names = PERIOD_NAMES[activity] ?? [];
      const whole = names[0] && `${names[0]}, ${duration(length)}`;
      const name = [whole, ...names].find((name) => name?.length * 6 < place.width);
      return svg("g", { class: `period ${activity}` }, whole && svg("title", {}, whole),
        svg("rect", { ...place, y: top, height: bottom - top }),
        name && svg("text", { x: place.x + place.width / 2, y: (top + bottom) / 2 + 3, "text-anchor": "middle" }, name));
    });
    const bars = spans.filter(([, start, length]) => isVisible(start, length)).map((span) => {
      const [row, start, length, name] = span, describe = () => show("firing", spanInWords(span));
      return svg("rect", {
        class: name === "stall" ? "stall" : "span", style: `--task:${taskColour(name)}`, role: "button",
        ...across(start, length), y: top + row * lane, height: lane - 4, "data-lane": row,
        focus: describe, click: () => (describe(), network.chooseTask(name)),
      }, svg("title", {}, spanInWords(span)));
    }).sort((a, b) => a.dataset.lane - b.dataset.lane);
    const workers = busy_ns.map((ns, row) => [
      label(top + 1 + (row + 0.5) * lane, `worker ${row + 1}`),
      svg("text", { class: "busy", x: right + 6, y: top + 1 + (row + 0.5) * lane }, `${percent(ns / (totals.own || 1))} busy`),
    ]);

    const first = Math.max(0, in_flight.findLastIndex(([time]) => time <= from));
    const counts = in_flight.slice(first).filter(([time]) => time <= from + view);
    const most = counts.reduce((most, [, count]) => Math.max(most, count), 1);
    const steps = counts.map(([time, count]) => `H${x(time).toFixed(1)}V${base - (34 * count) / most}`);
    const digits = Math.max(0, Math.ceil(Math.log10(2e7 / view))), parts = width < 520 ? 2 : 4;
    const ticks = Array.from({ length: parts + 1 }, (_, tick) => from + (view * tick) / parts).map((time) => [
      svg("line", { class: "grid", x1: x(time), x2: x(time), y1: bottom, y2: base + 4 }),
      svg("text", { x: x(time), y: base + 15, "text-anchor": "middle" }, `${(time / 1e6).toFixed(digits)} ms`),
    ]);
    const tasks = [...new Set(spans.map((span) => span[3]))].filter((name) => name !== "stall")
      .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    show("timeline",
      svg("svg", { class: "chart", height: base + 22 }, ticks, backdrop, bars, workers,
        svg("path", { class: "flight", d: `M${left},${base}${steps.join("")}H${right}V${base}z` }),
        label(base - 20, "batches"), label(base - 8, `0 to ${most}`)),
      caption(tasks.map((name) => keyed(taskColour(name), name)),
        keyed("var(--stall)", "stall: nothing to fire"), keyed("var(--own)", "scheduling or idle"),
        Object.entries(PERIOD_NAMES).map(([activity, [name]]) => totals[activity] > 0 && keyed(`var(--${activity})`, name))),
      total > spans.length && caption(`Only the first ${spans.length} of ${counted(total, "span")} are here, ` +
        "but the figures are of all. Perfetto opens the whole trace."));
    const startsLane = new Set(bars.filter((bar, index) => bar.dataset.lane !== bars[index - 1]?.dataset.lane));
    navigate($("timeline"), bars, { major: (bar) => startsLane.has(bar) });
  },
};
