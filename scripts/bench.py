#!/usr/bin/env python3
"""Measure the plugin against the plain build and against other parallelisers.

modes:
  speed      speed-up of kpn, Polly, GCC and the by-hand version, and the machine's limit
  pinned     speed-up of kpn on one core
  busy       speed-up of kpn while every core also runs a spinning process
  memory     peak resident memory of kpn's build, at the full work and at ten times that
  predicted  the static mapping's rate as predicted from a trace, over its real rate
  simulated  speed-up on 16 and 64 simulated cores, and its share of the program's own bound
  profile    the profiler's slowdown, and its peak memory at a tenth of the work and at all of it
  compile    the seconds that compiling and linking take

A speed-up is the median of the rounds' ratios. Every run's output is checked.
"""

import argparse
import contextlib
import os
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean, median

import catalogue
from catalogue import Program
from harness import (
    CORES,
    REMARK_FLAGS,
    Binary,
    Failure,
    Job,
    Outcome,
    build,
    build_with_plugin,
    require_plugin,
    require_same,
    run,
    scratch_folder,
    started,
)
from simulation import build_simulated, costs, simulate
from timing import LIMIT, Contender, median_speed_ups

DEFAULT_PROGRAMS = ("programs/", "kernels/", "styles/", "libraries/parallel/", "examples/")
SPINNER_LIMIT_S = 3600
PATIENCE_S = 600
SIMULATED_CORES = (16, 64)
SIMULATED_PERCENT = 400  # with less, 64 cores would hardly have started before the end

Row = dict[str, float]


@dataclass(frozen=True)
class Mode:
    columns: Mapping[str, str]  # heading -> format of a figure
    measure: Callable[[Program, Path, int], Row]


def kpn_contender(job: Job, folder: Path) -> Contender:
    return Contender(build_with_plugin(job, folder / "kpn"), build(job, folder / "plain"))


def measure_speed(program: Program, folder: Path, rounds: int) -> Row:
    job = program.job(100)
    kpn = kpn_contender(job, folder)
    polly_flags = ["-mllvm", "-polly", "-mllvm", "-polly-parallel"]
    polly = build(job, folder / "polly", polly_flags, libraries=["-lgomp"])
    autopar = build(
        job, folder / "autopar", [f"-ftree-parallelize-loops={CORES}"], compiler=["gcc"]
    )
    contenders = {
        "kpn": kpn,
        "Polly": Contender(polly, kpn.baseline, is_peer=True),
        "GCC": Contender(autopar, build(job, folder / "gcc", compiler=["gcc"]), is_peer=True),
    }
    by_hand = job.source.parent / "by-hand" / job.source.name
    if by_hand.exists():
        binary = build(replace(job, source=by_hand), folder / "by-hand", ["-pthread"])
        contenders["by hand"] = Contender(binary, kpn.baseline, is_peer=True)
    return median_speed_ups(contenders, job, rounds, limit_of=kpn.baseline)


@contextlib.contextmanager
def pinned_to_one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def every_core_busy() -> Iterator[None]:
    spinner = [sys.executable, "-c", f"import os\nwhile os.getppid() == {os.getpid()}: pass"]
    streams = (subprocess.DEVNULL,) * 3
    with contextlib.ExitStack() as stack:
        # Left to roam, they give a run either a whole core or half of one, by chance.
        for core in os.sched_getaffinity(0):
            child = stack.enter_context(started(spinner, streams, limit_s=SPINNER_LIMIT_S))
            os.sched_setaffinity(child.pid, {core})
        yield


def measure_while(
    conditions: Callable[[], contextlib.AbstractContextManager[None]],
) -> Callable[[Program, Path, int], Row]:
    def measure(program: Program, folder: Path, rounds: int) -> Row:
        job = program.job(100)
        kpn = kpn_contender(job, folder)
        with conditions():
            return median_speed_ups({"kpn": kpn}, job, rounds)

    return measure


def run_for_peak(
    binary: Binary, job: Job, env: Mapping[str, str] | None = None
) -> tuple[Outcome, float]:
    """Also returns the peak resident memory in MiB."""
    with scratch_folder() as folder:
        # GNU time starts the program, because a child of this process would inherit its peak.
        wrapper = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={folder}/peak"]
        outcome = run(binary, job, env, wrapper=wrapper, limit_s=PATIENCE_S)
        return outcome, int((folder / "peak").read_text()) / 1024


def measure_memory(program: Program, folder: Path, _rounds: int) -> Row:
    kpn = kpn_contender(program.job(100), folder)

    def peaks_mib(percent: int) -> tuple[float, float]:
        job = program.job(percent)
        (expected, plain), (got, own) = (run_for_peak(b, job) for b in (kpn.baseline, kpn.binary))
        require_same(expected.behaviour, got.behaviour)
        return plain, own

    (plain_short, short), (plain_long, long) = peaks_mib(100), peaks_mib(1000)
    return {
        "plain MiB": plain_short,
        "kpn MiB": short,
        "10x work": long,
        "growth": long / short,
        "if plain": plain_long / plain_short,
    }


def main_loop(stats: str) -> tuple[int, float]:
    """The line of the network that ran longest, and its iterations a second."""
    units, ns = Counter[int](), Counter[int]()
    for count, line, duration in re.findall(r"units=(\d+) .*line=(\d+) ns=(\d+)", stats):
        units[int(line)] += int(count)
        ns[int(line)] += int(duration)
    if not ns:
        raise Failure("no network ran")
    [(longest, total_ns)] = ns.most_common(1)
    return longest, units[longest] * 1e9 / total_ns


def measure_prediction(program: Program, folder: Path, rounds: int) -> Row:
    job, ratios = program.job(50), []
    hosted = build_with_plugin(job, folder / "hosted", REMARK_FLAGS)
    for number in range(rounds):
        trace, stats = folder / f"{number}.json", folder / f"{number}.stats"
        traced = run(hosted, job, {"KPN_WORKERS": str(CORES), "KPN_TRACE": str(trace)})
        options = shlex.join([f"--cores={CORES}", f"--times={trace}"])
        mapped = build_with_plugin(job, folder / str(number), REMARK_FLAGS, options=options)
        stats.touch()
        require_same(traced.behaviour, run(mapped, job, {"KPN_STATS": str(stats)}).behaviour)
        line, real = main_loop(stats.read_text())
        remarks = " ".join(remark.text for remark in mapped.remarks if remark.line == line)
        ratios.append(float(re.findall(r"predicted rate ([\d.]+)", remarks)[0]) / real)
    return {"median": median(ratios), "lowest": min(ratios), "highest": max(ratios)}


def measure_simulated(program: Program, folder: Path, rounds: int) -> Row:
    job, row = program.job(SIMULATED_PERCENT), {}
    plain = run(build(job, folder / "plain"), job)
    binary = build_simulated(job, folder / "simulated")
    for cores in SIMULATED_CORES:
        results = [simulate(binary, job, cores) for _ in range(rounds)]
        for result in results:
            require_same(plain.behaviour, result.outcome.behaviour)
        row[f"{cores} cores"] = plain.seconds / median(it.seconds for it in results)
        row[f"of bound {cores}"] = median(it.least_seconds / it.seconds for it in results)
    return row


def measure_profiling(program: Program, folder: Path, _rounds: int) -> Row:
    short, job = program.job(10), program.job(100)
    plain = run(build(job, folder / "plain"), job)
    profiled = build_with_plugin(job, folder / "profiled", ["-g"], options="--instrument")
    env = {"KPN_PROFILE": str(folder / "profile")}
    (_, short_mib), (outcome, mib) = (run_for_peak(profiled, work, env) for work in (short, job))
    require_same(plain.behaviour, outcome.behaviour)
    return {"slowdown": outcome.seconds / plain.seconds, "MiB": short_mib, "10x work": mib}


def measure_compiling(program: Program, _folder: Path, rounds: int) -> Row:
    def seconds(builder: Callable[[Job, Path], Binary]) -> float:
        with scratch_folder() as folder:
            start = time.perf_counter()
            builder(program.job(100), folder / "build")
            return time.perf_counter() - start

    plain, kpn = zip(
        *((seconds(build), seconds(build_with_plugin)) for _ in range(rounds)), strict=True
    )
    return {"plain s": median(plain), "kpn s": median(kpn)}


RATIO, SIZE = "{:.2f}x", "{:.1f}"
MODES = {
    "speed": Mode(dict.fromkeys(("kpn", "Polly", "GCC", "by hand", LIMIT), RATIO), measure_speed),
    "pinned": Mode({"kpn": RATIO}, measure_while(pinned_to_one_core)),
    "busy": Mode({"kpn": RATIO}, measure_while(every_core_busy)),
    "memory": Mode(
        {"plain MiB": SIZE, "kpn MiB": SIZE, "10x work": SIZE, "growth": RATIO, "if plain": RATIO},
        measure_memory,
    ),
    "predicted": Mode(dict.fromkeys(("median", "lowest", "highest"), RATIO), measure_prediction),
    "simulated": Mode(
        {
            heading: form
            for cores in SIMULATED_CORES
            for heading, form in ((f"{cores} cores", RATIO), (f"of bound {cores}", "{:.0%}"))
        },
        measure_simulated,
    ),
    "profile": Mode({"slowdown": RATIO, "MiB": SIZE, "10x work": SIZE}, measure_profiling),
    "compile": Mode(dict.fromkeys(("plain s", "kpn s"), "{:.2f}"), measure_compiling),
}


def print_line(name: str, cells: list[str]) -> None:
    print(f"{name:36}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


def print_row(name: str, row: Row, mode: Mode) -> None:
    cells = [form.format(row[key]) if key in row else "-" for key, form in mode.columns.items()]
    print_line(name, cells)


def print_summary(rows: Mapping[str, Row], mode: Mode) -> None:
    columns = {key: [row[key] for row in rows.values() if key in row] for key in mode.columns}
    means = {key: geometric_mean(values) for key, values in columns.items() if values}
    print_row("geometric mean", means, mode)
    if "kpn" in means:
        slowest = min(rows, key=lambda name: rows[name]["kpn"])
        print(f"kpn's lowest figure is {rows[slowest]['kpn']:.2f}x, on {slowest}")
    if LIMIT in means:
        print(f"kpn reaches {means['kpn'] / means[LIMIT]:.0%} of the limit on {CORES} cores")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "words",
        nargs="*",
        default=DEFAULT_PROGRAMS,
        help=f"programs whose names contain one of these (default: {' '.join(DEFAULT_PROGRAMS)})",
    )
    parser.add_argument("--mode", choices=MODES, default="speed")
    parser.add_argument("--runs", type=int, default=5, help="rounds per program (default: 5)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    require_plugin()

    mode, programs = MODES[options.mode], catalogue.select(options.words)
    rows = {}
    if options.mode == "simulated":
        print(f"costs in nanoseconds: {costs()}")
    print_line("program", list(mode.columns))
    for program in programs:
        try:
            with scratch_folder() as folder:
                rows[program.name] = mode.measure(program, folder, options.runs)
            print_row(program.name, rows[program.name], mode)
        except Failure as failure:
            print(f"{program.name:36} FAILED: {failure}", flush=True)
    if rows:
        print_summary(rows, mode)
    return 0 if len(rows) == len(programs) else 1


if __name__ == "__main__":
    sys.exit(main())
