"""What the plugin must do with each program of the differential suite.

Equal output proves nothing if the loop was silently left alone, so every program lists its
remarks, as `PLACE: parallelised` or `PLACE: refused: TEXT`. A place is a line of the program, or
`FILE:LINE` in a header. It also lists the lines of the loops whose networks must run.
"""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import Remark
from same import Observation

HEADER = """\
# What the plugin must do with each program, by default and under --force. See docs/testing.md.
# `scripts/differential.py --update` rewrites this file.
"""


@dataclass(frozen=True)
class Expectation:
    default: list[str] = field(default_factory=list)
    forced: list[str] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)


def summarise(remarks: Sequence[Remark], source: Path) -> list[str]:
    def entry(remark: Remark) -> str:
        place = remark.line if remark.file == source.name else f"{remark.file}:{remark.line}"
        if remark.transformed:
            return f"{place}: parallelised"
        reason = remark.text.partition("\n")[0].removeprefix("not parallelised: ")
        return f"{place}: refused: {reason}"

    in_order = sorted(remarks, key=lambda r: (r.file != source.name, r.file, r.line, r.text))
    return list(dict.fromkeys(map(entry, in_order)))


def observed(observation: Observation, source: Path) -> Expectation:
    return Expectation(
        summarise(observation.default, source),
        summarise(observation.forced, source),
        sorted(observation.runs),
    )


def matches(wanted: str, found: str) -> bool:
    """The text of a wanted refusal may be any part of the reason."""
    wanted_head, _, wanted_text = wanted.partition("refused: ")
    found_head, _, found_text = found.partition("refused: ")
    return wanted_head == found_head and wanted_text in found_text


def remark_mismatches(mode: str, wanted: Sequence[str], found: Sequence[str]) -> Iterator[str]:
    for entry in wanted:
        if not any(matches(entry, other) for other in found):
            yield f"{mode}: missing `{entry}`"
    for entry in found:
        if not any(matches(other, entry) for other in wanted):
            yield f"{mode}: unexpected `{entry}`"


def mismatches(wanted: Expectation | None, found: Expectation) -> Iterator[str]:
    if wanted is None:
        yield "has no expectation"
        return
    yield from remark_mismatches("default", wanted.default, found.default)
    yield from remark_mismatches("forced", wanted.forced, found.forced)
    if not found.forced:
        yield "no remark under --force says that a loop was transformed, or why not"
    for line in wanted.runs:
        if line not in found.runs:
            yield f"the network of line {line} did not run under --force"


def updated(old: Expectation | None, found: Expectation) -> Expectation:
    """What was found, but with the old wording of each entry that still holds."""

    def merge(before: Sequence[str], now: Sequence[str]) -> list[str]:
        kept = (next((b for b in before if matches(b, entry)), entry) for entry in now)
        return list(dict.fromkeys(kept))

    old = old or Expectation()
    return Expectation(
        merge(old.default, found.default), merge(old.forced, found.forced), found.runs
    )


def parse(text: str) -> dict[str, Expectation]:
    return {name: Expectation(**table) for name, table in tomllib.loads(text).items()}


def render(expectations: Mapping[str, Expectation]) -> str:
    def array(entries: Sequence[str]) -> str:
        rows = "".join(f"  {json.dumps(entry, ensure_ascii=False)},\n" for entry in entries)
        return f"[\n{rows}]" if rows else "[]"

    return HEADER + "".join(
        f"\n[{json.dumps(name)}]\n"
        f"runs = {json.dumps(expectation.runs)}\n"
        f"default = {array(expectation.default)}\n"
        f"forced = {array(expectation.forced)}\n"
        for name, expectation in sorted(expectations.items())
    )
