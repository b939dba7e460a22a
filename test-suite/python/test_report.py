"""`kpn report` on a profiled and traced program, with its page driven in headless Chromium."""

import html
import json
import os
import re
import subprocess
import unittest

from harness import ROOT, scratch_folder

KPN = ROOT / "target/release/kpn"
MARKUP = "</script></div><img src=x onerror=\"document.title='run'\"> &amp; <!-- {data}"
NAME = "<b>é&lt;.c"
FLAGS = (NAME, "--hints=hints.toml", "--force")
SOURCE = f"""\
#include <stdio.h>
/* {MARKUP} */
static unsigned table[64], state = 1;

static void put(unsigned at, unsigned value) {{
  table[at % 64] = value;
}}

static void fill(unsigned seed) {{
  for (unsigned i = 0; i < 64; i++) {{
    unsigned x = seed + i;
    for (int round = 0; round < 50; round++)
      x = (x ^ x >> 13) * 2654435761u + round;
    put(i * (seed | 1), x);
  }}
}}

static unsigned digest(void) {{
  unsigned sum = 0;
  for (int i = 0; i < 64; i++)
    sum = sum * 31 + table[i];
  return sum;
}}

int main(int argc, char **argv) {{
  if (argc > 5)
    puts(argv[5]);
  for (int frame = 0; frame < 300; frame++) {{
    state = state * 1664525 + 1013904223;
    fill(state);
    printf("%08x\\n", digest());
  }}
}}
"""

# Acts as a user would, and notes what is then on the screen.
STEPS = r"""
const isShown = (it) => it.getBoundingClientRect().height > 0;
const all = (query) => [...document.querySelectorAll(query)].filter(isShown);
const texts = (query) => all(query).map((it) => it.textContent);
const click = (it) => it.dispatchEvent(new MouseEvent("click", { bubbles: true }));
const press = (name) => click(all("button").find((it) => it.textContent === name));
const numbers = (query) => all(query).map((it) => +it.dataset.line);
const row = (text) => all(".line").find((it) => it.textContent.includes(text));
const nodes = (state = "") => texts(`#graph .node${state} text`);
seen.start = Object.fromEntries(["loops", "loop", "network", "timeline", "curve", "speed-up"]
  .map((id) => [id, document.getElementById(id).textContent]));
seen.source = texts(".line");
seen.uncovered = numbers(".line.uncovered");
seen.spans = all("#timeline .span").length;
for (const level of ["Callers", "Functions", "Blocks", "Lines"]) {
  press(level);
  seen[level] = nodes();
}
seen.dashes = Object.fromEntries(all("#graph .edge").map((it) =>
  [it.classList[1], getComputedStyle(it.querySelector("path")).strokeDasharray]));
click(row("table[at % 64]"));
seen.fromSource = nodes(".lit");
seen.tasksOfLine = all("#network .node.lit").length;
press("Functions");
seen.keptOnCollapse = nodes(".lit");
click(all("#graph .node").find((it) => it.querySelector("text").textContent === "digest"));
seen.fromGraph = numbers(".line.lit");
press("Lines");
click(row("table[at % 64]"));
press("Focus");
seen.focused = nodes();
press("Focus");
seen.unfocused = nodes();
document.querySelector("#legend [value=observed]").click();
seen.filtered = all("#graph .edge").map((it) => it.classList[1]);
seen.file = texts("#file");
seen.injected = document.querySelectorAll("img, #file b, #summary b").length;
seen.fetched = performance.getEntriesByType("resource").length;
"""


def line_of(text):
    return next(n for n, line in enumerate(SOURCE.splitlines(), 1) if text in line)


class Report(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = cls.enterClassContext(scratch_folder())
        (cls.folder / NAME).write_text(SOURCE)
        cls.kpn("profile", "--out", "runs", "--hints-out", "hints.toml", NAME)
        cls.kpn("cc", "-O2", "-g", *FLAGS, "-o", "program")
        cls.call(["./program"], KPN_TRACE="trace", KPN_WORKERS="2")
        cls.kpn("report", "--runs", "runs", "--trace", "trace", *FLAGS)
        cls.seen = cls.browse("kpn-report.html", STEPS)

    @classmethod
    def call(cls, words, status=0, **variables):
        env = os.environ | variables
        done = subprocess.run(
            words, cwd=cls.folder, env=env, capture_output=True, text=True, timeout=120, check=False
        )
        if done.returncode != status:
            raise AssertionError(f"{words} ended with {done.returncode}:\n{done.stderr}")
        return done

    @classmethod
    def kpn(cls, *words, status=0):
        return cls.call([KPN, *words], status)

    @classmethod
    def browse(cls, name, steps):
        """Runs the steps in the page, and returns what they put into `seen`."""
        watch = "<script>const seen = {}; onerror = (error) => { seen.error = error; };</script>"
        finish = "<script>document.body.textContent = JSON.stringify(seen);</script>"
        page = (cls.folder / name).read_text().replace("</head>", f"{watch}</head>")
        driven = cls.folder / "driven.html"
        driven.write_text(page.replace("</body>", f"<script>{steps}</script>{finish}</body>"))
        # Chromium's sandbox does not start for root, which CI is.
        flags = ["--no-sandbox", "--window-size=1500,1100", f"--user-data-dir={cls.folder}/browser"]
        dump = cls.call(["chromium-headless-shell", *flags, "--dump-dom", driven.as_uri()]).stdout
        seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dump, re.DOTALL)[1]))
        if "error" in seen:
            raise AssertionError(seen)
        return seen

    def test_source_and_names_stay_text(self):
        self.assertEqual(self.seen["source"], SOURCE.splitlines())
        self.assertEqual(self.seen["file"], [NAME])
        self.assertEqual((self.seen["injected"], self.seen["fetched"]), (0, 0))

    def test_lines_that_never_ran_are_marked(self):
        self.assertEqual(self.seen["uncovered"], [line_of("puts(")])

    def test_source_and_graph_highlight_each_other(self):
        [node] = self.seen["fromSource"]
        self.assertTrue(node.startswith(f"{line_of('table[at % 64]')} table["), node)
        self.assertGreater(self.seen["tasksOfLine"], 0)
        self.assertIn(line_of("sum * 31"), self.seen["fromGraph"])
        self.assertNotIn(line_of("table[at % 64]"), self.seen["fromGraph"])

    def test_collapsing_merges_nodes_and_keeps_the_selection(self):
        self.assertLess(len(self.seen["Blocks"]), len(self.seen["Lines"]))
        self.assertIn("put 5-7", self.seen["Blocks"])
        self.assertLessEqual({"put", "digest", "main"}, set(self.seen["Functions"]))
        self.assertEqual(self.seen["keptOnCollapse"], ["put"])

    def test_callers_take_in_their_callees(self):
        self.assertIn("fill +1", self.seen["Callers"])
        self.assertNotIn("put", self.seen["Callers"])

    def test_focus_leaves_a_node_and_its_neighbours(self):
        self.assertLess(set(self.seen["focused"]), set(self.seen["Lines"]))
        self.assertIn(self.seen["fromSource"][0], self.seen["focused"])
        self.assertTrue(any("sum" in node for node in self.seen["focused"]))
        self.assertEqual(self.seen["unfocused"], self.seen["Lines"])

    def test_certainties_look_different_and_can_be_hidden(self):
        self.assertEqual(set(self.seen["dashes"]), {"proved", "observed", "possible"})
        self.assertEqual(len(set(self.seen["dashes"].values())), 3)
        self.assertEqual(set(self.seen["filtered"]), {"proved", "possible"})

    def test_the_heaviest_loop_comes_first_with_its_hint(self):
        start = self.seen["start"]
        self.assertRegex(start["loops"], rf"^(9\d|100)%main:{line_of('frame++')}parallel")
        for text in ("300 iterations", "private, observed: table", '"scratch"', "no proof"):
            self.assertIn(text, start["loop"])

    def test_the_network_has_its_timeline_and_charts(self):
        self.assertIn("replicable", self.seen["start"]["network"])
        self.assertGreater(self.seen["spans"], 2)
        self.assertIn("2 slots, ", self.seen["start"]["curve"])
        self.assertRegex(self.seen["start"]["speed-up"], r"traced times: [\d.]+. on 64 cores")

    def test_a_bare_page_says_how_to_get_the_rest(self):
        self.kpn("report", "-o", "bare.html", *FLAGS)
        text = self.browse("bare.html", "seen.text = document.body.innerText;")["text"]
        self.assertIn("kpn profile --out", text)
        self.assertIn("KPN_TRACE=", text)
        # Checked here, since estimated times do not depend on the machine's load.
        self.assertRegex(text, r"on caller\s+[^\n]*printf\s+bottleneck")

    def test_a_long_trace_is_cut_short(self):
        trace = json.loads((self.folder / "trace").read_text())
        firing = next(it for it in trace["traceEvents"] if it.get("cat") == "firing")
        trace["traceEvents"] += [firing | {"ts": firing["ts"] + n} for n in range(6000)]
        (self.folder / "long").write_text(json.dumps(trace))
        self.kpn("report", "-o", "long.html", "--trace", "long", *FLAGS)
        text = self.browse("long.html", "seen.text = document.body.innerText;")["text"]
        self.assertIn("Only the first 5000 of", text)

    def test_errors_leave_the_output_alone(self):
        (self.folder / "junk").write_text("{")
        (self.folder / "broken.c").write_text("int main( {")
        (self.folder / "old.html").write_text("old")
        for words, message in (
            (["--runs", "junk", NAME], "junk: line 1: not a run"),
            (["--runs", "absent", NAME], "absent: No such file"),
            (["--trace", "runs", NAME], "runs: not a usable trace"),
            ([NAME, "--runs", "runs"], "put --runs before"),
            (["broken.c"], "clang failed"),
        ):
            self.assertIn(message, self.kpn("report", "-o", "old.html", *words, status=1).stderr)
            self.assertEqual((self.folder / "old.html").read_text(), "old")
        self.assertIn("is an input", self.kpn("report", "-o", NAME, NAME, status=1).stderr)
        self.assertEqual((self.folder / NAME).read_text(), SOURCE)
