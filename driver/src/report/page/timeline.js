// A lane of firings for each worker, over the number of batches in flight.

const TRACE_COMMANDS = "kpn cc -O2 SOURCES -o program\nKPN_TRACE=trace ./program\nkpn report --trace trace SOURCES";
/** This many spans are in view at first. They are from the middle, where the run has settled. */
const FIRST_SPANS = 100;

const timeline = {
  trace: null,

  open(chosen) {
    this.trace = chosen?.timeline?.spans.length > 0 ? chosen.timeline : null;
    $("sliders").hidden = !this.trace;
    if (!this.trace) {
      return show("timeline", report.traced
        ? missing(chosen ? "The trace has no firing of this network." : "This loop has no network.")
        : missing("For a timeline and measured task times, trace a run:", TRACE_COMMANDS));
    }
    const { spans } = this.trace;
    this.length = spans.reduce((end, [, start, length]) => Math.max(end, start + length), 1);
    // The zoom is logarithmic, from all the spans down to about one.
    this.mostZoom = Math.max(spans.length, 2);
    const first = Math.max(0, (spans.length - FIRST_SPANS) >> 1), from = spans[first][1];
    const view = Math.max((spans[first + FIRST_SPANS]?.[1] ?? this.length) - from, 1);
    $("scale").value = Math.log(this.length / view) / Math.log(this.mostZoom);
    $("position").value = from / Math.max(this.length - view, 1);
    this.draw();
  },

  draw() {
    if (!this.trace) return;
    const { lanes, spans, in_flight, total } = this.trace;
    const view = this.length / this.mostZoom ** $("scale").value;
    const from = (this.length - view) * $("position").value;
    const width = $("timeline").clientWidth, left = 64, right = width - 32;
    const lane = Math.max(13, Math.min(44, 92 / lanes)), base = 10 + lanes * lane + 42;
    const x = (time) => left + (right - left) * Math.min(1, Math.max(0, (time - from) / view));
    const label = (y, text) => svg("text", { x: left - 6, y, "text-anchor": "end" }, text);

    const visible = spans.filter(([, start, length]) => start + length >= from && start <= from + view);
    const bars = visible.map(([row, start, length, name, batch]) => svg("rect", {
      class: name === "stall" ? "stall" : "span", style: `--task:${taskColour(name)}`,
      x: x(start), y: 10 + row * lane, width: Math.max(0.8, x(start + length) - x(start)), height: lane - 4,
      click: () => network.select(name),
    }, svg("title", {}, `${name === "stall" ? name : `${name}, batch ${batch}`}: ${duration(length)}`)));
    const first = Math.max(0, in_flight.findLastIndex(([time]) => time <= from));
    const counts = in_flight.slice(first).filter(([time]) => time <= from + view);
    const most = counts.reduce((most, [, count]) => Math.max(most, count), 1);
    const steps = counts.map(([time, count]) => `H${x(time).toFixed(1)}V${base - (34 * count) / most}`);
    const digits = Math.max(0, Math.ceil(Math.log10(2e7 / view)));
    const instant = (time) => `${(time / 1e6).toFixed(digits)} ms`;
    const ticks = [0, 1, 2, 3, 4].map((tick) => from + (view * tick) / 4).map((time) => [
      svg("line", { class: "grid", x1: x(time), x2: x(time), y1: 6, y2: base + 4 }),
      svg("text", { x: x(time), y: base + 15, "text-anchor": "middle" }, instant(time)),
    ]);
    const names = [...new Set(spans.map((span) => span[3]))].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    show("timeline",
      svg("svg", { class: "chart", height: base + 22 }, ticks, bars,
        svg("path", { class: "flight", d: `M${left},${base}${steps.join("")}H${right}V${base}z` }),
        Array.from({ length: lanes }, (_, row) => label(11 + (row + 0.5) * lane, `worker ${row + 1}`)),
        label(base - 20, "in flight"), label(base - 8, `0 to ${most}`)),
      caption(names.map((name) => [swatch(name === "stall" ? "#e3e6eb" : taskColour(name)), name])),
      total > spans.length && caption(`Only the first ${spans.length} of ${counted(total, "span")} are here. ` +
        "Perfetto opens the whole trace."));
  },
};
