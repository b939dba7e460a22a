"""The checks must fail when they should: a harness that passes everything tests nothing."""

import unittest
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
    require_same,
    run,
    scratch_folder,
)
from same import check_compilation

DIAGNOSTICS = """\
dir/a.c:30:3: remark: parallelised this loop into 2 tasks
  task 0: serial
  task 1: replicable [-Rpass=kpn]
In file included from dir/a.c:2:
/usr/include/lib.h:7:5: remark: not parallelised: "sum" is carried
  remedy: none [-Rpass-missed=kpn]
"""
ENTRIES = ["30: parallelised", 'lib.h:7: refused: "sum" is carried']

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
    found = Expectation([], ENTRIES, runs=True)

    def mismatches(self, wanted, found=found):
        return list(expectations.mismatches(wanted, found))

    def test_remarks_of_several_lines(self):
        self.assertEqual(expectations.summarise(parse_remarks(DIAGNOSTICS), Path("a.c")), ENTRIES)

    def test_round_trip(self):
        table = {"a.c -DX": self.found}
        self.assertEqual(expectations.parse(expectations.render(table)), table)

    def test_a_shortened_reason_matches_and_survives_an_update(self):
        wanted = Expectation([], ["30: parallelised", "lib.h:7: refused: carried"], runs=True)
        self.assertEqual(self.mismatches(wanted), [])
        self.assertEqual(expectations.updated(wanted, self.found), wanted)

    def test_a_loop_that_is_no_longer_transformed(self):
        found = Expectation([], ["30: refused: too big", ENTRIES[1]], runs=False)
        self.assertEqual(
            self.mismatches(self.found, found),
            [
                "forced: missing `30: parallelised`",
                "forced: unexpected `30: refused: too big`",
                "no network ran under --force",
            ],
        )

    def test_no_expectation_or_no_remark(self):
        self.assertTrue(self.mismatches(None))
        self.assertTrue(self.mismatches(Expectation(), Expectation()))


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
