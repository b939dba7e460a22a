#!/usr/bin/env python3
"""Compare random C programs, built with --force, with their plain builds.

A seed fixes the program, its input, its flags and its schedules. Programs that fail are kept.
"""

import argparse
import itertools
import os
import random
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from fuzz_batch import KINDS, Batch, results
from harness import (
    EMULATORS,
    REMARK_FLAGS,
    Behaviour,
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

# Words that only the remark of such a plan has.
PLANS = {
    "as a wavefront": "as a wavefront",
    "in strips": "strip by strip",
    "with a line buffer": "line buffer",
}
RUN_LIMIT_S = 300  # for a batch; each of its programs has a limit of its own
# glibc then overwrites what is freed, so that a stale handle in the plugin fails every time.
POISONED_HEAP = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
SANITIZER_FLAGS = ("-O0", "-fsanitize=address,undefined", "-Werror=uninitialized")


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
        flags = (*job.flags, *SANITIZER_FLAGS)
        binary = build(replace(job, flags=flags, target=None), folder / "sanitized")
        outcome = run(binary, replace(job, target=None), limit_s=RUN_LIMIT_S)
        if report := b"".join(r.stderr for r in results(outcome.behaviour).values()):
            raise Failure(report.decode(errors="replace"))


def compare(batch: Batch, folder: Path, *, sanitize: bool) -> Verdicts:
    """Raises `Failure` for what cannot be blamed on one program, such as a compiler's crash."""
    job, lines = batch.write(folder)
    if sanitize:
        check_defined(job, folder)
    with labelled("plain build"):
        plain = build(job, folder / "plain", REMARK_FLAGS)
        expected = batch.finished(run(plain, job, batch.plain_env, limit_s=RUN_LIMIT_S).behaviour)
    with labelled("forced"):
        forced = build_with_plugin(job, folder / "forced", REMARK_FLAGS, force=True)
        check_compilation(plain, forced)

    verdicts, ran = Verdicts(), set[int]()
    for env in schedules(batch.number):
        remaining = [seed for seed in expected if seed not in verdicts.failed]
        if not remaining:
            break
        chosen = replace(job, args=tuple(map(str, remaining)))
        with labelled(assignments(env)):
            outcome = run(forced, chosen, env, count_units=True, limit_s=RUN_LIMIT_S)
        ran |= outcome.network_lines if env["KPN_WORKERS"] != "1" else set()
        got = results(outcome.behaviour)
        for seed in remaining:
            try:
                require_same(expected[seed], got.get(seed, Behaviour(-1, b"", b"not run", {})))
            except Failure as failure:
                verdicts.failed[seed] = f"{assignments(env)}: {failure}"

    networks = [r for r in forced.remarks if r.transformed and r.file == job.source.name]
    for seed in expected.keys() - verdicts.failed.keys():
        own = [remark for remark in networks if remark.line in lines[seed]]
        texts = [remark.text for remark in own if remark.line in ran]
        features = {plan for plan, words in PLANS.items() if any(words in t for t in texts)}
        features |= {"transformed"} if own else set()
        verdicts.passed[seed] = features | ({"ran on several workers"} if texts else set())
    return verdicts


def check(batch: Batch, *, sanitize: bool) -> Verdicts:
    """Halves a batch that fails as a whole, until the programs at fault stand alone."""
    try:
        with scratch_folder() as folder:
            return compare(batch, folder, sanitize=sanitize)
    except Failure as failure:
        halves = [check(half, sanitize=sanitize) for half in batch.halves()]
        passed = {seed: what for half in halves for seed, what in half.passed.items()}
        failed = {seed: why for half in halves for seed, why in half.failed.items()}
        if not failed:
            passed.pop(batch.seeds[0], None)
            failed[batch.seeds[0]] = f"it or another of its batch: {failure}"
        return Verdicts(passed, failed)


def keep(batch: Batch, seed: int, kept: Path) -> str:
    """Returns the command that repeats the failure, on the one program if that is enough."""
    alone = replace(batch, seeds=(seed,))
    is_enough = batch == alone or check(alone, sanitize=False).failed
    with scratch_folder() as folder:
        job, _ = (alone if is_enough else batch).write(folder)
        source, stdin = (str(shutil.copy(path, kept)) for path in (job.source, job.stdin))
    command = ["scripts/same.py", source, f"--stdin={stdin}", f"--flags={shlex.join(job.flags)}"]
    return shlex.join([*command, *job.target_flags])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seed_range, default="1..50", metavar="A..B")
    parser.add_argument("--kind", choices=KINDS, default="general", help="of program")
    parser.add_argument("--flags", type=shlex.split, default=[], help="for every build")
    parser.add_argument("--stop", action="store_true", help="at the first program that fails")
    parser.add_argument("--sanitize", action="store_true", help="also look for undefined behaviour")
    parser.add_argument("--target", choices=EMULATORS, help="build for it, and run under QEMU")
    parser.add_argument(
        "--least-share",
        type=int,
        default=0,
        metavar="PERCENT",
        help="fail unless so many of the programs run a network of their own",
    )
    options = parser.parse_args()
    require_plugin()
    KINDS[options.kind].require_tools()
    os.environ.update(POISONED_HEAP)

    kept: Path | None = None
    tried = passes = failures = 0
    features: Counter[str] = Counter()
    per_file = KINDS[options.kind].per_file
    for _, seeds in itertools.groupby(options.seeds, lambda seed: seed // per_file):
        batch = Batch(options.kind, tuple(seeds), options.target, tuple(options.flags))
        verdicts = check(batch, sanitize=options.sanitize)
        tried += len(batch.seeds)
        passes += len(verdicts.passed)
        failures += len(verdicts.failed)
        features.update(itertools.chain(*verdicts.passed.values()))
        for seed, cause in verdicts.failed.items():
            kept = kept or Path(tempfile.mkdtemp(prefix="kpn-fuzz-"))
            print(f"seed {seed}: {cause}\n  {keep(batch, seed, kept)}", flush=True)
            if options.stop:
                sys.exit(1)

    skipped = tried - passes - failures
    too_long = f", {skipped} too long to compare" if skipped else ""
    counts = ", ".join(f"{count} {feature}" for feature, count in features.most_common())
    print(f"{failures} failed{too_long}, {passes} passed: {counts or 'none transformed'}")
    if 100 * features["ran on several workers"] < options.least_share * passes:
        sys.exit(f"under {options.least_share}% ran a network")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
