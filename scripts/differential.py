#!/usr/bin/env python3
"""Check each program of the test suite against its plain build and its expected remarks."""

import argparse
import sys
import textwrap
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import catalogue
import expectations
from catalogue import Program
from expectations import Expectation
from harness import CORES, EMULATORS, LLVM, Failure, require_plugin
from same import check_races, check_same

EXPECTATIONS = catalogue.SUITE / "expectations.toml"
WORK_PERCENT = 10
SANITIZED_WORK_PERCENT = 2
EMULATED_WORK_PERCENT = 1
AUDITED_WORK_PERCENT = 1

CANNOT_BE_SANITIZED = {
    "traps/fork_after_loop.c",  # ThreadSanitizer allows no new thread after such a fork
    "traps/no_room_for_threads.c",  # and it needs address space itself
    "shapes/opaque_handle/main.c",  # under -flto its hooks are there before the plugin runs
}
CANNOT_BE_EMULATED = {
    # QEMU 7.2 aborts when the child of a threaded process starts a thread.
    "traps/fork_after_loop.c": set(EMULATORS),
    "traps/wide_values_cross_stages.c": {"arm-linux-gnueabihf"},  # it has no __int128
}
MUSL = (
    "--target=x86_64-linux-musl",
    "-nostdlibinc",
    "-isystem/usr/include/x86_64-linux-musl",
    "-idirafter/usr/include",  # for libraries that are only headers
    "-B/usr/lib/x86_64-linux-musl",
    "-L/usr/lib/x86_64-linux-musl",
    "--unwindlib=none",
    "-Qunused-arguments",
)
MUSL_LINKS = {"dynamic": MUSL, "static": (*MUSL, "-static")}


def check_all(programs: Sequence[Program], check: Callable[[Program], str], jobs: int) -> bool:
    """`check` raises a failure or returns a few words about the pass."""

    def attempt(program: Program) -> bool:
        start = time.monotonic()
        try:
            passed, note = True, check(program)
        except Failure as failure:
            passed, note = False, "\n" + textwrap.indent(str(failure), " " * 8)
        verdict = "ok" if passed else "FAIL"
        print(f"{verdict:5}{program.name:50}{time.monotonic() - start:5.1f} s  {note}\n", end="")
        sys.stdout.flush()
        return passed

    pool = ThreadPoolExecutor(jobs)
    try:
        passes = list(pool.map(attempt, programs))
    finally:
        pool.shutdown(cancel_futures=True)
    failed = [program.name for program, passed in zip(programs, passes, strict=True) if not passed]
    print(f"{sum(passes)} passed, {len(failed)} failed" + "".join(f"\n  {n}" for n in failed))
    return not failed


def check_behaviour(program: Program, wanted: dict[str, Expectation], *, update: bool) -> str:
    observation = check_same(program.job(WORK_PERCENT), audited=program.job(AUDITED_WORK_PERCENT))
    found = expectations.observed(observation, program.source)
    if update:
        wanted[program.name] = expectations.updated(wanted.get(program.name), found)
    compare = expectations.mismatches if LLVM == expectations.RELEASE else expectations.losses
    if problems := list(compare(wanted.get(program.name), found)):
        raise Failure("\n".join(problems))
    return "a network ran" if found.runs else "stayed sequential"


def check_sanitized(program: Program) -> str:
    check_races(program.job(SANITIZED_WORK_PERCENT), expect_run=True)
    return "no race"


def check_emulated(
    program: Program, wanted: dict[str, Expectation], *, target: str, quick: bool
) -> str:
    """Plans differ between targets, so any network will do where this machine's must run."""
    job = replace(program.job(EMULATED_WORK_PERCENT), target=target)
    runs = check_same(job, quick=quick).runs
    expected = set(wanted.get(program.name, Expectation()).runs)
    if expected and not runs:
        raise Failure("no network ran")
    lost = f", but not of {sorted(expected - runs)}" if expected - runs else ""
    return f"networks ran: {len(runs)}{lost}" if runs else "stayed sequential"


def check_with_musl(program: Program, wanted: dict[str, Expectation], *, link: str) -> str:
    job = program.job(SANITIZED_WORK_PERCENT)
    runs = check_same(replace(job, flags=job.flags + MUSL_LINKS[link]), quick=True).runs
    if wanted.get(program.name, Expectation()).runs and not runs:
        raise Failure("no network ran")
    return "a network ran" if runs else "stayed sequential"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only programs whose names contain one of these")
    parser.add_argument("--jobs", type=int, default=CORES, help="programs checked at once")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--update", action="store_true", help=f"rewrite {EXPECTATIONS.name}")
    mode.add_argument(
        "--tsan",
        action="store_true",
        help="instead, check under ThreadSanitizer each program whose network must run",
    )
    mode.add_argument(
        "--target",
        choices=EMULATORS,
        action="append",
        help="instead, build for this target and run under QEMU; may be repeated",
    )
    mode.add_argument(
        "--musl", choices=MUSL_LINKS, help="instead, link with musl in this way, with --force"
    )
    parser.add_argument(
        "--quick", action="store_true", help="with --target: only --force, at one worker count"
    )
    options = parser.parse_args()
    if options.quick and not options.target:
        parser.error("--quick needs --target")
    require_plugin()

    programs = catalogue.select(options.words)
    wanted = expectations.parse(EXPECTATIONS.read_text())
    if options.target:
        passes = []
        for target in options.target:
            print(target)
            check = partial(check_emulated, wanted=wanted, target=target, quick=options.quick)
            possible = [p for p in programs if target not in CANNOT_BE_EMULATED.get(p.name, ())]
            passes.append(check_all(possible, check, options.jobs))
        return 0 if all(passes) else 1
    if options.musl:
        in_c = [program for program in programs if program.source.suffix == ".c"]
        check = partial(check_with_musl, wanted=wanted, link=options.musl)
        return 0 if check_all(in_c, check, options.jobs) else 1
    if options.tsan:
        names = {name for name in wanted if wanted[name].runs} - CANNOT_BE_SANITIZED
        programs = [program for program in programs if program.name in names]
        if not programs:
            sys.exit("no such program both has a network that must run and can be sanitized")
        return 0 if check_all(programs, check_sanitized, options.jobs) else 1

    passed = check_all(
        programs, lambda p: check_behaviour(p, wanted, update=options.update), options.jobs
    )
    stale = wanted.keys() - {program.name for program in catalogue.all_programs()}
    if options.update:
        EXPECTATIONS.write_text(expectations.render({n: wanted[n] for n in wanted.keys() - stale}))
    elif stale:
        sys.exit(f"expectations for programs that do not exist: {', '.join(sorted(stale))}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
