"""Time builds of one program against each other, checking the output of every run."""

import contextlib
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median

from harness import (
    CORES,
    Binary,
    Failure,
    Hang,
    Job,
    labelled,
    require_same,
    run,
    scratch_folder,
    started,
)

LIMIT = "limit"
PEER_PATIENCE = 4


@dataclass(frozen=True)
class Contender:
    binary: Binary
    baseline: Binary  # the sequential build from the same compiler
    is_peer: bool = False  # stopped at PEER_PATIENCE times the baseline, and scored as that slow


def speed_up(contender: Contender, job: Job, *, baseline_first: bool) -> float:
    if contender.binary.object_code == contender.baseline.object_code:
        return 1.0
    if contender.is_peer:
        before = run(contender.baseline, job)
        try:
            after = run(contender.binary, job, limit_s=PEER_PATIENCE * before.seconds)
        except Hang:
            return 1 / PEER_PATIENCE
    elif baseline_first:
        before, after = run(contender.baseline, job), run(contender.binary, job)
    else:
        after, before = run(contender.binary, job), run(contender.baseline, job)
    require_same(before.behaviour, after.behaviour)
    return before.seconds / after.seconds


def time_copies(binary: Binary, job: Job, copies: int) -> float:
    with contextlib.ExitStack() as stack:
        folders = [stack.enter_context(scratch_folder()) for _ in range(copies)]
        start = time.perf_counter()
        children = []
        for folder in folders:
            stdin = stack.enter_context(job.stdin.open("rb"))
            streams = (stdin, subprocess.DEVNULL, subprocess.DEVNULL)
            command = [str(binary.executable), *job.args]
            children.append(stack.enter_context(started(command, streams, cwd=folder)))
        for child in children:
            child.wait()
        return time.perf_counter() - start


def machine_limit(plain: Binary, job: Job) -> float:
    """The throughput of one copy per core over that of one copy: no communication at all."""
    return CORES * time_copies(plain, job, 1) / time_copies(plain, job, CORES)


def median_speed_ups(
    contenders: Mapping[str, Contender], job: Job, rounds: int, limit_of: Binary | None = None
) -> dict[str, float]:
    """Each ratio comes from two adjacent runs, so that a drift in the machine's speed cancels.
    A peer whose output is ever wrong gets no figure."""
    ratios: dict[str, list[float]] = {}
    wrong: dict[str, Failure] = {}
    for number in range(rounds):
        for name, contender in contenders.items():
            try:
                with labelled(name):
                    ratio = speed_up(contender, job, baseline_first=number % 2 == 0)
            except Failure as failure:
                if not contender.is_peer:
                    raise
                wrong.setdefault(name, failure)
            else:
                ratios.setdefault(name, []).append(ratio)
        if limit_of:
            ratios.setdefault(LIMIT, []).append(min(CORES, machine_limit(limit_of, job)))
    for reason in wrong.values():
        print(f"{job.source.name}: no figure for {reason}", flush=True)
    return {name: median(values) for name, values in ratios.items() if name not in wrong}
