#!/usr/bin/env python3
"""Check that one source file behaves the same with the plugin as without it.

It is built with and without --force, and each build runs at 1, 2, 3 and 8 workers. A build in
which nothing was transformed must be the plain build's object code. A third build, with
--force --audit, has to find every fact true and to behave the same too.

A comment at the end of a loop's first line says what --force must do with that loop:

  // RUNS             it is transformed, and its network runs at 2, 3 and 8 workers
  // GAINS            as RUNS, and it is transformed without --force too
  // IDLE             it is transformed, and its network never runs, as when the guard fails
  // REFUSED: TEXT    it is left alone, with TEXT in the remark
  // REPLAYS          it is scouted, and takes records from the scout at 2, 3 and 8 workers
  // MISSES           it is scouted, and rejects records at those worker counts
  // RECOVERS         it does both
"""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import (
    EMULATORS,
    REMARK_FLAGS,
    Behaviour,
    Binary,
    Failure,
    Job,
    Outcome,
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
QUICK_WORKER_COUNTS = (3,)
SANITIZER_ENV = {"KPN_WORKERS": "3", "TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0"}
SANITIZER_LIMIT_S = 240
AUDIT_LIMIT_S = 240
MARKER = re.compile(
    r"\S\s+// (?P<kind>RUNS|GAINS|IDLE|REFUSED|REPLAYS|MISSES|RECOVERS)"
    r"(?:: (?P<text>.*\S))?\s*$"
)


@dataclass(frozen=True)
class Observation:
    """What the plugin did with a file whose behaviour it kept."""

    default: list[Remark]
    forced: list[Remark]
    runs: frozenset[int]  # lines whose forced network ran at every worker count above 1
    ever_runs: frozenset[int]  # and those whose network ran at any
    replays: frozenset[int] = frozenset()  # as `runs`, for the scout's records
    misses: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Marker:
    line: int
    kind: str
    text: str = ""

    @property
    def must_run(self) -> bool:
        return self.kind in ("RUNS", "GAINS")


def parse_markers(source: str) -> list[Marker]:
    return [
        Marker(number, match["kind"], match["text"] or "")
        for number, line in enumerate(source.split("\n"), 1)
        if (match := MARKER.search(line))
    ]


def unmet(markers: Collection[Marker], observation: Observation, file: str) -> Iterator[str]:
    chosen = {(r.file, r.line) for r in observation.default if r.transformed}
    for marker in markers:
        remarks = [r for r in observation.forced if (r.file, r.line) == (file, marker.line)]
        transformed = any(remark.transformed for remark in remarks)
        if marker.kind == "REFUSED":
            if transformed or not any(marker.text in remark.text for remark in remarks):
                yield f"line {marker.line} was not refused with `{marker.text}`"
        elif marker.kind in ("REPLAYS", "MISSES", "RECOVERS"):
            if marker.kind != "MISSES" and marker.line not in observation.replays:
                yield f"line {marker.line} replayed no record"
            if marker.kind != "REPLAYS" and marker.line not in observation.misses:
                yield f"line {marker.line} rejected no record"
        elif not transformed:
            yield f"line {marker.line} was not transformed"
        elif marker.must_run and marker.line not in observation.runs:
            yield f"the network of line {marker.line} did not run"
        elif marker.kind == "IDLE" and marker.line in observation.ever_runs:
            yield f"the network of line {marker.line} ran"
        elif marker.kind == "GAINS" and (file, marker.line) not in chosen:
            yield f"line {marker.line} was transformed only"


def transforms(binary: Binary) -> bool:
    return any(remark.transformed for remark in binary.remarks + binary.scouted)


def check_compilation(plain: Binary, binary: Binary) -> None:
    # A panic in the pass is only a warning, and leaves a correct program behind.
    if warnings := binary.warnings - plain.warnings:
        raise Failure("\n".join(sorted(warnings)))
    if not transforms(binary) and binary.object_code != plain.object_code:
        raise Failure("nothing was transformed, but the object code differs from the plain build's")


def can_audit(job: Job) -> bool:
    """Emulation would take too long, and a sanitizer would object to the audit's own accesses."""
    instruments = {"--compare", "--instrument", "--check-hints"}
    return not (
        job.target
        or any(flag.startswith("-fsanitize") for flag in job.flags)
        or instruments & set(os.environ.get("KPN_OPTIONS", "").split())
    )


def check_audit(job: Job, home: Path, expected: Behaviour) -> frozenset[int]:
    """Returns the lines of the loops that were audited."""
    with labelled("audit"):
        binary = build_with_plugin(job, home, REMARK_FLAGS, force=True, options="--audit")
        outcome = run(binary, job, count_units=True, limit_s=AUDIT_LIMIT_S)
        for line in outcome.behaviour.stderr.splitlines():
            if b"kpn audit:" in line:
                raise Failure(line.decode(errors="replace"))
        require_same(expected, outcome.behaviour)
        return outcome.network_lines


def in_all(lines: list[frozenset[int]]) -> frozenset[int]:
    return frozenset.intersection(*lines) if lines else frozenset()


def check_same(job: Job, *, quick: bool = False, audited: Job | None = None) -> Observation:
    """`quick` makes only the forced build, and runs it at one worker count.

    The audit is slow, so `audited` may give it other arguments and input for the same program.
    """
    worker_counts = QUICK_WORKER_COUNTS if quick else WORKER_COUNTS
    with scratch_folder() as folder:
        with labelled("plain build"):
            plain = build(job, folder / "plain", REMARK_FLAGS)
            expected = run(plain, job).behaviour
            if expected.status < 0:
                raise Failure(f"ended by signal {-expected.status}, so its output is unspecified")

        def check_build(label: str, *, force: bool) -> tuple[list[Remark], dict[int, Outcome]]:
            """Returns the remarks, and the run at each worker count if anything was transformed."""
            with labelled(label):
                binary = build_with_plugin(job, folder / label, REMARK_FLAGS, force=force)
                check_compilation(plain, binary)
            outcomes = {}
            for workers in worker_counts if transforms(binary) else ():
                with labelled(f"{label}, KPN_WORKERS={workers}"):
                    outcome = run(binary, job, {"KPN_WORKERS": str(workers)}, count_units=True)
                    require_same(expected, outcome.behaviour)
                outcomes[workers] = outcome
            return binary.remarks, outcomes

        default = [] if quick else check_build("default", force=False)[0]
        forced, outcomes = check_build("forced", force=True)
        parallel = [outcome for workers, outcome in outcomes.items() if workers > 1]
        runs = in_all([outcome.network_lines for outcome in parallel])
        if not quick and can_audit(job) and any(remark.transformed for remark in forced):
            wanted = run(plain, audited).behaviour if audited else expected
            if not check_audit(audited or job, folder / "audit", wanted) and runs:
                raise Failure("audit: networks ran, but no loop was audited")
        return Observation(
            default,
            forced,
            runs,
            frozenset(line for outcome in outcomes.values() for line in outcome.network_lines),
            in_all([outcome.replayed_lines for outcome in parallel]),
            in_all([outcome.missed_lines for outcome in parallel]),
        )


def check_races(job: Job, *, expect_run: bool, lines: Collection[int] = ()) -> None:
    """Runs the forced build under ThreadSanitizer, whose report changes stderr and the status."""
    with scratch_folder() as folder, labelled("ThreadSanitizer"):
        expected = run(build(job, folder / "plain"), job).behaviour
        flags = ["-fsanitize=thread", "-gline-tables-only"]
        binary = build_with_plugin(job, folder / "sanitized", flags, force=True)
        outcome = run(binary, job, SANITIZER_ENV, count_units=True, limit_s=SANITIZER_LIMIT_S)
        require_same(expected, outcome.behaviour)
        if expect_run and not outcome.network_units:
            raise Failure("no network ran")
        if idle := set(lines) - outcome.network_lines:
            raise Failure(f"the network of line {min(idle)} did not run")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("others", type=Path, nargs="*", help="more files of the same program")
    parser.add_argument("--flags", type=shlex.split, default=[], help="for every build")
    parser.add_argument("--args", type=shlex.split, default=[], help="for every run")
    parser.add_argument("--stdin", type=Path, default=Path(os.devnull), help="for every run")
    parser.add_argument(
        "--expect-run",
        nargs="*",
        type=int,
        metavar="LINE",
        help="as if these lines were marked RUNS; with none, some forced network must run",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--tsan", action="store_true", help="also run under ThreadSanitizer")
    where.add_argument("--target", choices=EMULATORS, help="build for it, and run under QEMU")
    options = parser.parse_args()
    require_plugin()

    flags, args, others = map(tuple, (options.flags, options.args, options.others))
    job = Job(options.file, flags, args, options.stdin, options.target, others)
    try:
        markers = parse_markers(options.file.read_text(errors="replace"))
        markers += [Marker(line, "RUNS") for line in options.expect_run or ()]
        expect_run = options.expect_run is not None
        observation = check_same(job)
        problems = list(unmet(markers, observation, options.file.name))
        if expect_run and not observation.runs:
            problems.append("no network ran")
        if problems:
            remarks = (f"\n  line {remark.line}: {remark.text}" for remark in observation.forced)
            raise Failure("; ".join(problems) + " under --force" + "".join(remarks))
        if options.tsan:
            lines = [marker.line for marker in markers if marker.must_run]
            check_races(job, expect_run=expect_run, lines=lines)
    except (Failure, OSError) as failure:
        sys.exit(f"{options.file}: {failure}")


if __name__ == "__main__":
    main()
