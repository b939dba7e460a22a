#!/usr/bin/env python3
"""Measure what a network takes besides time: memory for large frames, and processor time while it
waits for a pipe."""

import os
import subprocess
import time
from pathlib import Path
from statistics import median

from catalogue import SUITE
from harness import (
    CORES,
    Binary,
    Failure,
    Job,
    build,
    build_with_plugin,
    require_plugin,
    scratch_folder,
)

KIB, MIB = 1 << 10, 1 << 20
FRAMES = (256 * KIB, 2 * MIB, 8 * MIB)
FORMS = ("STATIC", "ONCE", "EACH", "CHECKED")
SHORT_STREAM_FRAMES = 8
PIPED_BYTES = 32 * MIB
PAUSES_S = (0.0002, 0.0005, 0.002)  # for each 64 KiB
ROUNDS = 5


def zeros(folder: Path, size: int) -> Path:
    path = folder / "input"
    with path.open("wb") as file:
        file.truncate(size)
    return path


def peaks_mib(binary: Binary, source: Path) -> tuple[float, float, float]:
    """Resident memory, address space and seconds. The kernel shows its peaks only until the exit."""
    start = time.perf_counter()
    status: dict[str, str] = {}
    with source.open("rb") as stdin:
        child = subprocess.Popen([binary.executable], stdin=stdin, stdout=subprocess.DEVNULL)
    while child.poll() is None:
        lines = Path(f"/proc/{child.pid}/status").read_text().splitlines()
        status |= {line.split(":")[0]: line.split()[1] for line in lines if line.startswith("Vm")}
        time.sleep(0.005)
    if child.returncode:
        raise Failure(f"ended with status {child.returncode}")
    return int(status["VmHWM"]) / KIB, int(status["VmPeak"]) / KIB, time.perf_counter() - start


def measure_frames(form: str, size: int) -> None:
    job = Job(SUITE / "footprint/frames.c", (f"-D{form}", f"-DBYTES={size}"))
    with scratch_folder() as folder:
        plain, kpn = build(job, folder / "plain"), build_with_plugin(job, folder / "kpn")
        length = max(SHORT_STREAM_FRAMES * size, 16 * MIB)
        before, short = (peaks_mib(binary, zeros(folder, length)) for binary in (plain, kpn))
        long = peaks_mib(kpn, zeros(folder, 10 * length))
    allowed = 2 + (CORES + 2) * 2 * size / MIB  # an iteration has two frames
    added = (allowed, short[0] - before[0], long[0] - before[0], long[1] - before[1])
    figures = "".join(f"{figure:11.1f}" for figure in (*added, 10 * before[2] / long[2]))
    print(f"{form:8}{size // KIB:7}{figures}", flush=True)


def processor_seconds(binary: Binary, source: Path, pause_s: float) -> float:
    with source.open("rb") as stdin:
        child = subprocess.Popen([binary.executable], stdin=stdin, stdout=subprocess.PIPE)
    assert child.stdout
    while child.stdout.read(64 * KIB):
        time.sleep(pause_s)
    usage = os.wait4(child.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def measure_waiting() -> None:
    job = Job(SUITE / "footprint/blocked.c")
    with scratch_folder() as folder:
        plain, kpn = build(job, folder / "plain"), build_with_plugin(job, folder / "kpn")
        source = zeros(folder, PIPED_BYTES)
        for pause in PAUSES_S:
            ratios = (
                processor_seconds(kpn, source, pause) / processor_seconds(plain, source, pause)
                for _ in range(ROUNDS)
            )
            print(f"a reader that pauses for {pause} s: {median(ratios):.2f}x the processor time")


def main() -> None:
    require_plugin()
    print("MiB beyond the plain build's")
    headings = ("allowed", "resident", "10x input", "addresses", "speed-up")
    print(f"{'form':8}{'KiB':>7}" + "".join(f"{heading:>11}" for heading in headings))
    for form in FORMS:
        for size in FRAMES:
            measure_frames(form, size)
    measure_waiting()


if __name__ == "__main__":
    main()
