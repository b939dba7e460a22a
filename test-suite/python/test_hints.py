"""Hints, the profiler that suggests them, and the command that checks them."""

import json
import re
import struct
import subprocess
import unittest

from harness import CLANG, PLUGIN, ROOT, scratch_folder

KPN = ROOT / "target/release/kpn"
SUITE = ROOT / "test-suite"
INCLUDE = f"-I{ROOT / 'include'}"
NUMBERS = b"".join(struct.pack("I", k) * 1024 for k in range(1, 16))
NAMES = """
#include <stdio.h>
#include <stdlib.h>
struct state { unsigned sum, work[64]; };
static unsigned order[64];
#define BODY(work) \\
  for (int k = 0; k < 64; k++) work[(order[k] + i) % 64] = i + k; \\
  for (int r = 0; r < 4000; r++) work[r % 64] = work[r % 64] * 77 + work[(r + 9) % 64]; \\
  printf("%u\\n", work[0]);
void local(void) { unsigned work[64]; for (int i = 0; i < 200; i++) { BODY(work) } }
void heap(void) { unsigned *work = malloc(256); for (int i = 0; i < 200; i++) { BODY(work) } free(work); }
void member(struct state *s) { for (int i = 0; i < 200; i++) { BODY(s->work) } }
int main(void) {
  for (volatile int k = 0; k < 64; k++) order[k] = k * 5;
  local(), heap(), member(&(struct state){0});
}
"""


def kpn(*words, stdin=b""):
    done = subprocess.run([KPN, *words], input=stdin, capture_output=True, check=False)
    return done.returncode, (done.stdout + done.stderr).decode()


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(scratch_folder())

    def remarks(self, source, *flags):
        words = ["-O2", "-Rpass=kpn", "-Rpass-missed=kpn", "-fno-caret-diagnostics", INCLUDE]
        return kpn("cc", *words, *flags, source, "-lm", "-o", self.folder / "program")[1]

    def hints(self, *tables):
        path = self.folder / "hints.toml"
        path.write_text("version = 1\n" + "".join(f"[[hint]]\n{table}\n" for table in tables))
        return f"--hints={path}"


class EachKind(Case):
    def check(self, kind, without, with_it, complaint, *, false=("--", "false"), stdin=b""):
        source = SUITE / f"hints/{kind}.c"
        self.assertRegex(self.remarks(source, "-D__builtin_annotation(x,text)=0"), without)
        self.assertRegex(self.remarks(source), with_it)
        status, text = kpn("verify", "--seeds=1", source, INCLUDE, stdin=stdin)
        self.assertEqual(status, 0, text)
        self.assertRegex(text, r"4 runs with networks matched.* channels of [1-9]")
        status, text = kpn("verify", source, INCLUDE, *false, stdin=stdin)
        self.assertEqual(status, 1, text)
        self.assertRegex(text, complaint)

    def test_scratch(self):
        self.check(
            "scratch",
            r':14:.*give the hint { kind = "scratch", function = "main", loop = 1, variable = "work"',
            ":14:.*: parallelised",
            r"scratch.c:20 wrote 'work', and in iteration 42 scratch.c:20 read",
        )

    def test_fifo(self):
        self.check("fifo", "into 5 tasks", "into 4 tasks", "in iteration 51 fifo.c:19 overwrote")

    def test_disjoint(self):
        self.check(
            "disjoint",
            r':8:.*kind = "disjoint"',
            r":8:.*: parallelised",
            r"disjoint.c:10 read 'pool', and in iteration 1 disjoint.c:10 overwrote",
        )

    def test_effects(self):
        self.check(
            "effects",
            r"the call through a pointer at line 19 may do anything \[",
            r"remark: parallelised",
            r"effects.c:12 uses 'calls'",
        )

    def test_reorder(self):
        self.check(
            "reorder", r":16:.*not parallelised", r":16:.*: parallelised", "standard output differs"
        )

    def test_read_ahead(self):
        self.check(
            "read_ahead",
            "on a pipe it runs sequentially",
            r"undone \[",
            "standard output differs",
            stdin=NUMBERS,
        )

    def test_cut(self):
        self.check(
            "cut",
            "into 3 tasks",
            "into 4 tasks",
            r"cut hint at line 8 .* cannot be followed",
            false=["-DFALSE"],
        )

    def test_no_abort(self):
        self.check(
            "no_abort",
            ":11:.*not parallelised: the exit at line 15",
            ":11:.*: parallelised",
            "in iteration 5 no_abort.c:15 aborted",
        )

    def test_leave_alone(self):
        text = self.remarks(SUITE / "hints/leave_alone.c")
        self.assertIn("a hint says to leave it alone", text)
        self.assertNotIn("remark: parallelised", text)

    def test_other_compilers_ignore_the_header(self):
        for compiler in (CLANG, "gcc"):
            sources = sorted((SUITE / "hints").glob("*.c"))
            subprocess.run(
                [
                    compiler,
                    "-Wall",
                    "-Werror",
                    "-fsyntax-only",
                    "-Wno-attributes",
                    "-Wno-unused-function",
                    INCLUDE,
                    *sources,
                ],
                check=True,
            )


class Comparisons(Case):
    """A false hint stands in for a fault of the compiler."""

    def compared(self, source, *arguments):
        self.assertIn("remark: parallelised", self.remarks(source, "-g", "--force", "--compare"))
        command = [self.folder / "program", *arguments]
        return subprocess.run(command, env={"KPN_WORKERS": "2"}, capture_output=True, check=False)

    def test_a_channel_that_differs_is_named(self):
        source = SUITE / "hints/scratch.c"
        self.assertEqual(self.compared(source).returncode, 0)
        done = self.compared(source, "false")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(
            done.stderr.decode(),
            r"in iteration \d+ .* scratch.c:20 reads other values of 'work', which scratch.c:17",
        )

    def test_a_file_that_differs_is_named(self):
        source, out = self.folder / "sum.c", self.folder / "sum.txt"
        text = (SUITE / "hints/reorder.c").read_text().replace("../lit", f"{SUITE}/lit")
        source.write_text(text.replace("printf(", f'fprintf(fopen("{out}", "w"), '))
        words = ("--seeds=1", source, INCLUDE, "--", "false")
        self.assertIn("sum.txt differs from byte", kpn("verify", "--writes", out, *words)[1])


class Files(Case):
    def setUp(self):
        super().setUp()
        self.source = self.folder / "names.c"
        self.source.write_text(NAMES)

    def good_lines(self, *flags):
        text = self.remarks(self.source, *flags)
        self.assertNotIn("warning", text)
        return set(re.findall(r"names.c:(\d+):.*: parallelised.*bound (?:\d\d|over)", text))

    def test_locals_allocations_and_members_have_names(self):
        hints = self.hints(
            *(
                f'kind = "scratch"\nfunction = "{function}"\nvariable = "{variable}"'
                for function, variable in (
                    ("local", "work"),
                    ("heap", "work"),
                    ("member", "state.work"),
                )
            )
        )
        self.assertEqual(self.good_lines("-g"), set())
        self.assertEqual(self.good_lines("-g", hints), {"10", "11", "12"})
        self.assertEqual(self.good_lines("-g", "-flto", hints), {"10", "11", "12"})

    def test_the_profiler_s_hints_work_without_debug_information(self):
        out = self.folder / "found.toml"
        self.assertEqual(kpn("profile", "--hints-out", out, self.source)[0], 0)
        self.assertLessEqual({"10", "11"}, self.good_lines(f"--hints={out}"))

    def test_mistakes_are_named(self):
        hints = self.hints(
            'kind = "scratch"\nfunction = "locl"\nvariable = "work"',
            'kind = "fifo"\nfunction = "local"\nvariable = "ordre"',
            'kind = "cut"\nfunction = "main"\ncall = "hep"',
            'kind = "leave_alone"\nfile = "other.c"\nfunction = "elsewhere"',
        )
        found = re.findall(
            r"hints.toml:(\d+): this hint matches nothing.*?nearest is '(\w+)'",
            self.remarks(self.source, hints),
        )
        self.assertEqual(found, [("2", "local"), ("6", "order"), ("10", "heap")])
        self.assertRegex(self.remarks(self.source, self.hints("kind = 1")), "error: .*line 3: ")


class Profiles(Case):
    def suggested(self, source, *arguments):
        out = self.folder / "found.toml"
        status, text = kpn(
            "profile", "--verbose", "--hints-out", out, SUITE / source, "-lm", "--", *arguments
        )
        self.assertEqual(status, 0, text)
        return set(re.findall(r'^variable = "(.*)"', out.read_text(), re.MULTILINE)), text

    def test_the_compressor_gets_the_hints_that_unlock_it(self):
        variables, text = self.suggested("programs/block_compressor.c", "1")
        self.assertEqual(variables, {"chain", "main:out"})
        self.assertIn("A run is no proof", text)

    def test_buffers_in_one_allocation_are_told_apart(self):
        source = SUITE / "hints/carved.c"
        self.assertEqual(self.suggested(source, "stray")[0], set())
        self.assertEqual(self.suggested(source)[0], {"filter.row@16/32"})
        hints = f"--hints={self.folder / 'found.toml'}"
        self.assertRegex(self.remarks(source), ":19:.*not parallelised")
        self.assertRegex(self.remarks(source, hints), ":19:.*: parallelised")
        self.assertEqual(kpn("verify", "--seeds=1", hints, source)[0], 0)
        self.assertRegex(
            kpn("verify", hints, source, "--", "stray")[1],
            "carved hint .* iteration 2 carved.c:23 used 'prepare:calloc#1' outside its own piece",
        )
        grown = self.folder / "carved.c"
        text = source.read_text().replace("*sums;", "*sums, *more;")
        grown.write_text(text.replace("../lit", f"{SUITE}/lit"))
        self.assertIn("size has changed", self.remarks(grown, hints))
        self.assertRegex(self.remarks(grown, hints, "-g"), ":19:.*: parallelised")

    def test_a_partly_overwritten_array_gets_none(self):
        variables, text = self.suggested("traps/scratch_partly_overwritten.c")
        self.assertEqual(variables, set())
        self.assertRegex(text, r"flow through process:scratch: .*:20 -> .*:23, distance 1 to ")

    def test_runs_merge_and_one_that_disagrees_withdraws_a_hint(self):
        profile, source = self.folder / "runs", SUITE / "hints/scratch.c"
        words = ("profile", "--out", profile, source, INCLUDE, "-D__builtin_annotation(x,text)=0")
        self.assertIn('hint: kind = "scratch"', kpn(*words)[1])
        self.assertRegex(kpn(*words, "--", "false")[1], r"(?s)2 runs covered.*no hint")
        saved = profile.read_text().replace("\n", "\r\n")
        profile.write_text("\ufeff" + saved, newline="")
        self.assertIn("2 runs covered", kpn("profile", "--runs", profile)[1])
        profile.write_text(saved[:-40])
        self.assertIn("line 3: not a run", kpn("profile", "--runs", profile)[1])

    def test_a_whole_build_records_counts_that_replace_the_estimates(self):
        source, profile = self.folder / "counts.c", self.folder / "kpn.profile"
        source.write_text(
            f'#include "{SUITE}/lit/Inputs/work.h"\n'
            "int main(int argc, char **argv) {\n"
            "  unsigned state = 1;\n"
            "  for (int i = 0; i < 2000; i++) {\n"
            "    unsigned x = i;\n"
            "    for (int k = 0; k < 9000 / (argc + 1) + (x & 1); k++) x = mix(x);\n"
            "    for (int k = 0; k < 3 * argc + (state & 1); k++) state = mix(state + x);\n"
            "    if (state == 7)\n"
            "      puts(argv[0]);\n"
            "  }\n"
            "  return state == 7;\n"
            "}\n"
        )
        command = [CLANG, "-O2", "-g", f"-fpass-plugin={PLUGIN}", source, "-o", self.folder / "p"]
        subprocess.run(command, env={"KPN_OPTIONS": "--instrument", "PATH": "/usr/bin"}, check=True)
        subprocess.run(["./p"], cwd=self.folder, check=True)
        self.assertEqual(json.loads(profile.read_text())["version"], 1)
        self.assertRegex(
            kpn("profile", "--verbose", "--runs", profile)[1], r"not covered in .*counts.c: 9"
        )

        def bound(*flags):
            return float(re.search(r"bound (?:over )?([\d.]+)x", self.remarks(source, *flags))[1])

        self.assertGreater(bound(f"--profile={profile}"), 4 * bound())
