#!/usr/bin/env python3
"""Audit random C and C++ programs, and compare their builds under --force with their plain builds.

A seed fixes the program, its input, its flags and its schedules. Programs that fail are kept.
"""

import argparse
import itertools
import os
import random
import re
import shlex
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from fuzz_batch import KINDS, Batch, results
from harness import (
    EMULATORS,
    REMARK_FLAGS,
    Behaviour,
    Binary,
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
from same import can_audit, check_compilation

# Words that only the remark of such a plan has.
PLANS = {
    "with learned ends": "are learned as it runs",
    "with an undo log": "writes in place are logged",
    "as a wavefront": "as a wavefront",
    "in strips": "strip by strip",
    "with a line buffer": "line buffer",
    "standalone": "leave the program",
    "with branches": "after task",
    "inspected": "inspected on entry",
    "with counted trips": "buffers grow with the trips",
    "with bail-outs": "rare paths in its callees",
    "with tested subscripts": "tested as it runs",
    "from object to object": "from object to object",
}
STAGES = ("transformed", "audited", "ran on several workers")
RUN_LIMIT_S = 300  # for a batch; each of its programs has a limit of its own
# glibc then overwrites what is freed, so that a stale handle in the plugin fails every time.
POISONED_HEAP = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
SANITIZER_FLAGS = ("-O0", "-fsanitize=address,undefined", "-Werror=uninitialized")
SANITIZER_ENV = {"ASAN_OPTIONS": "detect_leaks=0"}  # a leak is well defined
FALSE_FACT = re.compile(rb"kpn audit:.*", re.DOTALL)


@dataclass(frozen=True)
class Checks:
    audit: bool
    networks: bool
    scout: bool
    sanitize: bool = False
    stop: bool = False  # at the first failure


@dataclass
class Verdicts:
    """By seed. A program that is in neither ran for too long in its plain build."""

    passed: dict[int, set[str]] = field(default_factory=dict)  # what its own loops became
    failed: dict[int, str] = field(default_factory=dict)


def seed_range(text: str) -> range:
    first, _, last = text.partition("..")
    return range(int(first), int(last or first) + 1)


def schedules(number: int) -> Iterator[dict[str, str]]:
    """Without KPN_SEED, batches start small and odd, and then grow as their times suggest."""
    rng = random.Random(number)
    yield {"KPN_WORKERS": "1"}
    yield {"KPN_WORKERS": "2"}
    yield {"KPN_WORKERS": "3", "KPN_SEED": str(rng.randrange(1, 10**6))}
    yield {
        "KPN_WORKERS": str(rng.choice((2, 4, 5, 8))),
        "KPN_SEED": str(rng.randrange(1, 10**6)),
        "KPN_MEMORY": str(rng.choice((1 << 14, 1 << 16, 1 << 28))),
    }


def assignments(env: dict[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in env.items())


def check_defined(job: Job, folder: Path) -> None:
    """Tests the generator: the sanitizers must find nothing in its programs."""
    with labelled("sanitizers"):
        cxx = ("-fsanitize-link-c++-runtime",) if job.source.suffix == ".cpp" else ()
        flags = (*job.flags, *SANITIZER_FLAGS, *cxx)
        binary = build(replace(job, flags=flags, target=None), folder / "sanitized")
        outcome = run(binary, replace(job, target=None), SANITIZER_ENV, limit_s=RUN_LIMIT_S)
        for result in results(outcome.behaviour).values():
            if b"Sanitizer" in result.stderr or b"runtime error" in result.stderr:
                raise Failure(result.stderr.decode(errors="replace"))


class Comparison:
    """Holds builds of one batch against its plain build. A program is dropped once it fails."""

    def __init__(self, batch: Batch, folder: Path) -> None:
        self.folder = folder
        self.job, self.lines = batch.write(folder)
        with labelled("plain build"):
            self.plain = build(self.job, folder / "plain", REMARK_FLAGS)
            outcome = run(self.plain, self.job, batch.plain_env, limit_s=RUN_LIMIT_S)
            expected = batch.finished(outcome.behaviour)
        self.expected = expected
        self.verdicts = Verdicts(passed={seed: set() for seed in expected})

    def build(self, label: str, options: str = "") -> Binary:
        with labelled(label):
            home = self.folder / label
            binary = build_with_plugin(self.job, home, REMARK_FLAGS, force=True, options=options)
            check_compilation(self.plain, binary)
        self.note("transformed", self.networks(binary))
        return binary

    def networks(self, binary: Binary, words: str = "") -> set[int]:
        own = (remark for remark in binary.remarks if remark.file == self.job.source.name)
        return {remark.line for remark in own if remark.transformed and words in remark.text}

    def note(self, feature: str, lines: set[int]) -> None:
        for seed, features in self.verdicts.passed.items():
            if not lines.isdisjoint(self.lines[seed]):
                features.add(feature)

    def run(self, label: str, binary: Binary, env: dict[str, str]) -> frozenset[int]:
        """Returns the lines of the loops that ran as networks, were audited, or took records."""
        remaining = list(self.verdicts.passed)
        if not remaining:
            return frozenset()
        chosen = replace(self.job, args=tuple(map(str, remaining)))
        with labelled(label):
            outcome = run(binary, chosen, env, count_units=True, limit_s=RUN_LIMIT_S)
        found = results(outcome.behaviour)
        for seed in remaining:
            got = found.get(seed, Behaviour(-1, b"", b"not run", {}))
            try:
                require_same(self.expected[seed], got)
            except Failure as failure:
                fact = FALSE_FACT.search(got.stderr)
                cause = fact[0].decode(errors="replace").strip() if fact else f"{label}: {failure}"
                self.verdicts.failed[seed] = cause
                del self.verdicts.passed[seed]
        self.note("rejected a record", set(outcome.missed_lines))
        return outcome.network_lines | outcome.replayed_lines


def compare(batch: Batch, folder: Path, checks: Checks) -> Verdicts:
    """Raises `Failure` for what cannot be blamed on one program, such as a compiler's crash."""
    comparison = Comparison(batch, folder)
    if checks.sanitize:
        check_defined(comparison.job, folder)
    if checks.audit:
        audit = comparison.build("audit", "--audit")
        comparison.note("audited", set(comparison.run("audit", audit, {})))
    if checks.networks:
        forced, ran = comparison.build("forced"), set[int]()
        for env in schedules(batch.number):
            lines = comparison.run(assignments(env), forced, env)
            ran |= lines if env["KPN_WORKERS"] != "1" else set()
        comparison.note("ran on several workers", ran)
        for plan, words in PLANS.items():
            comparison.note(plan, ran & comparison.networks(forced, words))
    if checks.scout:
        scouted = comparison.build("scouted", "--scout=only")
        for env in ({"KPN_WORKERS": "2"}, {"KPN_WORKERS": "2", "KPN_SEED": str(batch.number + 1)}):
            comparison.note("replayed", set(comparison.run(assignments(env), scouted, env)))
    return comparison.verdicts


def check(batch: Batch, checks: Checks) -> Verdicts:
    """Halves a batch that fails as a whole, until the programs at fault stand alone."""
    try:
        with scratch_folder() as folder:
            return compare(batch, folder, checks)
    except Failure as failure:
        halves = []
        for half in batch.halves():
            halves.append(check(half, checks))
            if checks.stop and halves[-1].failed:
                break
        passed = {seed: what for half in halves for seed, what in half.passed.items()}
        failed = {seed: why for half in halves for seed, why in half.failed.items()}
        if not failed:
            passed.pop(batch.seeds[0], None)
            failed[batch.seeds[0]] = f"it or another of its batch: {failure}"
        return Verdicts(passed, failed)


def keep(batch: Batch, seed: int, checks: Checks, kept: Path) -> str:
    """Returns the command that repeats the failure, on the one program if that is enough."""
    alone = replace(batch, seeds=(seed,))
    is_enough = batch == alone or check(alone, checks).failed
    with scratch_folder() as folder:
        job, _ = (alone if is_enough else batch).write(folder)
        paths = (job.stdin, job.source, *job.others)
        stdin, *sources = (str(shutil.copy(path, kept)) for path in paths)
    command = ["scripts/same.py", *sources, f"--stdin={stdin}", f"--flags={shlex.join(job.flags)}"]
    return shlex.join([*command, *job.target_flags])


def print_shares(programs: dict[str, list[set[str]]]) -> None:
    """Takes what became of each program that passed, under each construct that it has."""
    for construct, passed in sorted(programs.items()):
        counts = Counter(itertools.chain(*passed))
        shares = (f"{counts[stage] / len(passed):4.0%} {stage}" for stage in STAGES)
        print(f"{construct:24}{len(passed):5} passed: {', '.join(shares)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seed_range, default="1..50", metavar="A..B")
    parser.add_argument("--kind", choices=KINDS, default="general", help="of program")
    parser.add_argument("--flags", type=shlex.split, default=[], help="for every build")
    parser.add_argument(
        "--only", choices=("audit", "networks", "scout"), help="make just this build"
    )
    parser.add_argument("--stop", action="store_true", help="at the first program that fails")
    parser.add_argument("--sanitize", action="store_true", help="also look for undefined behaviour")
    parser.add_argument("--target", choices=EMULATORS, help="build for it, and run under QEMU")
    parser.add_argument(
        "--least-share",
        type=int,
        default=0,
        metavar="PERCENT",
        help="fail unless so many of the programs run a network of their own, or are audited",
    )
    options = parser.parse_args()
    require_plugin()
    kind = KINDS[options.kind]
    kind.require_tools()

    is_auditable = can_audit(Job(Path(), tuple(options.flags), target=options.target))
    if options.only == "audit" and not is_auditable:
        parser.error("the audit does not run under QEMU, or beside other instrumentation")
    builds = {options.only} if options.only else {"audit", "networks"}
    audit = is_auditable and "audit" in builds
    checks = Checks(audit, "networks" in builds, "scout" in builds, options.sanitize, options.stop)
    kept: Path | None = None
    tried = passes = failures = 0
    features: Counter[str] = Counter()
    by_construct = defaultdict[str, list[set[str]]](list)
    for _, seeds in itertools.groupby(options.seeds, lambda seed: seed // kind.per_file):
        batch = Batch(options.kind, tuple(seeds), options.target, tuple(options.flags))
        is_poisoned = batch.number % kind.poisons_one_in == 0
        os.environ.update(POISONED_HEAP if is_poisoned else dict.fromkeys(POISONED_HEAP, ""))
        verdicts = check(batch, checks)
        tried += len(batch.seeds)
        passes += len(verdicts.passed)
        failures += len(verdicts.failed)
        features.update(itertools.chain(*verdicts.passed.values()))
        for seed, became in verdicts.passed.items():
            for construct in set(kind.constructs(seed)):
                by_construct[construct].append(became)
        for seed, cause in verdicts.failed.items():
            kept = kept or Path(tempfile.mkdtemp(prefix="kpn-fuzz-"))
            print(f"seed {seed}: {cause}\n  {keep(batch, seed, checks, kept)}", flush=True)
            if options.stop:
                sys.exit(1)

    print_shares(by_construct)
    skipped = tried - passes - failures
    too_long = f", {skipped} too long to compare" if skipped else ""
    counts = ", ".join(f"{count} {feature}" for feature, count in features.most_common())
    print(f"{failures} failed{too_long}, {passes} passed: {counts or 'none transformed'}")
    for feature, is_checked in (
        ("audited", checks.audit),
        ("ran on several workers", checks.networks),
        ("replayed", checks.scout),
    ):
        if is_checked and 100 * features[feature] < options.least_share * passes:
            sys.exit(f"under {options.least_share}% {feature}")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
