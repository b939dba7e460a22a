"""The fuzzer's own parts: its programs are valid, and its faults can still be planted."""

import re
import unittest

import fuzz_real
from fuzz import Checks, check, check_defined
from fuzz_batch import KINDS, Batch
from fuzz_faults import FAULTS, Fault, Patch
from fuzz_teeth import patched_sources
from harness import Failure, Job, scratch_folder

PER_FILE = KINDS["real"].per_file


class RealPrograms(unittest.TestCase):
    def test_the_sanitizers_find_nothing(self):
        for file in range(3):
            batch = Batch("real", tuple(range(file * PER_FILE, (file + 1) * PER_FILE)))
            with self.subTest(file=file), scratch_folder() as folder:
                check_defined(batch.write(folder)[0], folder)

    def test_the_sanitizers_would_find_an_overflow(self):
        with scratch_folder() as folder:
            job, _ = Batch("real", (0,)).write(folder)
            overflow = "errno = 0; { char text[4]; text[zero + 4] = 1; }"
            job.source.write_text(job.source.read_text().replace("errno = 0;", overflow))
            with self.assertRaisesRegex(Failure, "out of bounds|overflow"):
                check_defined(Job(job.source, stdin=job.stdin), folder)

    def test_a_seed_fixes_the_program(self):
        programs = [fuzz_real.program(0, seed) for seed in (5, 6, 5)]
        self.assertEqual(programs[0], programs[2])
        self.assertNotEqual(*(re.sub(r"\d", "", text) for text in programs[:2]))

    def test_networks_that_the_linker_makes_are_counted(self):
        file = next(file for file in range(9) if "-flto" in fuzz_real.flags(file))
        batch = Batch("real", tuple(range(file * PER_FILE, file * PER_FILE + 4)))
        verdicts = check(batch, Checks(audit=True, networks=True, scout=False))
        self.assertEqual(verdicts.failed, {})
        wanted = {"transformed", "audited", "ran on several workers"}
        self.assertLessEqual(wanted, set().union(*verdicts.passed.values()))


class Codecs(unittest.TestCase):
    def test_the_sanitizers_find_nothing(self):
        with scratch_folder() as folder:
            check_defined(Batch("codec", tuple(range(10))).write(folder)[0], folder)


class Everyday(unittest.TestCase):
    def test_the_sanitizers_find_nothing(self):
        for kind, seeds in (("everyday", range(16)), ("everyday-c++", range(7))):
            with self.subTest(kind), scratch_folder() as folder:
                check_defined(Batch(kind, tuple(seeds)).write(folder)[0], folder)


class Faults(unittest.TestCase):
    def test_each_fits_the_sources(self):
        text = "".join(patched_sources(FAULTS).values())
        self.assertEqual([it.name for it in FAULTS if f'Ok("{it.name}")' not in text], [])

    def test_a_patch_must_match_once(self):
        with scratch_folder() as folder:
            (folder / "a.rs").write_text("f(a\n  + b, c, c)")

            def patched(sound):
                fault = Fault("wrong", "real", (Patch("a.rs", sound, "0"),))
                return patched_sources([fault], folder)[folder / "a.rs"]

            self.assertRegex(
                patched("a + b"), r'^f\(.*match .*Ok\("wrong"\) => \{ 0 \} _ => a \+ b'
            )
            for sound in ("c", "d"):
                with self.assertRaises(SystemExit):
                    patched(sound)
