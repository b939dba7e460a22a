"""Drives the example filter from a file, a full pipe and a live pipe."""

import fcntl
import itertools
import os
import subprocess
import unittest
from dataclasses import replace

from catalogue import FILTER, signal_file
from harness import build, build_with_plugin, require_same, run, scratch_folder, started
from same import WORKER_COUNTS

BLOCK_BYTES = 2048
PIPE_BYTES = 1 << 20
SAMPLES = 400_500  # not a whole number of blocks, and few enough to fit in the pipe


class AudioFilter(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(scratch_folder())
        cls.job = replace(FILTER.job(1), stdin=signal_file(SAMPLES))
        cls.signal = cls.job.stdin.read_bytes()
        cls.plain = build(cls.job, folder / "plain")
        cls.expected = run(cls.plain, cls.job).behaviour
        cls.builds = {
            force: build_with_plugin(cls.job, folder / f"force-{force}", force=force)
            for force in (False, True)
        }

    def each_configuration(self, check):
        """Calls check(binary, env, whether a network must run if it may read ahead)."""
        for force, workers in itertools.product(self.builds, WORKER_COUNTS):
            with self.subTest(force=force, workers=workers):
                check(self.builds[force], {"KPN_WORKERS": str(workers)}, force and workers > 1)

    def check_run(self, binary, env, must_run, stdin=None):
        outcome = run(binary, self.job, env, count_units=True, stdin=stdin)
        require_same(self.expected, outcome.behaviour)
        if must_run:
            self.assertGreater(outcome.network_units, 0, "no network ran")

    def check_dialogue(self, binary, env, message_sizes):
        """Sends nothing more until every whole block sent so far has been answered."""
        streams = (subprocess.PIPE, subprocess.PIPE, subprocess.DEVNULL)
        with started([binary.executable], streams, env=env) as child:
            sent, answer = 0, bytearray()
            for size in itertools.cycle(message_sizes):
                sent += child.stdin.write(self.signal[sent : sent + size])
                while (due := sent - sent % BLOCK_BYTES - len(answer)) > 0:
                    received = child.stdout.read(due)
                    self.assertTrue(received, f"the output ended after {len(answer)} bytes")
                    answer += received
                if sent == len(self.signal):
                    break
            child.stdin.close()
            answer += child.stdout.readall()
            got = replace(self.expected, stdout=bytes(answer), status=child.wait())
        require_same(self.expected, got)

    def test_plain_build_filters_every_sample(self):
        self.assertEqual(self.expected.status, 0)
        self.assertEqual(len(self.expected.stdout), len(self.signal))
        self.assertTrue(self.expected.stdout != self.signal and any(self.expected.stdout))

    def test_file(self):
        self.each_configuration(self.check_run)

    def test_files_that_end_near_a_block_boundary(self):
        folder = self.enterContext(scratch_folder())
        job = replace(self.job, stdin=folder / "short.pcm")
        for size in (0, 1, BLOCK_BYTES - 2, BLOCK_BYTES, BLOCK_BYTES + 3, 16 * BLOCK_BYTES):
            with self.subTest(size=size):
                job.stdin.write_bytes(self.signal[:size])
                got = run(self.builds[True], job, {"KPN_WORKERS": "3"})
                require_same(run(self.plain, job).behaviour, got.behaviour)

    def test_pipe_that_holds_the_whole_input(self):
        def check(binary, env, must_run):
            read_end, write_end = os.pipe()
            with os.fdopen(read_end, "rb") as reader:
                with os.fdopen(write_end, "wb") as writer:
                    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
                    writer.write(self.signal)
                self.check_run(binary, env, must_run, reader)

        self.each_configuration(check)

    def test_pipe_that_a_writer_keeps_full(self):
        def check(binary, env, _must_run):
            streams = (subprocess.DEVNULL, subprocess.PIPE, subprocess.DEVNULL)
            with started(["cat", self.job.stdin], streams) as cat:
                self.check_run(binary, env, False, cat.stdout)

        self.each_configuration(check)

    def test_live_pipe_answers_each_block_before_the_next(self):
        self.each_configuration(
            lambda binary, env, _: self.check_dialogue(binary, env, [BLOCK_BYTES])
        )

    def test_live_pipe_answers_a_burst_that_ends_inside_a_block(self):
        sizes = [20 * BLOCK_BYTES + 100, 1, BLOCK_BYTES, 3 * BLOCK_BYTES - 101]
        self.each_configuration(lambda binary, env, _: self.check_dialogue(binary, env, sizes))
