#!/usr/bin/env python3
"""Compare random C programs, built with --force, with their plain builds.

A seed fixes the program, its input and its flags. Programs that fail are kept.
"""

import argparse
import random
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import fuzz_affine
import fuzz_programs
from harness import (
    EMULATORS,
    REMARK_FLAGS,
    Failure,
    Job,
    build,
    build_with_plugin,
    labelled,
    require_plugin,
    require_same,
    run,
    scratch_folder,
)
from same import check_compilation

GENERATORS = {"general": fuzz_programs.program, "affine": fuzz_affine.program}
# Words that only the remark of such a plan has.
PLANS = {
    "a wavefront": "as a wavefront",
    "strips": "strip by strip",
    "a line buffer": "line buffer",
}
WORKER_COUNTS = (1, 2, 5)
RUN_LIMIT_S = 20
LEVELS = ("-O1", "-O2", "-O2", "-O3", "-Os")
OPTIONAL_FLAGS = ("-g", "-fPIC", "-fno-strict-aliasing", "-fno-unroll-loops", "-fwrapv")
SANITIZER_FLAGS = ("-O0", "-fsanitize=address,undefined", "-Werror=uninitialized")


def seed_range(text: str) -> range:
    first, _, last = text.partition("..")
    return range(int(first), int(last or first) + 1)


def write_job(kind: str, seed: int, folder: Path) -> Job:
    source, stdin = folder / f"seed{seed}.c", folder / f"seed{seed}.in"
    source.write_text(GENERATORS[kind](seed))
    stdin.write_bytes(fuzz_programs.standard_input(seed))
    rng = random.Random(seed)
    flags = (rng.choice(LEVELS), *(flag for flag in OPTIONAL_FLAGS if rng.random() < 0.2))
    return Job(source, flags, stdin=stdin)


def check_defined(job: Job, folder: Path) -> None:
    """Tests the generator: the sanitizers must find nothing in its program."""
    with labelled("sanitizers"):
        binary = build(replace(job, flags=SANITIZER_FLAGS, target=None), folder / "sanitized")
        if report := run(binary, job).behaviour.stderr:
            raise Failure(report.decode(errors="replace"))


def check(job: Job, folder: Path) -> set[str]:
    """Returns the kinds of network that ran."""
    with labelled("plain build"):
        plain = build(job, folder / "plain", REMARK_FLAGS)
        expected = run(plain, job, limit_s=RUN_LIMIT_S).behaviour
        if expected.status:
            raise Failure(f"ended with status {expected.status}")
    with labelled("forced"):
        forced = build_with_plugin(job, folder / "forced", REMARK_FLAGS, force=True)
        check_compilation(plain, forced)
    ran: set[str] = set()
    for workers in WORKER_COUNTS:
        with labelled(f"KPN_WORKERS={workers}"):
            env = {"KPN_WORKERS": str(workers)}
            outcome = run(forced, job, env, count_units=True, limit_s=RUN_LIMIT_S)
            require_same(expected, outcome.behaviour)
        texts = [
            r.text for r in forced.remarks if r.transformed and r.line in outcome.network_lines
        ]
        ran |= {plan for plan, words in PLANS.items() if any(words in text for text in texts)}
        ran |= {"a network"} if outcome.network_units else set()
    return ran


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seed_range, default="1..50", metavar="A..B")
    parser.add_argument("--kind", choices=GENERATORS, default="general", help="of program")
    parser.add_argument("--sanitize", action="store_true", help="also look for undefined behaviour")
    parser.add_argument("--target", choices=EMULATORS, help="build for it, and run under QEMU")
    options = parser.parse_args()
    require_plugin()

    kept: Path | None = None
    failures = 0
    networks: Counter[str] = Counter()
    for seed in options.seeds:
        with scratch_folder() as folder:
            job = replace(write_job(options.kind, seed, folder), target=options.target)
            try:
                if options.sanitize:
                    check_defined(job, folder)
                networks.update(check(job, folder))
            except Failure as failure:
                failures += 1
                kept = kept or Path(tempfile.mkdtemp(prefix="kpn-fuzz-"))
                source, stdin = (shutil.copy(path, kept) for path in (job.source, job.stdin))
                flags = shlex.quote(" ".join(job.flags))
                print(f"seed {seed}: {failure}")
                command = ["scripts/same.py", source, f"--stdin={stdin}", f"--flags={flags}"]
                print(" ", *command, *job.target_flags, flush=True)
    passes = len(options.seeds) - failures
    counts = ", ".join(f"{plan} ran in {count}" for plan, count in networks.most_common())
    print(f"{failures} failed, {passes} passed; of those, {counts or 'none ran a network'}")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
