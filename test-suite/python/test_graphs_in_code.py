"""The sidecar of a static mapping is the binary: its rates, its branches, its bytes and its runs."""

import json
import subprocess
from collections import Counter
from xml.etree import ElementTree

from test_model import ModelTest, analyze

from harness import ROOT, Job, run

FIRMWARE = ROOT / "test-suite/firmware"


class Graph:
    """An SDF3 graph's tokens, apart from those on self-edges."""

    def __init__(self, xml):
        root = ElementTree.fromstring(xml)
        self.rates = {
            (actor.get("name"), port.get("name")): [
                int(rate.split("*")[-1])
                for rate in port.attrib["rate"].split(",")
                for _ in range(int(rate.split("*")[0]) if "*" in rate else 1)
            ]
            for actor in root.iter("actor")
            for port in actor.iter("port")
        }
        self.channels = {
            it.attrib["name"]: it.attrib
            for it in root.iter("channel")
            if it.get("srcActor") != it.get("dstActor")
        }
        self.tokens = {name: int(it.get("initialTokens", 0)) for name, it in self.channels.items()}

    def ports(self, actor, side):
        own = ((name, it) for name, it in self.channels.items() if it[f"{side}Actor"] == actor)
        return {name: self.rates[actor, it[f"{side}Port"]] for name, it in own}

    def ends(self, channel):
        it = self.channels[channel]
        return [self.rates[it[f"{side}Actor"], it[f"{side}Port"]] for side in ("src", "dst")]

    def move(self, actor, side, phases):
        """Takes the inputs of those phases, or gives their outputs. False if any are missing."""
        sign = 1 if side == "src" else -1
        changed = {
            name: self.tokens[name] + sign * sum(rates[phase % len(rates)] for phase in phases)
            for name, rates in self.ports(actor, side).items()
        }
        if min(changed.values(), default=0) < 0:
            return False
        self.tokens.update(changed)
        return True


def first_violation(graph, fields, firings):
    """Plays a trace's firings on the graph. Returns the first that found too few tokens."""
    tasks = {actor["name"]: actor for actor in fields["actors"] if "firings" in actor}
    others = {it["dstActor"] for it in graph.channels.values()} - set(tasks)
    fired: Counter[str] = Counter()

    def fire_others():
        """The actors that stand for no task take no time."""
        while actor := next((it for it in others if graph.move(it, "dst", [fired[it]])), None):
            graph.move(actor, "src", [fired[actor]])
            fired[actor] += 1

    starts = [(round(it["ts"] * 1000), "dst", it) for it in firings]
    ends = [(round((it["ts"] + it["dur"]) * 1000), "src", it) for it in firings]
    for _, side, firing in sorted(starts + ends, key=lambda it: (it[0], it[1] == "dst")):
        name, batch, units = firing["name"], firing["args"]["batch"], firing["args"]["units"]
        each = tasks[name]["firings"]
        first = batch * fields["mapping"]["batch_iterations"] * each
        phases = [batch] if fields["strips"] else range(first, first + units * each)
        fire_others()
        if not graph.move(name, side, phases):
            return firing
    return None


class GraphsInCode(ModelTest):
    def tasks(self, sidecar):
        return [actor for actor in sidecar.fields["actors"] if "firings" in actor]

    def test_a_fork_and_join_has_its_branches(self):
        tasks = self.tasks(self.model(FIRMWARE / "bands.c"))
        follows = {task["name"]: task["follows"] for task in tasks}
        self.assertEqual([follows[branch] for branch in tasks[-1]["follows"]], [["task1"]] * 3)

    def test_a_decimator_and_an_interpolator_have_their_rates(self):
        model = self.model(FIRMWARE / "rate_change.c")
        *_, decimator, middle, interpolator = self.tasks(model)
        self.assertEqual([it["firings"] for it in (decimator, middle, interpolator)], [6, 1, 5])
        graph = Graph(model.xml)
        self.assertEqual(graph.ends(f"{middle['name']}_turn"), [[1] * 6, [6]])
        self.assertEqual(graph.ends(f"{interpolator['name']}_turn"), [[5], [1] * 5])

    def test_a_phase_counter_gives_cyclo_static_rates(self):
        _, (model,) = self.compile(FIRMWARE / "phase_counter.c", "")
        self.assertEqual(model.fields["iterations"], 4)
        self.assertEqual(analyze(model.xml)["period"], model.fields["period"])
        graph = Graph(model.xml)
        self.assertIn(
            [[0, 0, 0, 1]] * 2, [graph.ends(it["name"]) for it in model.fields["channels"]]
        )
        times = self.tasks(model)[-1]["times"]
        self.assertGreater(times[3], 50 * times[0])

    def test_the_buffers_add_up_to_the_arena(self):
        for name in ("bands", "echo", "line_filters", "packets"):
            with self.subTest(name):
                binary, (model,) = self.compile(FIRMWARE / f"{name}.c", "--cores=3")
                symbols = subprocess.check_output(["nm", "-S", binary.executable], text=True)
                arenas = [line.split() for line in symbols.splitlines() if "arena" in line]
                reserved = sum(
                    int(it[1], 16)
                    for it in arenas
                    if len(it) == 4 and "." in it[3] and it[2] in "bB"
                )
                buffers, mapping = (
                    model.fields["channels"] + model.fields["storage"],
                    model.fields["mapping"],
                )
                used = mapping["record_bytes"] + sum(it["arena_bytes"] for it in buffers)
                self.assertEqual(used, mapping["bytes"])
                # A standalone network leaves the shared arena empty.
                self.assertIn(reserved - used, (0, 1))

    def test_each_channel_has_its_own_capacity(self):
        _, (model,) = self.compile(FIRMWARE / "bands.c", "--cores=4")
        batches = {channel["batches"] for channel in model.fields["channels"]}
        self.assertLess(max(batches), model.fields["mapping"]["slots"])

    def test_a_trace_is_a_run_of_the_graph(self):
        for name in ("bands", "rate_change", "line_filters"):
            with self.subTest(name):
                source, trace = FIRMWARE / f"{name}.c", self.folder() / "trace"
                binary, (model,) = self.compile(source, "--cores=2")
                run(binary, Job(source), {"KPN_TRACE": str(trace), "KPN_WORKERS": "2"})
                events = json.loads(trace.read_text())["traceEvents"]
                first_run = next(it for it in events if it.get("cat") == "run")
                end = first_run["ts"] + first_run["dur"]
                firings = [it for it in events if it.get("cat") == "firing" and it["ts"] < end]
                self.assertEqual(
                    {it["name"] for it in firings}, {it["name"] for it in self.tasks(model)}
                )
                self.assertIsNone(first_violation(Graph(model.xml), model.fields, firings))

                smaller = Graph(model.xml)
                smaller.tokens["slots_space"] //= model.fields["mapping"]["slots"]
                self.assertIsNotNone(first_violation(smaller, model.fields, firings))
