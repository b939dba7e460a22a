"""`kpn report` on a profiled and traced program, with its page driven in headless Chromium."""

import itertools
import json
import os
import re
import subprocess
import unittest

from browser import Browser

from harness import ROOT, scratch_folder

KPN = ROOT / "target/release/kpn"
MARKUP = "</script></div><img src=x onerror=\"document.title='run'\"> &amp; <!-- {data}"
NAME = "<b>é&lt;.c"
TIMES = "\N{MULTIPLICATION SIGN}"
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

# Loops over two halves of an array, with blockers far away, and with a large graph.
STAGES = 30
SHAPES = (
    """\
#include "shapes.h"
#include <math.h>
float array[4000], out[2000];
void halves(int half) {
  for (int i = 0; i < half; i++) {
    float x = i, row[2000];
    for (int k = 0; k < 2000; k++)
      row[k] = sinf(i + k);
    for (int k = 0; k < 2000; k++)
      x = x / 2 + row[1999 - k];
    array[half + i] = x;
    out[i] = x + array[i];
  }
}
static void store(int i, float x) {
  cells[slots[i]] = x;
}
"""
    + "\n" * 150
    + """\
void far(int count) {
  for (int i = 0; i < count; i++) {
    float x = cells[slots[i + 1]];
    for (int k = 0; k < 2000; k++)
      x = sinf(x) + k;
    store(i, x);
  }
}
void elsewhere(int count) {
  for (int i = 0; i < count; i++) {
    float x = load(i + 2);
    for (int k = 0; k < 2000; k++)
      x = sinf(x) + k;
    cells[slots[i + 9]] = x;
  }
}
float large(int count, float v0, float v1) {
  for (int i = 0; i < count; i++) {
"""
    + "".join(f"    float v{n} = sinf(v{n - 1}) * v{n // 2 - 1};\n" for n in range(2, STAGES))
    + f"    v0 = v{STAGES - 1}, v1 = v{STAGES - 2};\n  }}\n  return v0;\n}}\n"
)
HEADER = """\
extern float cells[1024];
extern unsigned char slots[];
static float load(int i) { return cells[slots[i]]; }
"""

DESKTOP, PHONE = (1500, 1000), (360, 640)
WINDOWS = (DESKTOP, (900, 600), (667, 375), PHONE)
# What a user would see.
EYES = """
const all = (query) => [...document.querySelectorAll(query)].filter((it) => it.getClientRects().length > 0);
const having = (query, text) => all(query).find((it) => it.textContent.includes(text));
const isOnScreen = (it) => {
  const box = it.getBoundingClientRect();
  return it.contains(document.elementFromPoint(box.x + 4, box.y + box.height / 2));
};
"""


def line_of(text, source=SOURCE):
    return next(n for n, line in enumerate(source.splitlines(), 1) if text in line)


def span(category, thread, start, length, **args):
    name = "task1" if category == "firing" else category
    times = {"ts": start, "dur": length}
    return {"cat": category, "ph": "X", "name": name, "pid": 1, "tid": thread, "args": args} | times


class Report(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = cls.enterClassContext(scratch_folder())
        for name, text in {NAME: SOURCE, "shapes.c": SHAPES, "shapes.h": HEADER}.items():
            (cls.folder / name).write_text(text)
        cls.kpn("profile", "--out", "runs", "--hints-out", "hints.toml", NAME)
        cls.kpn("cc", "-O2", "-g", *FLAGS, "-o", "program")
        cls.call(["./program"], KPN_TRACE="trace", KPN_WORKERS="2")
        cls.kpn("report", "--runs", "runs", "--trace", "trace", *FLAGS)
        cls.kpn("report", "-o", "shapes.html", "shapes.c")
        cls.browser = cls.enterClassContext(Browser(cls.folder / "browser"))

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

    def open(self, name="kpn-report.html", window=DESKTOP, loop=None):
        self.browser.resize(*window)
        self.browser.open(self.folder / name)
        self.browser.ask(EYES)
        if loop:
            self.click(".loop", loop)

    def click(self, query, text=""):
        self.browser.click(f"having({json.dumps(query)}, {json.dumps(text)})")

    def each(self, query, what):
        return self.browser.ask(f"all({json.dumps(query)}).map((it) => {what})")

    def texts(self, query):
        return self.each(query, "it.textContent")

    def text(self, query):
        return " ".join(self.each(query, "it.innerText")).replace("\xa0", " ")

    def nodes(self, state=""):
        return self.texts(f"#graph .node{state} text")

    def lines(self, mark):
        return self.each(f".line.{mark}", "+it.dataset.line")

    def lines_on_screen(self, mark):
        return [n for n in self.each(f".line.{mark}", "isOnScreen(it) && +it.dataset.line") if n]

    def has_focus(self, query):
        return self.browser.ask(f"document.activeElement.matches({json.dumps(query)})")

    def tab_to(self, query):
        for _ in range(40):
            self.browser.press("Tab")
            if self.has_focus(query):
                return
        self.fail(f"Tab does not lead to {query}")

    def open_with_trace(self, name, events):
        trace = json.loads((self.folder / "trace").read_text())
        trace["traceEvents"] = events(trace["traceEvents"])
        (self.folder / name).write_text(json.dumps(trace))
        self.kpn("report", "-o", f"{name}.html", "--trace", name, *FLAGS)
        self.open(f"{name}.html")

    def test_source_and_names_stay_text(self):
        self.open()
        self.assertEqual(self.texts(".line"), SOURCE.splitlines())
        self.assertEqual(self.texts("#file"), [NAME])
        self.assertIn(f"{NAME}:", self.text("#verdict"))
        self.assertEqual(self.texts("img, #file b, #summary b, #verdict b"), [])
        self.assertEqual(self.browser.ask("performance.getEntriesByType('resource').length"), 0)

    def test_lines_that_never_ran_are_marked(self):
        self.open()
        self.assertEqual(self.lines("uncovered"), [line_of("puts(")])

    def test_source_and_graph_highlight_each_other(self):
        self.open()
        self.click("button", "Lines")
        self.click(".line", "table[at % 64]")
        [node] = self.nodes(".lit")
        self.assertTrue(node.startswith(f"{line_of('table[at % 64]')} table["), node)
        self.assertTrue(self.texts("#network .node.lit"))
        self.click("button", "Functions")
        self.assertEqual(self.nodes(".lit"), ["put"])
        self.browser.click(
            "all('#graph .node').find((it) => it.lastChild.textContent === 'digest')"
        )
        self.assertIn(line_of("sum * 31"), self.lines("lit"))
        self.assertNotIn(line_of("table[at % 64]"), self.lines("lit"))

    def test_coarser_levels_merge_nodes(self):
        self.open()
        seen = {}
        for level in ("Callers", "Functions", "Blocks", "Lines"):
            self.click("button", level)
            seen[level] = self.nodes()
        self.assertLess(len(seen["Blocks"]), len(seen["Lines"]))
        self.assertIn("put 5-7", seen["Blocks"])
        self.assertLessEqual({"put", "digest", "main"}, set(seen["Functions"]))
        self.assertIn("fill +1", seen["Callers"])
        self.assertNotIn("put", seen["Callers"])

    def test_focus_leaves_a_node_and_its_neighbours(self):
        self.open()
        self.click("button", "Lines")
        self.click(".line", "table[at % 64]")
        whole, [selected] = self.nodes(), self.nodes(".lit")
        self.click("button", "Focus")
        self.assertLess(set(self.nodes()), set(whole))
        self.assertIn(selected, self.nodes())
        self.assertTrue(any("sum" in node for node in self.nodes()))
        self.browser.press("Escape")
        self.assertEqual(self.nodes(), whole)

    def test_certainties_look_different_and_can_be_hidden(self):
        self.open()
        self.click("button", "Lines")
        look = "[it.classList[1], getComputedStyle(it.querySelector('path')).strokeDasharray]"
        dashes = dict(self.each("#graph .edge", look))
        self.assertEqual(set(dashes), {"proved", "observed", "possible"})
        self.assertEqual(len(set(dashes.values())), 3)
        self.click("#legend [value=observed]")
        self.assertEqual(set(self.each("#graph .edge", "it.classList[1]")), {"proved", "possible"})

    def test_halves_that_never_meet_have_no_proved_dependence(self):
        self.open("shapes.html", loop="halves")
        self.assertEqual([row for row in self.texts("#selection .proved") if "array" in row], [])
        ends = f"{line_of('array[half', SHAPES)} → {line_of('+ array[i]', SHAPES)}"
        self.assertIn(ends, self.text("#selection .possible"))
        # The elements of `row` and the value of `x` do pass from line to line.
        self.assertIn("halves:row: write, then read", self.text("#selection .proved"))
        self.assertIn(f"→ {line_of('array[half', SHAPES)}", self.text("#selection .proved"))

    def test_the_heaviest_loop_comes_first_with_its_hint(self):
        self.open()
        self.assertRegex(self.texts("#loops")[0], rf"^(9\d|100)%main:{line_of('frame++')}parallel")
        for text in ("300 iterations", "private, observed: table", '"scratch"', "no proof"):
            self.assertIn(text, self.text("#loop"))

    def test_the_verdict_and_the_chart_give_one_speed_up(self):
        for page, loop in (("kpn-report.html", "main"), ("shapes.html", "halves")):
            self.open(page, loop=loop)
            said = re.search(r"speed-up ([\d.]+)x on 2 cores", self.text("#verdict"))[1]
            self.assertRegex(self.text("#speed-up table"), rf"estimate\s+{said}{TIMES}")
        self.click(".loop", "far")
        self.assertEqual(self.texts("#speed-up"), [])

    def test_key_figures_are_printed(self):
        self.open()
        for row in ("estimate", "from trace", "program"):
            self.assertRegex(self.text("#speed-up"), rf"{row}(\s+[\d.]+{TIMES}){{6}}[^$]*{row}: \w")
        self.assertRegex(self.text("#curve"), r"chosen\s+\d+\s+[\d.]+ (Ki)?B")
        self.assertRegex(self.text("#buffers"), r"\d+ tokens? of [\d.]+ (Ki)?B = [\d.]+ (Ki)?B")
        self.assertRegex(self.text("#selection"), r"observed table: [^\n]* [\d.]+ (Ki)?B")
        self.assertRegex(" ".join(self.texts("#network text")), r"replicable.* traced \d+%")
        self.assertEqual(len(self.texts("#timeline .busy")), 2)
        self.assertGreater(len(self.texts("#timeline .span")), 2)

    def test_the_timeline_accounts_for_all_its_time(self):
        def events(traced):
            own = next(it["args"] for it in traced if it.get("cat") == "run") | {"workers": 3}
            return [
                span("run", 1, 0, 1000, **own),
                span("firing", 1, 0, 1000),
                span("firing", 2, 0, 600, waited_ns=100_000),
                span("run", 1, 4000, 2000, **own | {"network": "0000abcd"}),
                span("run", 1, 7000, 1000, **own),
                span("stall", 1, 7000, 500),
                span("firing", 1, 7500, 500),
            ]

        self.open_with_trace("gaps", events)
        labels = [it.replace("\xa0", " ") for it in self.texts("#timeline .period text")]
        self.assertEqual(labels[:2], ["outside any network, 3 ms", "another network, 2 ms"])
        self.assertTrue(labels[2].startswith("outside"))
        self.assertEqual(self.texts("#timeline .busy"), ["75% busy", "25% busy", "0% busy"])
        for text in ("ran for 2 ms (25%), with 1.0 of 3", "4 ms (50%) the program was outside"):
            self.assertIn(text, self.text("#totals"))

    def test_a_long_trace_is_cut_short(self):
        def events(traced):
            firing = next(it for it in traced if it.get("cat") == "firing")
            return traced + [firing | {"ts": firing["ts"] + n} for n in range(6000)]

        self.open_with_trace("long", events)
        self.assertIn("Only the first 5000 of", self.text("#timeline"))

    def test_a_refused_loop_shows_its_blocker_and_keeps_it_marked(self):
        write, read = (line_of(text, SHAPES) for text in ("slots[i]] = x", "slots[i + 1]"))
        for window in WINDOWS:
            with self.subTest(window=window):
                self.open("shapes.html", window, loop="far")
                self.assertEqual(self.lines_on_screen("blamed"), [write, read])
                self.assertIn(f"shapes.c:{write} → {read}", self.text("#selection"))
                self.assertEqual(len(self.texts("#graph .edge.lit")), 1)
                for line in (read, write):
                    self.click("#verdict .title a", f"line {line}")
                    self.assertEqual(self.lines_on_screen("lit"), [line])
                self.browser.press("Escape")
                self.assertEqual((self.lines("lit"), self.lines("blamed")), ([], [write, read]))

    def test_folded_lines_can_be_shown(self):
        self.open("shapes.html", loop="far")
        self.assertLess(len(self.texts(".line")), len(SHAPES.splitlines()))
        while self.texts(".fold"):
            self.click(".fold")
        self.assertEqual(self.texts(".line"), SHAPES.splitlines())

    def test_a_verdict_leads_into_another_file(self):
        self.open("shapes.html", loop="elsewhere")
        self.assertIn("shapes.h", self.text("#elsewhere"))
        self.click("#verdict .title a", "shapes.h:3")
        self.assertEqual(self.texts(".line.lit.blamed"), HEADER.splitlines()[2:])
        self.click("#elsewhere button", "shapes.c")
        self.assertEqual(self.lines_on_screen("blamed"), [line_of("slots[i + 9]", SHAPES)])

    def test_an_edge_or_a_task_brings_its_lines_into_view_and_keeps_them_marked(self):
        for window in (DESKTOP, PHONE):
            with self.subTest(window=window):
                self.open(window=window)
                self.click("#network .node", "replicable")
                self.assertIn(line_of("x >> 13"), self.lines_on_screen("lit"))
                self.click("button", "Lines")
                self.browser.ask("having('#graph .edge.possible', 'table').focus()")
                self.browser.press("Enter")
                ends = [line_of("table[at % 64]"), line_of("sum * 31")]
                self.assertEqual(self.lines_on_screen("lit"), ends)
                self.click("#legend [value=proved]")
                self.click("button", "Functions")
                self.browser.resize(800, 500)
                self.assertEqual(self.lines("lit"), ends)
                self.assertEqual(set(self.nodes(".lit")), {"put", "digest"})

    def test_graphs_stay_readable_and_the_page_fits_the_window(self):
        for window, (page, loop) in itertools.product(
            WINDOWS, (("shapes.html", "large"), ("kpn-report.html", "main"))
        ):
            with self.subTest(window=window, loop=loop):
                self.open(page, window, loop)
                self.click("button", "Lines")
                self.assertGreaterEqual(len(self.nodes()), STAGES - 2 if loop == "large" else 5)
                boxes = self.each(".node rect", "it.getBoundingClientRect().toJSON()")
                self.assertGreaterEqual(min(box["height"] for box in boxes), 21)
                self.assertLessEqual(max(box["right"] for box in boxes), window[0])
                self.assertEqual(
                    self.each("html, section", "it.scrollWidth - it.clientWidth > 0").count(True), 0
                )

    def test_the_keyboard_reaches_everything(self):
        for window in (DESKTOP, PHONE):
            with self.subTest(window=window):
                self.open(window=window)
                press = self.browser.press
                for query in (
                    "#verdict a",
                    "#graph .node",
                    "#selection p",
                    "#network .node",
                    "#buffers p",
                ):
                    press("Escape")
                    self.tab_to(query)
                    self.assertTrue(self.browser.ask("isOnScreen(document.activeElement)"), query)
                    press("Enter")
                    self.assertTrue(self.lines_on_screen("lit"), query)
                self.tab_to("#scale")
                press("End")
                self.tab_to("#position")
                press("Home")
                before = self.texts("#timeline text")
                press("ArrowRight")
                self.assertNotEqual(self.texts("#timeline text"), before)
                self.browser.ask("$('scale').focus()")
                press("Home")
                self.tab_to("#timeline rect")
                self.assertRegex(self.text("#firing"), r"^worker \d, .*s$")
                self.tab_to(".line")
                top = self.browser.ask("scrollY")
                press("Home", *["ArrowDown"] * 5, " ")
                self.assertEqual(self.browser.ask("scrollY"), top)
                self.assertEqual(self.texts(".line.lit"), self.texts(".line:focus"))
                self.assertEqual(len(self.lines_on_screen("lit")), 1)

    def test_arrow_keys_move_within_a_list_and_a_graph(self):
        self.open("shapes.html")
        self.tab_to(".loop")
        self.browser.press("End", "ArrowUp", "Enter")
        self.assertEqual(self.texts(".loop[aria-pressed=true]"), self.texts(".loop")[-2:-1])
        self.browser.press("Tab")
        self.assertFalse(self.has_focus(".loop"))
        self.click(".loop", "large")
        self.click("button", "Lines")
        self.tab_to("#graph g")
        self.browser.press("End", "ArrowUp", "Enter")
        self.assertEqual(self.nodes(".lit"), self.nodes()[-2:-1])
        self.assertTrue(self.browser.ask("isOnScreen(document.activeElement)"))
        self.browser.press("ArrowRight", "Enter")
        self.assertTrue(self.has_focus(".edge.lit"))
        self.assertEqual(len(self.lines_on_screen("lit")), 2)

    def test_a_bare_page_says_how_to_get_the_rest(self):
        self.kpn("report", "-o", "bare.html", *FLAGS)
        self.open("bare.html")
        self.assertIn("kpn profile --out", self.text("#loop"))
        self.assertIn("KPN_TRACE=", self.text("#timeline"))
        # Checked here, since estimated times do not depend on the machine's load.
        self.assertRegex(self.texts("#network .bottleneck")[-1], r"on caller.*printf.*bottleneck")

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
