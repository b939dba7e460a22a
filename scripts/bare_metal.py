#!/usr/bin/env python3
"""Build programs for boards with no operating system, run them under QEMU, and compare each with
its plain build for the same board."""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import CLANG, CORES, PLUGIN, ROOT, Failure, parse_remarks, require_plugin

VIRT = ["-M", "virt", "-smp", "4", "-m", "256", "-nic", "none"]
BOARDS = {
    "qemu-riscv32": ["qemu-system-riscv32", *VIRT, "-cpu", "rv32,a=false", "-bios", "none"],
    "qemu-aarch64": ["qemu-system-aarch64", *VIRT, "-cpu", "cortex-a53"],
    # QEMU warns if the board's Ethernet has no peer, so it gets one that leads nowhere.
    "qemu-mps2-an521": ["qemu-system-arm", "-M", "mps2-an521", "-nic", "user,restrict=on"],
}
# QEMU then runs the cores in turn on one thread, as it does to count instructions.
IN_TURN = ("-icount", "shift=0")
CONSOLE = ["-serial", "none", "-monitor", "none", "-chardev", "stdio,id=console"]
QUICK_PROGRAMS = ("line_filters", "packets")
PROGRAMS = ("wlan_receiver", "jpeg_decoder", *QUICK_PROGRAMS)
TURNS = "turns on each core:"
LIMIT_S = 300


def output_of(command: list[str | Path]) -> str:
    try:
        done = subprocess.run(
            command,
            check=False,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{command[0]} did not finish in {LIMIT_S} s") from None
    if done.returncode:
        raise Failure(f"{command[0]} ended with status {done.returncode}:\n{done.stdout[-4000:]}")
    return done.stdout


def build(board: str, folder: Path) -> str:
    """Returns the compiler's remarks."""
    project, toolchain = ROOT / "examples/bare-metal", ROOT / f"cmake/{board}.cmake"
    options = ["-GNinja", f"--toolchain={toolchain}", f"-DKPN_PLUGIN={PLUGIN}"]
    output_of(
        ["cmake", "--fresh", "-S", project, "-B", folder, f"-DCMAKE_C_COMPILER={CLANG}", *options]
    )
    return output_of(["cmake", "--build", folder, "--clean-first"])


def boot(board: str, image: Path, percent: int, *extra: str) -> str:
    semihosting = f"enable=on,chardev=console,arg=program,arg={percent}"
    options = ["-display", "none", *CONSOLE, "-semihosting-config", semihosting, *extra]
    return output_of([*BOARDS[board], *options, "-kernel", image])


def compare(board: str, image: Path, percent: int, expected: str, *extra: str) -> str:
    """Returns each core's count of turns."""
    output, _, turns = boot(board, image, percent, *extra).rpartition(TURNS)
    run = " ".join([f"{board}: {image.name}", *extra])
    if not expected or output != expected:
        raise Failure(f"{run} printed\n{output}and not\n{expected}")
    if sum(int(count) > 0 for count in turns.split()) < 2:
        raise Failure(f"{run} ran on one core")
    return turns


def check(board: str, percent: int) -> str:
    folder = ROOT / "target/bare-metal" / board
    remarks, lines = parse_remarks(build(board, folder)), [f"{board}, built in {folder}"]
    for program in PROGRAMS:
        expected = boot(board, folder / f"{program}-plain", percent)
        turns = compare(board, folder / program, percent, expected)
        if program in QUICK_PROGRAMS:
            compare(board, folder / program, percent, expected, *IN_TURN)
        lines.append(f"  {program}: the same {len(expected)} bytes; {TURNS}{turns.rstrip()}")
        mappings = (r for r in remarks if r.file == f"{program}.c" and r.text.startswith("mapped"))
        lines += [f"    line {r.line}: {r.text.partition('; predicted')[0]}" for r in mappings]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", choices=BOARDS, help="default: each in turn")
    parser.add_argument("--percent", type=int, default=1, help="of the programs' full work")
    options = parser.parse_args()
    require_plugin()
    boards = [options.board] if options.board else list(BOARDS)
    try:
        with ThreadPoolExecutor(CORES) as pool:
            for report in pool.map(lambda board: check(board, options.percent), boards):
                print(report)
    except Failure as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
