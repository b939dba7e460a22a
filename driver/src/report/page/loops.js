// The ranking of loops, and the facts of the chosen one.

const CLASS_NAMES = { shared: "shared", streamed: "streamed", private: "private", read_only: "read-only" };
/** The compiler's classes may rest on hints, so they are not called proved. */
const EVIDENCE = { proved: "by the compiler", observed: "observed", possible: "possibly" };
const PROFILE_COMMANDS = "kpn profile --out runs \\\n  SOURCES -- ARGUMENTS\nkpn report --runs runs SOURCES";

const placeName = ({ line, functions }) => (functions[0] ? `${functions[0]}:${line[1]}` : lineName(line));
const isParallel = (loop) => loop.speed_ups.length > 0;

function listLoops(choose) {
  const rows = report.loops.map((loop) => {
    const state = isParallel(loop) ? "parallel" : "sequential";
    return html("button", {
      class: "loop", style: `--share:${100 * loop.share}%`, title: lineName(loop.at.line), click: () => choose(loop),
    },
      html("b", {}, loop.share !== null && percent(loop.share)),
      html("span", { class: "name" }, "· ".repeat(loop.within.length), placeName(loop.at)),
      html("span", { class: state }, loop.hints.length > 0 && state === "sequential" ? "has hints" : state));
  });
  show("loops", rows.length > 0 ? rows : missing("The compiler found no loop that is worth a look."));
  navigate($("loops"), rows);
}

function describeRuns(loop) {
  if (report.runs === 0) return missing("For time shares, counts and observed dependences:", PROFILE_COMMANDS);
  if (loop.entries === 0) return html("p", { class: "warning" }, "No run entered this loop.");
  return html("p", {}, `${percent(loop.share)} of the estimated time. Entered ${counted(loop.entries, "time")}, ` +
    `with a mean of ${compact(loop.iterations / loop.entries)} iterations.`);
}

/** The loops around it and the inlined calls that lead to it, outermost first. */
function context(loop) {
  const steps = [], entered = new Set();
  for (const place of [...loop.within, loop.at]) {
    steps.push(...place.functions.slice(1).reverse().filter((name) => !entered.has(name)),
      lineLink([place.line], placeName(place)));
    place.functions.forEach((name) => entered.add(name));
  }
  return steps.map((step, index) => [index > 0 && " › ", step]);
}

function describeData(data) {
  return Object.entries(CLASS_NAMES).flatMap(([kind, name]) =>
    Object.entries(EVIDENCE).map(([certainty, evidence]) => {
      const own = data.filter((it) => it.class === kind && it.certainty === certainty);
      const variables = [...new Set(own.map((it) => it.variable || "(unnamed)"))].join(", ");
      return own.length > 0 &&
        html("p", { class: certainty }, html("b", {}, name), `, ${evidence}: `, html("code", {}, variables));
    }));
}

function describeLoop(loop) {
  report.loops.forEach((other, index) => ($("loops").children[index].ariaPressed = other === loop));
  scrollPanel($("loops"), $("loops").children[report.loops.indexOf(loop)]);
  const heading = (text) => html("h3", {}, text);
  show("loop",
    heading("Verdict"), describeVerdict(loop),
    heading("Context"), html("p", {}, context(loop)), describeRuns(loop),
    loop.data.length > 0 && [heading("Data"), describeData(loop.data)],
    loop.hints.length > 0 && [
      heading("Suggested hints"),
      html("p", { class: "warning" }, "A run is no proof. Check that a hint holds for every input."),
      loop.hints.map((hint) => [html("p", {}, hint.evidence), html("pre", {}, hint.text)]),
    ]);
}
