#!/usr/bin/env python3
"""Check that one source file behaves the same with the plugin as without it.

It is built with and without --force, and each build runs at 1, 2, 3 and 8 workers. A build in
which nothing was transformed must be the plain build's object code.
"""

import argparse
import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import (
    REMARK_FLAGS,
    Binary,
    Failure,
    Job,
    Remark,
    build,
    build_with_plugin,
    labelled,
    require_plugin,
    require_same,
    run,
    scratch_folder,
)

WORKER_COUNTS = (1, 2, 3, 8)
SANITIZER_ENV = {"KPN_WORKERS": "3", "TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0"}
SANITIZER_LIMIT_S = 240


@dataclass(frozen=True)
class Observation:
    """What the plugin did with a file whose behaviour it kept."""

    default: list[Remark]
    forced: list[Remark]
    runs: bool  # under --force, a network ran at every worker count above 1


def transforms(binary: Binary) -> bool:
    return any(remark.transformed for remark in binary.remarks)


def check_compilation(plain: Binary, binary: Binary) -> None:
    # A panic in the pass is only a warning, and leaves a correct program behind.
    if warnings := binary.warnings - plain.warnings:
        raise Failure("\n".join(sorted(warnings)))
    if not transforms(binary) and binary.object_code != plain.object_code:
        raise Failure("nothing was transformed, but the object code differs from the plain build's")


def check_same(job: Job) -> Observation:
    with scratch_folder() as folder:
        with labelled("plain build"):
            plain = build(job, folder / "plain", REMARK_FLAGS)
            expected = run(plain, job).behaviour
            if expected.status < 0:
                raise Failure(f"ended by signal {-expected.status}, so its output is unspecified")

        def check_build(label: str, *, force: bool) -> tuple[list[Remark], bool]:
            with labelled(label):
                binary = build_with_plugin(job, folder / label, REMARK_FLAGS, force=force)
                check_compilation(plain, binary)
            if not transforms(binary):
                return binary.remarks, False
            runs = True
            for workers in WORKER_COUNTS:
                with labelled(f"{label}, KPN_WORKERS={workers}"):
                    outcome = run(binary, job, {"KPN_WORKERS": str(workers)}, count_units=True)
                    require_same(expected, outcome.behaviour)
                runs &= workers == 1 or outcome.network_units > 0
            return binary.remarks, runs

        default, _ = check_build("default", force=False)
        forced, runs = check_build("forced", force=True)
        return Observation(default, forced, runs)


def check_races(job: Job, *, expect_run: bool) -> None:
    """Runs the forced build under ThreadSanitizer, whose report changes stderr and the status."""
    with scratch_folder() as folder, labelled("ThreadSanitizer"):
        expected = run(build(job, folder / "plain"), job).behaviour
        flags = ["-fsanitize=thread", "-gline-tables-only"]
        binary = build_with_plugin(job, folder / "sanitized", flags, force=True)
        outcome = run(binary, job, SANITIZER_ENV, count_units=True, limit_s=SANITIZER_LIMIT_S)
        require_same(expected, outcome.behaviour)
        if expect_run and not outcome.network_units:
            raise Failure("no network ran")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--flags", type=shlex.split, default=[], help="for every build")
    parser.add_argument("--args", type=shlex.split, default=[], help="for every run")
    parser.add_argument("--stdin", type=Path, default=Path(os.devnull), help="for every run")
    parser.add_argument("--expect-run", action="store_true", help="a forced network must run")
    parser.add_argument("--tsan", action="store_true", help="also run under ThreadSanitizer")
    options = parser.parse_args()
    require_plugin()

    job = Job(options.file, tuple(options.flags), tuple(options.args), options.stdin)
    try:
        observation = check_same(job)
        if options.expect_run and not observation.runs:
            remarks = (f"\n  line {remark.line}: {remark.text}" for remark in observation.forced)
            raise Failure("no network ran under --force" + "".join(remarks))
        if options.tsan:
            check_races(job, expect_run=options.expect_run)
    except (Failure, OSError) as failure:
        sys.exit(f"{options.file}: {failure}")


if __name__ == "__main__":
    main()
