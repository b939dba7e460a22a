#!/usr/bin/env python3
"""Apply each hint and flag that a remark offers for the test suite, and find the loop's network.

test-suite/lit/remarks/remedies.c does the same for the remedies that are edits of the source.
"""

import argparse
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import catalogue
from catalogue import SUITE, Program, Work
from differential import WORK_PERCENT, check_all
from harness import (
    CLANG,
    CORES,
    PLUGIN,
    REMARK_FLAGS,
    ROOT,
    Failure,
    Job,
    Remark,
    build_with_plugin,
    parse_remarks,
    require_plugin,
    run_compiler,
    scratch_folder,
)

HINTS = re.compile(r"give the hints? (\{.*\})")
FLAG = re.compile(r"(?:compile with|add) (--?[\w=-]+)")
# The loop has a network, and better ones were found.
OUTDONE = "the loops inside it gain more"
# These programs have their hints in the source, and are refused without them.
WITHOUT_HINTS = ("-D__builtin_annotation(x,text)=0", f"-I{ROOT}/include")
# Their calls of other files lead nowhere, so there is nothing to link.
FRAGMENTS = ("lit/remarks", "firmware", "hints")


@dataclass(frozen=True)
class Remedy:
    flags: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # kpn's own
    hints: str = ""  # inline tables

    def __str__(self) -> str:
        return " ".join([*self.flags, *self.options, self.hints]).strip()


def offered(text: str) -> Remedy:
    words, hints = FLAG.findall(text), HINTS.search(text)
    return Remedy(
        tuple(word for word in words if not word.startswith("--")),
        tuple(word for word in words if word.startswith("--")),
        hints[1].replace("} and {", "}, {") if hints else "",
    )


def remarks_with(job: Job, remedy: Remedy) -> list[Remark]:
    job = replace(job, flags=(*job.flags, *remedy.flags))
    with scratch_folder() as folder:
        hints = folder / "hints.toml"
        hints.write_text(f"version = 1\nhint = [{remedy.hints}]\n")
        options = " ".join(
            ["--scout=off", *remedy.options, f"--hints={hints}" * bool(remedy.hints)]
        )
        flags = ["-g", *REMARK_FLAGS]
        if "-flto" in job.flags:
            printed = build_with_plugin(job, folder / "build", flags, options=options).diagnostics
        else:
            command = [CLANG, "-O2", f"-fpass-plugin={PLUGIN}", *flags, *job.flags]
            output = ["-c", "-emit-llvm", os.path.relpath(job.source), "-o", os.devnull]
            printed = run_compiler([*command, *output], {"KPN_OPTIONS": options})
    if "this hint matches nothing" in printed:
        raise Failure(f"{remedy}:\n{printed}")
    return parse_remarks(printed)


def check(program: Program) -> str:
    job = program.job(WORK_PERCENT)
    # A program of several files is first built without -flto, so that a remark can ask for it.
    job = replace(job, flags=tuple(flag for flag in job.flags if flag != "-flto"))
    offers: dict[Remedy, set[tuple[str, int]]] = defaultdict(set)
    for remark in remarks_with(job, Remedy()):
        for remedy in map(offered, [] if remark.transformed else remark.text.split("; or ")):
            if remedy != Remedy() and (job.others or "-flto" not in remedy.flags):
                offers[remedy].add((remark.file, remark.line))
    problems = []
    for remedy, loops in offers.items():
        after = remarks_with(job, remedy)
        for file, line in sorted(loops):
            own = [it for it in after if (it.file, it.line) == (file, line)]
            if not any(it.transformed or OUTDONE in it.text for it in own):
                said = own[0].text if own else "no remark"
                problems.append(f"{file}:{line} has no network with {remedy}: {said}")
    if problems:
        raise Failure("\n".join(problems))
    return f"remedies that worked: {sum(map(len, offers.values()))}"


def fragments() -> Iterator[Program]:
    for folder in FRAGMENTS:
        for program in catalogue.programs_in(f"{folder}/*.c", Work.FIXED):
            if program.source.name != "budgets.c":  # it is too large for clang's own passes
                yield replace(program, flags=(*WITHOUT_HINTS, f"-I{SUITE / folder}"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only programs whose names contain one of these")
    parser.add_argument("--jobs", type=int, default=CORES, help="programs checked at once")
    options = parser.parse_args()
    require_plugin()
    programs = [
        program
        for program in [*catalogue.all_programs(), *fragments()]
        if not options.words or any(word in program.name for word in options.words)
    ]
    if not programs:
        parser.error("no program has such a name")
    return 0 if check_all(programs, check, options.jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
