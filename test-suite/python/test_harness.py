"""The checks must fail when they should: a harness that passes everything tests nothing."""

import unittest
from dataclasses import replace
from pathlib import Path

import expectations
from expectations import Expectation
from harness import (
    Binary,
    Failure,
    Hang,
    Job,
    build,
    parse_remarks,
    parse_stats,
    require_same,
    run,
    scratch_folder,
)
from same import Marker, Observation, check_compilation, parse_markers, unmet

DIAGNOSTICS = """\
dir/a.c:30:3: remark: parallelised this loop into 2 tasks
  task 0: serial
  task 1: replicable [-Rpass=kpn]
In file included from dir/a.c:2:
/usr/include/lib.h:7:5: remark: not parallelised: "sum" is carried
  remedy: none [-Rpass-missed=kpn]
"""
REFUSAL = 'lib.h:7: "sum" is carried'

MISBEHAVES_ON_REQUEST = r"""
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
  char what = argc > 1 ? argv[1][0] : 0;
  if (what == 'h') pause();
  fputs(what == 'o' ? "b" : "a", stdout);
  fputs(what == 'e' ? "b" : "a", stderr);
  fputs(what == 'f' ? "b" : "a", fopen("result", "w"));
  return what == 's';
}
"""


class Expectations(unittest.TestCase):
    found = Expectation([], [30, "lib.h:2"], [30], [REFUSAL])

    def mismatches(self, wanted, found=found):
        return list(expectations.mismatches(wanted, found))

    def test_remarks_of_several_lines(self):
        summary = expectations.summarise(parse_remarks(DIAGNOSTICS), Path("a.c"))
        self.assertEqual(summary, ([30], [REFUSAL]))

    def test_round_trip(self):
        table = {
            "a.c -DX": self.found,
            "long.c": Expectation(list(range(99)), refused=[REFUSAL] * 9),
        }
        self.assertEqual(expectations.parse(expectations.render(table)), table)

    def test_a_shortened_reason_matches_and_survives_an_update(self):
        wanted = replace(self.found, refused=["lib.h:7: carried"])
        self.assertEqual(self.mismatches(wanted), [])
        self.assertEqual(expectations.updated(wanted, self.found), wanted)

    def test_an_update_adds_the_gist_of_refusals_in_the_program(self):
        found = Expectation(refused=["9: the exit at line 12 keeps 80% in one task", REFUSAL])
        wanted = expectations.updated(None, found)
        self.assertEqual(wanted.refused, ["9: the exit"])
        self.assertEqual(self.mismatches(wanted, found), [])

    def test_every_change_to_what_is_pinned(self):
        found = Expectation([8], ["lib.h:2"], [7], ["30: too big", "lib.h:7: too big"])
        self.assertEqual(
            self.mismatches(self.found, found),
            [
                "default: 8 is newly parallelised",
                "forced: 30 is not parallelised",
                f"forced: no refusal `{REFUSAL}`",
                "the network of line 30 did not run under --force",
            ],
        )

    def test_no_expectation_or_no_remark(self):
        self.assertTrue(self.mismatches(None))
        self.assertTrue(self.mismatches(Expectation(), Expectation()))


class Markers(unittest.TestCase):
    def unmet(self, marker, runs=(), ever_runs=(), file="a.c"):
        seen = Observation([], parse_remarks(DIAGNOSTICS), frozenset(runs), frozenset(ever_runs))
        return list(unmet([marker], seen, file))

    def test_only_a_comment_after_code_is_a_marker(self):
        source = "// RUNS\nfor (;;) // RUNS\r\ndo { // REFUSED: no bound\nx; // RUNS twice\n"
        self.assertEqual(
            parse_markers(source), [Marker(2, "RUNS"), Marker(3, "REFUSED", "no bound")]
        )

    def test_the_network_of_another_loop_does_not_count(self):
        self.assertFalse(self.unmet(Marker(30, "RUNS"), runs=[30]))
        self.assertTrue(self.unmet(Marker(30, "RUNS"), runs=[31], ever_runs=[30, 31]))

    def test_a_gain_needs_the_default_build(self):
        self.assertTrue(self.unmet(Marker(30, "GAINS"), runs=[30]))
        remarks, lines = parse_remarks(DIAGNOSTICS), frozenset([30])
        seen = Observation(remarks, remarks, lines, lines)
        self.assertFalse(list(unmet([Marker(30, "GAINS")], seen, "a.c")))

    def test_an_idle_loop_is_transformed_and_never_runs(self):
        self.assertFalse(self.unmet(Marker(30, "IDLE")))
        self.assertTrue(self.unmet(Marker(30, "IDLE"), ever_runs=[30]))
        self.assertTrue(self.unmet(Marker(31, "IDLE")))

    def test_a_refusal_needs_its_reason(self):
        self.assertFalse(self.unmet(Marker(7, "REFUSED", "carried"), file="lib.h"))
        self.assertTrue(self.unmet(Marker(7, "REFUSED", "too big"), file="lib.h"))
        self.assertTrue(self.unmet(Marker(30, "REFUSED")))

    def test_units_are_summed_for_each_line(self):
        runs = [(5, 30), (0, 40), (2, 30)]
        stats = "".join(f"run tasks=2 units={n} end=exit line={at} ns=9\n" for n, at in runs)
        self.assertEqual(dict(parse_stats(stats)), {30: 7})


class Compilation(unittest.TestCase):
    plain = Binary(Path("prog"), b"plain", "")

    def test_changed_code_needs_a_remark(self):
        check_compilation(self.plain, Binary(Path("prog"), b"changed", DIAGNOSTICS))
        with self.assertRaisesRegex(Failure, "object code differs"):
            check_compilation(self.plain, Binary(Path("prog"), b"changed", ""))

    def test_a_new_warning_fails(self):
        with self.assertRaisesRegex(Failure, "panicked"):
            check_compilation(self.plain, Binary(Path("prog"), b"plain", "warning: kpn panicked"))


class Runs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(scratch_folder())
        cls.source = folder / "a.c"
        cls.source.write_text(MISBEHAVES_ON_REQUEST)
        cls.binary = build(Job(cls.source), folder / "build")

    def behaviour(self, *args, **options):
        return run(self.binary, Job(self.source, args=args), **options).behaviour

    def test_each_kind_of_difference(self):
        require_same(self.behaviour(), self.behaviour())
        for request, part in {"s": "status", "o": "stdout", "e": "stderr", "f": "files"}.items():
            with self.subTest(part), self.assertRaisesRegex(Failure, f"^{part} differs"):
                require_same(self.behaviour(), self.behaviour(request))

    def test_hang(self):
        with self.assertRaises(Hang):
            self.behaviour("h", limit_s=0.1)
