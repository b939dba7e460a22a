"""The CSDF sidecar, the capacities that it gives, and their tie to the code that runs."""

import json
import math
import re
import subprocess
import unittest
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from harness import (
    CLANG,
    PLUGIN,
    ROOT,
    Binary,
    Failure,
    Job,
    build,
    require_same,
    run,
    run_compiler,
    scratch_folder,
)

KPN = ROOT / "target/release/kpn"
GRAPHS = ROOT / "test-suite/graphs"
LIT = ROOT / "test-suite/lit"
DIAMOND, REVERSED, WLAN = (GRAPHS / f"thesis_{name}.c" for name in ("fig7_2", "fig7_4", "wlan"))
SECOND = 10**9


def analyze(xml: str) -> dict[str, Any]:
    command = [str(KPN), "analyze", "-", "--json"]
    done = subprocess.run(command, input=xml, capture_output=True, text=True, check=True)
    return dict(json.loads(done.stdout))


@dataclass
class Sidecar:
    fields: dict[str, Any]
    xml: str

    @property
    def period(self) -> Fraction:
        return Fraction(self.fields["period"])

    @property
    def capacities(self) -> dict[str, int]:
        return {name: c["capacity"] for c in self.fields["channels"] for name in c["variables"]}

    @property
    def bounded(self) -> list[str]:
        return ["slots", *(c["name"] for c in self.fields["channels"] if c["capacity"])]

    def with_one_slot_fewer(self, channel: str) -> dict[str, Any]:
        tokens = rf'(<channel name="{channel}_space" .*initialTokens=")(\d+)'
        xml, count = re.subn(tokens, lambda match: f"{match[1]}{int(match[2]) - 1}", self.xml)
        assert count == 1, channel
        return analyze(xml)


def sidecars_in(folder: Path) -> list[Sidecar]:
    return [
        Sidecar(json.loads(path.read_text()), path.with_suffix(".xml").read_text())
        for path in sorted(folder.glob("*.json"))
    ]


class ModelTest(unittest.TestCase):
    def folder(self) -> Path:
        return self.enterContext(scratch_folder())

    def compile(self, source: Path, options: str = "", *flags: str) -> tuple[Binary, list[Sidecar]]:
        home = self.folder() / "build"
        env = {"KPN_OPTIONS": f"{options} --model-dir={home}/new/models"}
        flags = (f"-fpass-plugin={PLUGIN}", "-gline-tables-only", *flags)
        return build(Job(source), home, flags, env=env), sidecars_in(home / "new/models")

    def model(self, source: Path, options: str = "") -> Sidecar:
        binary, (sidecar,) = self.compile(source, options)
        self.assertEqual(binary.warnings, set())
        self.assertEqual(analyze(sidecar.xml)["period"], sidecar.fields["period"])
        return sidecar


class Thesis(ModelTest):
    def test_the_diamond_gets_4_on_the_bypass_and_2_elsewhere(self):
        model = self.model(DIAMOND)
        self.assertEqual(model.capacities, {"sw": 4, "sx": 2, "sy": 2, "sz": 2})
        self.assertEqual(model.fields["period"], model.fields["shortest_period"])
        for channel in model.bounded:
            self.assertGreater(Fraction(model.with_one_slot_fewer(channel)["period"]), model.period)

    def test_an_array_written_backwards_does_not_deadlock(self):
        model = self.model(REVERSED, "--rate=1")
        self.assertEqual(model.capacities, {"sx": 1, "sy": 1, "sz": 1})
        for channel in model.fields["channels"]:
            self.assertGreaterEqual(channel["bytes"], 10 * 4)

    def test_the_channel_decoder_at_four_throughputs(self):
        fastest = self.model(WLAN)
        for slowdown, slots, capacity in ((4, 1, 1), (3, 1, 1), (2, 2, 1), (1, 3, 2)):
            with self.subTest(throughput=f"1/{slowdown}"):
                period = slowdown * fastest.period
                model = self.model(WLAN, f"--rate={SECOND / period}")
                self.assertLessEqual(model.period, period)
                self.assertEqual(model.fields["ring"]["slots"], slots)
                self.assertEqual(model.capacities["sample"], capacity)
                fewer = model.with_one_slot_fewer("slots")
                self.assertTrue(not fewer["live"] or Fraction(fewer["period"]) > period)


class Contents(ModelTest):
    def test_actors_and_channels_lead_to_the_source(self):
        fields = self.model(DIAMOND).fields
        text = DIAMOND.read_text().splitlines()

        def lines(part: dict[str, Any]) -> str:
            (own,) = (place for place in part["source"] if Path(place["file"]).resolve() == DIAMOND)
            return "\n".join(text[line - 1] for line in own["lines"])

        self.assertEqual((fields["version"], fields["function"]), (1, "main"))
        self.assertIn("for (", text[fields["line"] - 1])
        (task,) = (actor for actor in fields["actors"] if actor["functions"] == ["t1"])
        (channel,) = (c for c in fields["channels"] if c["from"] == task["name"])
        self.assertIn("sy = t1(sx)", lines(task))
        self.assertIn("sy = t1(sx)", lines(channel))
        self.assertEqual((channel["bytes"], fields["control"]), (4, "static"))

    def test_data_dependent_control_is_conservative_and_labelled(self):
        fields = self.model(WLAN).fields
        tasks = {name: actor for actor in fields["actors"] for name in actor.get("functions", ())}
        front, modes = tasks["radio_frontend"], tasks["decode"]
        self.assertEqual([fields["control"], modes["control"]], ["conservative"] * 2)
        self.assertEqual((front["control"], front["times"]), ("static", [front["usual_time"]]))
        self.assertGreater(modes["times"][0], 1.9 * front["times"][0])

    def test_several_writers_merge_and_several_readers_share(self):
        fields = self.model(GRAPHS / "shared_array.c").fields
        (array,) = (c for c in fields["channels"] if c["variables"] == ["block"])
        self.assertEqual((len(array["writers"]), len(array["readers"])), (2, 2))
        # The first gives the space back once both readers are done.
        junctions = [a["kind"] for a in fields["actors"] if a.get("channel") == array["name"]]
        self.assertEqual(junctions, ["merging", "merging", "distributing"])
        # The readers run at one time.
        self.assertEqual(array["capacity"], 3)


class Phases(ModelTest):
    def test_a_chain_has_a_phase_for_each_strip_and_a_window_for_each_halo(self):
        _, sidecars = self.compile(ROOT / "test-suite/kernels/edge_chain.c")
        (model,) = (sidecar for sidecar in sidecars if sidecar.fields["strips"])
        self.assertEqual(analyze(model.xml)["period"], model.fields["period"])
        times = [actor["times"] for actor in model.fields["actors"] if "usual_time" in actor]
        self.assertEqual({len(phases) for phases in times}, {model.fields["strips"]})
        # The last kernel has the longest lead-in.
        self.assertLess(times[-1][0], times[-1][1])
        lines = [channel for channel in model.fields["channels"] if channel["kind"] == "lines"]
        self.assertEqual(len(lines), 3)
        for channel in lines:
            self.assertGreater(channel["capacity"], channel["window"]["halo_rows"])
            self.assertGreaterEqual(channel["window"]["halo_rows"], 2)
            fewer = model.with_one_slot_fewer(channel["name"])
            self.assertTrue(not fewer["live"] or Fraction(fewer["period"]) > model.period)

    def test_the_static_mapping_has_the_fewest_slots_that_keep_its_rate(self):
        for source, cores in ((DIAMOND, 2), (DIAMOND, 4), (WLAN, 3), (LIT / "static/limits.c", 5)):
            with self.subTest(source=source.name, cores=cores):
                binary, (sidecar,) = self.compile(source, f"--cores={cores}")
                mapping = sidecar.fields["mapping"]
                path = next(binary.executable.parent.rglob(mapping["graph"]))
                graph = Sidecar({}, path.read_text())
                tokens = re.findall(r'name="slots(?:_space)?" .*initialTokens="(\d+)', graph.xml)
                self.assertEqual(sum(map(int, tokens)), mapping["slots"])
                period = Fraction(analyze(graph.xml)["period"])
                steps = math.lcm(*map(len, mapping["patterns"]))
                rate = SECOND * steps * mapping["batch_iterations"] / period
                self.assertAlmostEqual(rate / mapping["rate"], 1)
                fewer = graph.with_one_slot_fewer("slots")
                is_least = mapping["slots"] == mapping["lags"][-1] + 1
                self.assertTrue(is_least or Fraction(fewer["period"]) > period)


class Limits(ModelTest):
    def nearest(self, source: Path, options: str, pattern: str) -> str:
        binary, (sidecar,) = self.compile(source, options)
        (warning,) = binary.warnings
        self.assertIn(f"{source.name}:{sidecar.fields['line']}:", warning)
        self.assertFalse(sidecar.fields["goal"]["met"])
        found = re.search(pattern, warning)
        assert found, warning
        return found[1]

    def test_memory_buys_rate_slot_by_slot(self):
        fastest = self.model(DIAMOND)
        ring = fastest.fields["ring"]
        model = self.model(DIAMOND, f"--memory={ring['bytes'] - 1}")
        self.assertEqual(model.fields["ring"]["slots"], ring["slots"] - 1)
        self.assertGreater(model.period, fastest.period)

    def test_too_little_memory_names_the_least_that_fits(self):
        least = int(self.nearest(DIAMOND, "--memory=100", r"needs --memory=(\d+)"))
        self.assertEqual(self.model(DIAMOND, f"--memory={least}").fields["ring"]["slots"], 1)
        self.nearest(DIAMOND, f"--memory={least - 1}", "(stays sequential)")

    def test_too_high_a_rate_names_the_highest(self):
        most = int(self.nearest(DIAMOND, "--rate=900000000", r"limits it to --rate=(\d+)"))
        self.assertEqual(math.floor(self.model(DIAMOND, f"--rate={most}").fields["rate"]), most)
        self.nearest(DIAMOND, f"--rate={most + 1}", "(cannot reach)")

    def test_limits_that_conflict_name_both_ways_out(self):
        fields = self.model(DIAMOND).fields
        rate, memory = math.floor(fields["rate"]), fields["ring"]["live_bytes"]
        both = f"--rate={rate} --memory={memory}"
        for way_out in (r"only (--rate=\d+)", r"needs (--memory=\d+)"):
            self.model(DIAMOND, f"{both} {self.nearest(DIAMOND, both, way_out)}")


class TieToTheCode(ModelTest):
    SOURCES = (
        DIAMOND,
        REVERSED,
        WLAN,
        GRAPHS / "shared_array.c",
        *(LIT / f"run/{name}.c" for name in ("exits", "scratch-places", "scratch-writers")),
    )

    def test_networks_run_in_the_least_live_memory_and_no_less(self):
        for source in self.SOURCES:
            job = Job(source, ("-I", str(LIT / "Inputs")))
            expected = run(build(job, self.folder() / "plain"), job).behaviour
            binary, sidecars = self.compile(
                source, "--force --memory=1GiB --rate=1/1000", *job.flags
            )

            def lines_run(env: dict[str, str], binary=binary, job=job, expected=expected):
                outcome = run(binary, job, {"KPN_WORKERS": "3", **env}, count_units=True)
                require_same(expected, outcome.behaviour)
                return outcome.network_lines

            running = lines_run({})
            self.assertTrue(running, source)
            self.assertEqual(lines_run({"KPN_SLOTS": "1"}), running)
            self.assertEqual(lines_run({"KPN_SLOTS": "0"}), set())
            lines = [sidecar.fields["line"] for sidecar in sidecars]
            for line, sidecar in zip(lines, sidecars, strict=True):
                with self.subTest(source=source.name, line=line):
                    ring = sidecar.fields["ring"]
                    self.assertEqual(ring["slots"], ring["live_slots"])
                    self.assertTrue(analyze(sidecar.xml)["live"])
                    for channel in sidecar.bounded:
                        self.assertFalse(sidecar.with_one_slot_fewer(channel)["live"])
                    if line in running and lines.count(line) == 1 and not ring["bytes_assumed"]:
                        self.assertIn(line, lines_run({"KPN_MEMORY": str(ring["bytes"])}))
                        self.assertNotIn(line, lines_run({"KPN_MEMORY": str(ring["bytes"] - 1)}))

    def test_the_memory_option_reaches_the_runtime(self):
        least = self.model(DIAMOND).fields["ring"]["live_bytes"]
        for memory in (least, least - 1):
            binary, _ = self.compile(DIAMOND, f"--force --memory={memory}")
            outcome = run(binary, Job(DIAMOND), {"KPN_WORKERS": "2"}, count_units=True)
            self.assertEqual(outcome.network_units > 0, memory == least)

    def test_the_site_holds_the_slots_and_the_limit(self):
        command = [CLANG, "-O2", f"-fpass-plugin={PLUGIN}", "-S", "-emit-llvm", str(DIAMOND), "-o"]
        run_compiler([*command, ir := self.folder() / "a.ll"], {"KPN_OPTIONS": "--memory=64KiB"})
        slots = self.model(DIAMOND).fields["ring"]["slots"]
        self.assertRegex(ir.read_text(), rf"\.site = .*\[(i64 \d+, ){{4}}i64 {slots}, i64 65536, ")


class Files(ModelTest):
    def kpn_cc(self, *arguments: str | Path) -> None:
        run_compiler([KPN, "cc", "-O2", *arguments], {})

    def test_files_of_one_name_and_loops_of_one_line_do_not_collide(self):
        work = self.folder()
        for part in ("a", "b"):
            (work / part).mkdir()
            (work / part / "same.c").write_text(
                f'#include "{GRAPHS}/stages.h"\nSTAGE(f, 400) STAGE(g, 400)\n'
                "#define LOOP for (int i = 0; i < n; i++) out[i] = g(f(i));\n"
                "__attribute__((noinline)) static void run(unsigned *restrict out, int n) {\n"
                "  LOOP LOOP\n}\n"
                f"void {part}(unsigned *out, int n) {{ run(out, n); }}\n"
            )
        for flags in ([], ["-g"]):
            models = self.folder()
            for part in ("a", "b", "a"):
                command = [CLANG, "-O2", f"-fpass-plugin={PLUGIN}", *flags, "-c", "-o", work / "o"]
                env = {"KPN_OPTIONS": f"--model-dir={models}"}
                run_compiler([*command, work / part / "same.c"], env)
            self.assertEqual(len(sidecars_in(models)), 4)

    def test_kpn_cc_puts_the_model_beside_the_object(self):
        out = self.folder() / "a <b> & 'c'"
        out.mkdir()
        self.kpn_cc("--model", "-c", DIAMOND, "-o", out / 'd"&.o')
        names = sorted(path.name for path in out.iterdir())
        self.assertEqual(names, ['d"&.o', 'd"&.o.main.1.json', 'd"&.o.main.1.xml'])
        self.assertNotIn(b".debug_", (out / names[0]).read_bytes())
        (sidecar,) = sidecars_in(out)
        self.assertTrue(sidecar.fields["line"] and analyze(sidecar.xml)["live"])

    def test_under_lto_it_goes_beside_the_program(self):
        out = self.folder()
        self.kpn_cc("--model", "-flto", DIAMOND, "-o", out / "diamond")
        (sidecar,) = sidecars_in(out)
        self.assertEqual(sidecar.fields["name"], "diamond.main.1")
        self.assertEqual(sidecar.capacities["sw"], 4)

    def test_a_folder_that_cannot_be_written_is_an_error(self):
        out = self.folder()
        (out / "file").touch()
        (out / "d.o.main.1.xml").mkdir()
        for option, text in ((f"--model-dir={out}/file/models", "create"), ("--model", "write")):
            with self.assertRaisesRegex(Failure, f"error: --model-dir: cannot {text} {out}/"):
                self.kpn_cc(option, "-c", DIAMOND, "-o", out / "d.o")
            self.assertFalse((out / "d.o").exists())
