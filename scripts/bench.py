#!/usr/bin/env python3
"""Measure the plugin against the plain build and against other parallelisers.

modes:
  speed    speed-up of kpn, Polly, GCC and the by-hand version, and the machine's limit
  pinned   speed-up of kpn on one core
  busy     speed-up of kpn while every core also runs a spinning process
  memory   peak resident memory of kpn's build, at the full work and at ten times that

A speed-up is the median of the rounds' ratios. Every run's output is checked.
"""

import argparse
import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean

import catalogue
from catalogue import Program
from harness import (
    CORES,
    Failure,
    Job,
    build,
    build_with_plugin,
    require_plugin,
    require_same,
    run,
    scratch_folder,
    started,
)
from timing import LIMIT, Contender, median_speed_ups

DEFAULT_PROGRAMS = ("programs/", "kernels/", "styles/", "libraries/parallel/", "examples/")
SPINNER_LIMIT_S = 3600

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
    autopar = build(job, folder / "autopar", [f"-ftree-parallelize-loops={CORES}"], compiler="gcc")
    contenders = {
        "kpn": kpn,
        "Polly": Contender(polly, kpn.baseline, is_peer=True),
        "GCC": Contender(autopar, build(job, folder / "gcc", compiler="gcc"), is_peer=True),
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


def measure_memory(program: Program, folder: Path, _rounds: int) -> Row:
    kpn = kpn_contender(program.job(100), folder)
    # GNU time starts the program, because a child of this process would inherit its peak.
    report = folder / "peak"
    wrapper = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={report}"]

    def peaks_mib(percent: int) -> tuple[float, float]:
        job = program.job(percent)
        expected = run(kpn.baseline, job, wrapper=wrapper).behaviour
        plain_kib = int(report.read_text())
        require_same(expected, run(kpn.binary, job, wrapper=wrapper).behaviour)
        return plain_kib / 1024, int(report.read_text()) / 1024

    (plain_short, short), (plain_long, long) = peaks_mib(100), peaks_mib(1000)
    return {
        "plain MiB": plain_short,
        "kpn MiB": short,
        "10x work": long,
        "growth": long / short,
        "if plain": plain_long / plain_short,
    }


RATIO, SIZE = "{:.2f}x", "{:.1f}"
MODES = {
    "speed": Mode(dict.fromkeys(("kpn", "Polly", "GCC", "by hand", LIMIT), RATIO), measure_speed),
    "pinned": Mode({"kpn": RATIO}, measure_while(pinned_to_one_core)),
    "busy": Mode({"kpn": RATIO}, measure_while(every_core_busy)),
    "memory": Mode(
        {"plain MiB": SIZE, "kpn MiB": SIZE, "10x work": SIZE, "growth": RATIO, "if plain": RATIO},
        measure_memory,
    ),
}


def print_line(name: str, cells: list[str]) -> None:
    print(f"{name:36}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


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
