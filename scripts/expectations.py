"""What the plugin must do with each program of the differential suite.

Equal output proves nothing if the loop was silently left alone, so every program lists the places
that are parallelised, those whose networks must run, and why --force leaves the others alone.
A place is a line of the program, or `FILE:LINE` in a header.
"""

import json
import re
import textwrap
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import Remark
from same import Observation

HEADER = """\
# What the plugin must do with each program, by default and under --force.
# See docs/internals/testing.md.
# `scripts/differential.py --update` rewrites this file.
"""
# The opening words of a reason tell its kind, and hold no line number or share.
GIST = re.compile(r"[^\s,;]+(?: (?!(?:at line|at an|line|\d))[^\s,;]+){0,4}")

# The release of LLVM that they are written for.
RELEASE = "19"

Place = int | str


@dataclass(frozen=True)
class Expectation:
    default: list[Place] = field(default_factory=list)
    forced: list[Place] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # `PLACE: TEXT`, under --force


def summarise(remarks: Sequence[Remark], source: Path) -> tuple[list[Place], list[str]]:
    """The places that were parallelised, and the refusals."""

    def place(remark: Remark) -> Place:
        return remark.line if remark.file == source.name else f"{remark.file}:{remark.line}"

    def refusal(remark: Remark) -> str:
        reason = remark.text.partition("\n")[0].removeprefix("not parallelised: ")
        return f"{place(remark)}: {reason}"

    in_order = sorted(remarks, key=lambda r: (r.file != source.name, r.file, r.line, r.text))
    return (
        list(dict.fromkeys(place(r) for r in in_order if r.transformed)),
        list(dict.fromkeys(refusal(r) for r in in_order if not r.transformed)),
    )


def observed(observation: Observation, source: Path) -> Expectation:
    default, _ = summarise(observation.default, source)
    forced, refused = summarise(observation.forced, source)
    return Expectation(default, forced, sorted(observation.runs), refused)


def matches(wanted: str, found: str) -> bool:
    """The text of a wanted refusal may be any part of the reason."""
    wanted_place, _, wanted_text = wanted.partition(": ")
    found_place, _, found_text = found.partition(": ")
    return wanted_place == found_place and wanted_text in found_text


def place_mismatches(mode: str, wanted: Sequence[Place], found: Sequence[Place]) -> Iterator[str]:
    yield from (f"{mode}: {place} is not parallelised" for place in wanted if place not in found)
    yield from (f"{mode}: {place} is newly parallelised" for place in found if place not in wanted)


def mismatches(wanted: Expectation | None, found: Expectation) -> Iterator[str]:
    if wanted is None:
        yield "has no expectation"
        return
    yield from place_mismatches("default", wanted.default, found.default)
    yield from place_mismatches("forced", wanted.forced, found.forced)
    for entry in wanted.refused:
        if not any(matches(entry, other) for other in found.refused):
            yield f"forced: no refusal `{entry}`"
    if not found.forced and not found.refused:
        yield "no remark under --force says that a loop was transformed, or why not"
    for line in wanted.runs:
        if line not in found.runs:
            yield f"the network of line {line} did not run under --force"


def losses(wanted: Expectation | None, found: Expectation) -> Iterator[str]:
    """For another release, which unrolls and inlines differently."""
    if wanted is None:
        yield "has no expectation"
        return
    yield from (
        f"default: {it} is not parallelised" for it in wanted.default if it not in found.default
    )
    if wanted.runs and not found.runs:
        yield "no network ran under --force"


def updated(old: Expectation | None, found: Expectation) -> Expectation:
    """What was found. A refusal keeps its old wording, and is added only in the program's file."""

    def pinned(refusal: str) -> str | None:
        place, _, reason = refusal.partition(": ")
        gist = GIST.match(reason)
        new = f"{place}: {gist[0]}" if gist and place.isdigit() else None
        return next(
            (known for known in (old.refused if old else ()) if matches(known, refusal)), new
        )

    refused = dict.fromkeys(filter(None, map(pinned, found.refused)))
    return Expectation(found.default, found.forced, found.runs, list(refused))


def parse(text: str) -> dict[str, Expectation]:
    return {name: Expectation(**table) for name, table in tomllib.loads(text).items()}


def render(expectations: Mapping[str, Expectation]) -> str:
    def entry(key: str, items: Sequence[Place]) -> str:
        words = [json.dumps(item, ensure_ascii=False) for item in items]
        if len(line := f"{key} = [{', '.join(words)}]\n") <= 100:
            return line
        rows = [f"{word}," for word in words]
        if key != "refused":
            rows = textwrap.wrap(" ".join(rows), 98, break_long_words=False, break_on_hyphens=False)
        return f"{key} = [\n" + "".join(f"  {row}\n" for row in rows) + "]\n"

    return HEADER + "".join(
        f"\n[{json.dumps(name)}]\n"
        + "".join(entry(key, items) for key, items in vars(expectation).items() if items)
        for name, expectation in sorted(expectations.items())
    )
