"""Filters that check every write, on each kind of input, with output that works and that fails."""

import contextlib
import errno
import fcntl
import itertools
import os
import re
import subprocess
import unittest

from catalogue import signal_file
from harness import (
    PLUGIN,
    REMARK_FLAGS,
    ROOT,
    Job,
    build,
    require_same,
    run,
    scratch_folder,
    started,
)

SOURCE = ROOT / "test-suite/lit/streams/Inputs/checked_filter.c"
BLOCK_BYTES = 2048
PIPE_BYTES = 1 << 20
SAMPLES = 100_500  # not a whole number of blocks, and few enough to fit in the pipe
WORKER_COUNTS = (1, 2, 8)


def limited(sectors):
    return ("sh", "-c", f'trap "" XFSZ; ulimit -f {sectors}; exec "$@"', "sh")


FULL_DEVICE = ("sh", "-c", 'exec "$@" > /dev/full', "sh")


class Checks:
    """The tests of one filter."""

    macro = ""
    can_put_back = True

    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(scratch_folder())
        cls.job = Job(SOURCE, (f"-D{cls.macro}",), stdin=signal_file(SAMPLES))
        cls.input = cls.job.stdin.read_bytes()
        cls.plain = build(cls.job, folder / "plain")
        cls.builds = {
            hinted: build(
                cls.job,
                folder / f"hinted-{hinted}",
                [f"-fpass-plugin={PLUGIN}", *REMARK_FLAGS],
                env={"KPN_OPTIONS": "--force --read-ahead" if hinted else "--force"},
            )
            for hinted in (False, True)
        }

    @contextlib.contextmanager
    def opened(self, source):
        if source == "file":
            yield None
        elif source == "flowing pipe":
            streams = (subprocess.DEVNULL, subprocess.PIPE, subprocess.DEVNULL)
            with started(["cat", self.job.stdin], streams) as cat:
                yield cat.stdout
        else:
            read_end, write_end = os.pipe()
            with os.fdopen(read_end, "rb") as reader:
                with os.fdopen(write_end, "wb") as writer:
                    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
                    writer.write(self.input)
                yield reader

    def run_counted(self, binary, workers, **how):
        """Also returns the most units that the filter's own network committed in one run."""
        (line,) = {remark.line for remark in binary.remarks if "is undone" in remark.text}
        with scratch_folder() as folder:
            stats = folder / "stats"
            stats.touch()
            env = {"KPN_WORKERS": str(workers), "KPN_STATS": str(stats)}
            behaviour = run(binary, self.job, env, **how).behaviour
            units = re.findall(rf"units=(\d+) end=\w+ line={line} ", stats.read_text())
        return behaviour, max(map(int, units), default=0)

    def compare(self, wrapper, *, commits=True):
        """Returns the plain build's behaviour. `commits` if some output precedes any failure."""
        expected = run(self.plain, self.job, wrapper=wrapper).behaviour
        sources = ["file", "full pipe"] + ["flowing pipe"] * self.can_put_back
        for source, hinted, workers in itertools.product(sources, self.builds, WORKER_COUNTS):
            with self.subTest(source, hinted=hinted, workers=workers), self.opened(source) as stdin:
                got, units = self.run_counted(
                    self.builds[hinted], workers, stdin=stdin, wrapper=wrapper
                )
                require_same(expected, got)
                if source != "file" and not (hinted and self.can_put_back):
                    # The unit that drains the network is counted.
                    self.assertLessEqual(units, 1, "a pipe was read past an exit")
                elif commits and source != "flowing pipe":
                    self.assertGreater(units, 1, "no network ran")
        return expected

    def test_output_that_works(self):
        self.assertNotEqual(self.compare(()).status, 1)

    def test_full_device(self):
        self.assertIn(
            b"status 1, errno %d" % errno.ENOSPC, self.compare(FULL_DEVICE, commits=False).stderr
        )

    def test_output_that_fails_part_of_the_way(self):
        for sectors in (25, 37):
            self.assertIn(
                b"status 1, errno %d" % errno.EFBIG, self.compare(limited(sectors)).stderr
            )


class Dialogues(Checks):
    """For a filter that answers each block with one of the same size."""

    def converse(self, binary, workers, sizes):
        """Sends nothing more until every whole block sent so far has been answered."""
        streams = (subprocess.PIPE, subprocess.PIPE, subprocess.DEVNULL)
        with started([binary.executable], streams, env={"KPN_WORKERS": str(workers)}) as child:
            sent, answer = 0, bytearray()
            for size in itertools.cycle(sizes):
                sent += child.stdin.write(self.input[sent : sent + size])
                while (due := sent - sent % BLOCK_BYTES - len(answer)) > 0:
                    received = child.stdout.read(due)
                    self.assertTrue(received, f"the output ended after {len(answer)} bytes")
                    answer += received
                if sent == len(self.input):
                    break
            child.stdin.close()
            answer += child.stdout.readall()
            return child.wait(), answer

    def test_live_pipe_answers_each_block_before_the_next(self):
        expected = run(self.plain, self.job).behaviour
        rhythms = ([BLOCK_BYTES], [20 * BLOCK_BYTES + 100, 1, 3 * BLOCK_BYTES - 101])
        for hinted, workers, sizes in itertools.product(self.builds, WORKER_COUNTS, rhythms):
            with self.subTest(hinted=hinted, workers=workers, sizes=sizes):
                got = self.converse(self.builds[hinted], workers, sizes)
                self.assertTrue(got == (expected.status, expected.stdout))


class Audio(Dialogues, unittest.TestCase):
    macro = "AUDIO"


class Bytes(Dialogues, unittest.TestCase):
    macro = "BYTES"


class Lines(Checks, unittest.TestCase):
    macro = "LINES"


class Records(Checks, unittest.TestCase):
    macro = "RECORDS"


class Descriptors(Checks, unittest.TestCase):
    macro = "DESCRIPTORS"
    can_put_back = False
