"""From a C file, through its sidecar and a trace of its run, to `kpn map` and `kpn simulate`."""

import json
import subprocess
import unittest
from collections import Counter
from itertools import pairwise

from harness import PLUGIN, ROOT, Job, build, require_same, run, scratch_folder

KPN = ROOT / "target/release/kpn"
PLATFORMS = ROOT / "examples/platforms"
SOURCE = r"""
#include <stdio.h>

int main(void) {
  for (unsigned i = 0; i < 500; i++) {
    unsigned x = i;
    for (int round = 0; round < 15000; round++)
      x = (x ^ x >> 13) * 2654435761u + round;
    printf("%08x\n", x);
  }
}
"""


def events(path, category):
    return [e for e in json.loads(path.read_text())["traceEvents"] if e.get("cat") == category]


def units_of_tasks(path):
    units: Counter[str] = Counter()
    for firing in events(path, "firing"):
        units[firing["name"]] += firing["args"]["units"]
    return units


class Mapping(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = cls.enterClassContext(scratch_folder())
        cls.job = Job(cls.folder / "digests.c")
        cls.job.source.write_text(SOURCE)
        plugin = f"-fpass-plugin={PLUGIN}"
        options = f"--force --model-dir={cls.folder}"
        # The sidecar and the trace come from builds with and without source positions.
        build(cls.job, cls.folder / "modelled", [plugin, "-g"], env={"KPN_OPTIONS": options})
        cls.sidecar = next(cls.folder.glob("*.main.1.json"))
        cls.binary = build(cls.job, cls.folder / "traced", [plugin], env={"KPN_OPTIONS": "--force"})
        cls.trace = cls.folder / "trace"
        cls.traced = run(cls.binary, cls.job, {"KPN_TRACE": str(cls.trace), "KPN_WORKERS": "3"})

    def kpn(self, command, *arguments, status=0, sidecar=None):
        words = [KPN, command, sidecar or self.sidecar, *arguments]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def report(self, command, *arguments, **more):
        return json.loads(self.kpn(command, *arguments, "--json", **more).stdout)

    def test_a_trace_changes_nothing_and_accounts_for_every_unit(self):
        plain = run(self.binary, self.job, {"KPN_WORKERS": "0"})
        require_same(plain.behaviour, self.traced.behaviour)
        units = sum(event["args"]["units"] for event in events(self.trace, "run"))
        self.assertEqual(set(units_of_tasks(self.trace).values()), {units})
        self.assertEqual(len(events(self.trace, "buffer")), len(events(self.trace, "firing")))

    def test_the_static_runtime_writes_the_same_trace(self):
        flags, trace = [f"-fpass-plugin={PLUGIN}"], self.folder / "static.trace"
        mapped = build(self.job, self.folder / "mapped", flags, env={"KPN_OPTIONS": "--cores=2"})
        traced = run(mapped, self.job, {"KPN_TRACE": str(trace), "KPN_WORKERS": "2"})
        require_same(self.traced.behaviour, traced.behaviour)
        (whole,) = events(trace, "run")
        self.assertEqual(set(units_of_tasks(trace).values()), {whole["args"]["units"]})
        self.assertEqual(len({firing["tid"] for firing in events(trace, "firing")}), 2)
        self.assertEqual(self.report("map", "--cores=2", "--times", trace)["times"], "measured")

    def test_measured_times_replace_the_estimates(self):
        runs = [event["args"] for event in events(self.trace, "run")]
        mapping = self.report("map", "--cores=4", "--times", self.trace)
        self.assertEqual(mapping["times"], "measured")
        for index, task in enumerate(mapping["tasks"]):
            mean = sum(r["busy_ns"][index] for r in runs) / sum(r["units"] for r in runs)
            self.assertAlmostEqual(task["time_ns"], mean)

    def test_a_rate_gets_the_fewest_cores(self):
        rate = self.report("map", "--cores=5")["rate"]
        mapping = self.report("map", f"--rate={int(rate * 0.95)}")
        self.assertEqual((mapping["cores"], mapping["met"]), (5, True))

    def test_an_impossible_rate_names_the_limit_and_a_rate_that_is_possible(self):
        message = self.kpn("map", "--rate=1000000000", status=1).stderr
        self.assertRegex(message, r"limited by the serial task task\d")
        most = message.split("the most is ")[1].split(",")[0]
        self.assertIn("only as good as the task times", self.kpn("map", f"--rate={most}").stdout)

    def test_the_simulation_agrees_with_the_prediction_on_every_platform(self):
        for platform in sorted(PLATFORMS.glob("*.toml")):
            with self.subTest(platform.name):
                found = self.report("simulate", "--platform", platform)
                self.assertAlmostEqual(found["rate"] / found["mapping"]["rate"], 1, delta=0.02)

    def test_a_simulated_timeline_is_whole_and_is_not_taken_for_a_measurement(self):
        odd, timeline = self.folder / "odd.json", self.folder / "timeline"
        name = 'a "quoted"\\ name'
        odd.write_text(self.sidecar.read_text().replace('"task2"', json.dumps(name)))
        arguments = ("--cores=3", "--iterations=101", "--trace", timeline)
        self.assertIn("simulated rate", self.kpn("simulate", *arguments, sidecar=odd).stdout)
        self.assertEqual(units_of_tasks(timeline)[name], 101)
        spans = events(timeline, "firing") + events(timeline, "stall")
        for core in (1, 2, 3):
            lane = sorted((e["ts"], e["ts"] + e["dur"]) for e in spans if e["tid"] == core)
            for (_, end), (start, _) in pairwise(lane):
                self.assertAlmostEqual(end, start, places=5)
        refusal = self.kpn("map", "--cores=2", "--times", timeline, status=1)
        self.assertIn("it is simulated", refusal.stderr)

    def test_bad_input_is_named(self):
        typo, cramped, huge, other = (self.folder / n for n in ("typo", "cramped", "huge", "other"))
        typo.write_text("version = 1\ncores = 4\nclock_mhz = fast\n")
        cramped.write_text("version = 1\ncores = 4\nclock_mhz = 100\nlocal_memory = 1\n")
        with huge.open("wb") as file:
            file.truncate(1 << 30)
        other.write_text(self.trace.read_text().replace('"network":"', '"network":"0","was":"'))
        for arguments, words in [
            (("--platform", typo), "typo: line 3: "),
            (("--platform", cramped), "do not fit"),
            (("--platform", PLATFORMS / "quad_arm.toml", "--cores=5"), "has only 4"),
            (("--cores=2", "--times", huge), "limit of 256 MiB"),
            (("--cores=2", "--times", other), "no run of"),
            (("--cores=2", f"--iterations={10**18}"), "can be simulated for"),
        ]:
            with self.subTest(words):
                self.assertIn(words, self.kpn("simulate", *arguments, status=1).stderr)
        self.assertIn("1 to 256", self.kpn("map", "--cores=257", status=2).stderr)
