"""The programs that the tests and the benchmark run, and how each is given its work."""

import array
import math
import os
import random
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from harness import ROOT, Job

SUITE = ROOT / "test-suite"
SAMPLE_RATE = 48_000
FULL_SIGNAL_SAMPLES = 210 * SAMPLE_RATE

NEEDS_FETCHED_SOURCES = {"libraries/hard/gsm_enc.c"}
ALSO_BUILT_WITH = {"traps/rounding_mode_between_calls.c": "-DPLAIN_FP"}
# Part of the work takes smaller images, as --force starts a network for each pixel's tiny loops.
# It also leaves out the formats and entry points that are never called, which take long to analyse.
SMALL_STB = ("-DROWS=24", "-DSTB_IMAGE_STATIC", "-DSTB_IMAGE_WRITE_STATIC")
FOR_PART_OF_THE_WORK = {
    "libraries/hard/jpeg_dec.c": (*SMALL_STB, "-DSTBI_ONLY_JPEG"),
    "libraries/hard/resize.c": ("-DROWS=24", "-DSTB_IMAGE_RESIZE_STATIC"),
    "libraries/parallel/font_sdf.c": ("-DSTBTT_STATIC",),
    "libraries/parallel/jpeg_enc.c": ("-DSTB_IMAGE_WRITE_STATIC",),
    "libraries/sequential/png_dec.c": (*SMALL_STB, "-DSTBI_ONLY_PNG"),
    "libraries/sequential/png_enc.c": SMALL_STB,
}
# Samples that take about half a second.
SHORTER_SIGNALS = {
    "shapes/context_scratch.c": 4_000_000,
    "shapes/lazy_init.c": 4_000_000,
    "shapes/opaque_handle/main.c": 3_000_000,
    "shapes/out_of_steps.c": 1_000_000,
    "shapes/over_budget.c": 100_000,
}


class Work(Enum):
    """What sets the amount of work in a run."""

    FIXED = auto()
    PERCENT = auto()  # argv[1]
    REPETITIONS = auto()  # argv[1]; the source gives the default
    SIGNAL = auto()  # the length of standard input


@dataclass(frozen=True)
class Program:
    name: str
    source: Path
    work: Work
    flags: tuple[str, ...] = ()
    others: tuple[Path, ...] = ()

    def job(self, percent: int) -> Job:
        """A run with about `percent` of the full work."""
        match self.work:
            case Work.FIXED:
                return Job(self.source, self.flags)
            case Work.PERCENT:
                return Job(self.source, self.flags, (str(percent),))
            case Work.REPETITIONS:
                repetitions = max(1, default_repetitions(self.source) * percent // 100)
                lighter = FOR_PART_OF_THE_WORK.get(self.name, ()) if percent < 100 else ()
                return Job(self.source, self.flags + lighter, (str(repetitions),))
            case Work.SIGNAL:
                samples = SHORTER_SIGNALS.get(self.name, FULL_SIGNAL_SAMPLES)
                signal = signal_file(samples * percent // 100)
                return Job(self.source, self.flags, stdin=signal, others=self.others)


FILTER = Program("examples/audio_filter.c", ROOT / "examples/audio_filter.c", Work.SIGNAL)
HANDLE = SUITE / "shapes/opaque_handle"


def default_repetitions(source: Path) -> int:
    match = re.search(r"scales the work \(default (\d+)\)", source.read_text())
    if not match:
        raise SystemExit(f"{source} does not say `scales the work (default N)`")
    return int(match[1])


def phrase() -> bytes:
    """Two seconds of plucked notes over hum, hiss and an offset, as 16-bit PCM."""
    rng = random.Random(1)
    samples = array.array("h")
    for semitone in (0, 4, 7, 12, 9, 5, 2, -5):
        step = math.tau * 220 * 2 ** (semitone / 12) / SAMPLE_RATE
        peak = rng.uniform(4000, 20000)
        for n in range(SAMPLE_RATE // 4):
            note = peak * math.exp(-n / 3000) * (math.sin(step * n) + 0.4 * math.sin(3 * step * n))
            hum = 300 * math.sin(math.tau * 50 * len(samples) / SAMPLE_RATE)
            samples.append(round(note + hum + rng.uniform(-150, 150) + 700))
    return samples.tobytes()


def signal_file(samples: int) -> Path:
    """A file of mono PCM, kept under target/ for the next run."""
    path = ROOT / "target/signals" / f"{samples}.pcm"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        bar = phrase()
        repeats, rest = divmod(2 * samples, len(bar))
        with partial.open("wb") as out:
            out.writelines([bar] * repeats + [bar[:rest]])
        partial.replace(path)
    return path


def programs_in(pattern: str, work: Work) -> Iterator[Program]:
    for source in sorted(SUITE.glob(pattern)):
        name = str(source.relative_to(SUITE))
        if name not in NEEDS_FETCHED_SOURCES:
            yield Program(name, source, work)
        if flag := ALSO_BUILT_WITH.get(name):
            yield Program(f"{name} {flag}", source, work, (flag,))


def all_programs() -> list[Program]:
    return [
        *programs_in("libraries/*/*.c", Work.REPETITIONS),
        *programs_in("kernels/*.c", Work.PERCENT),
        *programs_in("programs/*.c", Work.PERCENT),
        *programs_in("shapes/context_struct.c", Work.FIXED),
        *(p for p in programs_in("shapes/*.c", Work.SIGNAL) if p.source.stem != "context_struct"),
        Program(
            "shapes/opaque_handle/main.c",
            HANDLE / "main.c",
            Work.SIGNAL,
            ("-flto",),
            (HANDLE / "lib.c",),
        ),
        *programs_in("styles/*.c", Work.PERCENT),
        *programs_in("traps/*.c*", Work.FIXED),
        FILTER,
    ]


def select(words: Iterable[str]) -> list[Program]:
    """The programs whose names contain one of the words, or all of them if there is no word."""
    programs = all_programs()
    chosen = set()
    for word in words:
        matches = {p for p in programs if word.removeprefix("test-suite/") in p.name}
        if not matches:
            sys.exit(f"no program's name contains `{word}`")
        chosen |= matches
    return [program for program in programs if program in chosen] or programs
