#!/usr/bin/env python3
"""Count instructions under QEMU: the speed-up of firmware programs on a board, beside their bound
and kpn's predictions. A program's main loop must run N times, and N is a macro."""

import argparse
import json
import re
import shlex
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bare_metal import BOARDS, boot, output_of
from harness import CLANG, PLUGIN, ROOT, Failure, require_plugin

# Under -icount, an instruction takes 2 ** SHIFT nanoseconds.
SHIFT = 3
CLOCK_MHZ = 1000 / 2**SHIFT
PROJECT = """cmake_minimum_required(VERSION 3.21)
project(bench C ASM)
add_compile_options(-O2)
kpn_add_board()
add_executable(image ${SOURCE} ${PROBE})
target_link_libraries(image PRIVATE kpn_board)
target_compile_definitions(image PRIVATE KPN_BOARD_CORES=${KPN_BOARD_CORES})
target_compile_options(image PRIVATE -Wno-empty-body ${FLAGS})
target_link_options(image PRIVATE ${LINK})
set_source_files_properties(${SOURCE} PROPERTIES COMPILE_OPTIONS "${PLUGIN}")
set_target_properties(image PROPERTIES C_COMPILER_LAUNCHER "env;KPN_OPTIONS=${OPTIONS}")
"""


@dataclass
class Run:
    output: str
    instructions: int
    latency: int


@dataclass
class Bench:
    board: str
    source: Path
    flags: list[str]
    options: str
    folder: Path

    def build(self, options: str | None) -> Path:
        """With `None`, the plain build."""
        records = "--record-times" in (options or "")
        platform = self.folder / "platform.toml"
        platform.write_text(f"version = 1\ncores = 4\nclock_mhz = {CLOCK_MHZ}\n")
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        model = f"--platform={platform} --model-dir={self.folder} --model-name=model"
        settings = {
            "CMAKE_C_COMPILER": CLANG,
            "SOURCE": self.source,
            "PROBE": ROOT / "scripts/qemu/probe.c",
            "FLAGS": ";".join([*self.flags, *(["-DRECORDS_TIMES"] if records else [])]),
            "LINK": "" if records else "LINKER:--wrap=kpn_board_wait",
            "PLUGIN": "" if options is None else f"-fpass-plugin={PLUGIN}",
            "OPTIONS": f"{model} {self.options} {options or ''}",
        }
        build = self.folder / "build"
        defined = [f"-D{name}={value}" for name, value in settings.items()]
        toolchain = f"--toolchain={ROOT}/cmake/{self.board}.cmake"
        output_of(["cmake", "-S", self.folder, "-B", build, "-GNinja", toolchain, *defined])
        output_of(["cmake", "--build", build])
        return build / "image"

    def run(self, options: str | None) -> Run:
        image = self.build(options)
        plugin = [str(self.folder.parent / "lockstep.so")]
        symbols = output_of(["llvm-nm-19", image])
        for end, name in (("main", "main"), ("in", "adc_read"), ("out", "dac_write")):
            plugin += [f"{end}={it}" for it in re.findall(rf"(\w+) T {name}$", symbols, re.M)]
        text = boot(self.board, image, 0, "-plugin", ",".join(plugin))
        output, _, figures = text.rpartition("lockstep:")
        instructions, latency = map(int, figures.split())
        return Run(output, instructions, latency)

    def mapping(self) -> dict[str, float]:
        """Of the network with the most work in an iteration, with its bound on the speed-up."""
        models = [json.loads(path.read_text()) for path in self.folder.glob("model.*.json")]
        if not models:
            raise Failure(f"{self.source.name} has no network")
        model = max(models, key=lambda it: sum(task.get("usual_time", 0) for task in it["actors"]))
        tasks = [task for task in model["actors"] if "usual_time" in task]
        serial = max(task["usual_time"] for task in tasks if task["kind"] == "serial")
        whole = sum(task["usual_time"] for task in tasks)
        return {**model["mapping"], "bound": whole / serial}


def measure(bench: Bench, iterations: int, cores: int) -> str:
    plain, estimated = bench.run(None), bench.run("")
    guess = bench.mapping()
    text = boot(bench.board, bench.build("--record-times"), 0, "-icount", f"shift={SHIFT}")
    trace = bench.folder / "times.json"
    trace.write_text(text[text.index('{"otherData"') :])
    timed = bench.run(f"--times={trace}")
    informed = bench.mapping()
    if not plain.output or {estimated.output, timed.output} != {plain.output}:
        raise Failure(f"{bench.source.name} printed {estimated.output} and not {plain.output}")
    bound = min(cores, informed["bound"])
    lines = [f"{bench.source.name}: bound {bound:.2f}, {plain.instructions // iterations} plain"]
    for name, run, mapping in (("estimates", estimated, guess), ("--times", timed, informed)):
        speed_up, rate = plain.instructions / run.instructions, iterations / run.instructions
        lines.append(
            f"  {name:9}  {speed_up:.2f}x, {speed_up / bound:.0%} of the bound;"
            f" predicted rate {mapping['rate'] / (rate * CLOCK_MHZ * 1e6) - 1:+.0%};"
            f" {mapping['bytes']} bytes, batches of {mapping['batch_iterations']}"
        )
        if run.latency:
            lines[-1] += f"; latency {run.latency / CLOCK_MHZ:.1f} us"
            lines[-1] += f" of {mapping['latency'] / 1000:.1f} us"
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--board", choices=BOARDS, default="qemu-riscv32")
    parser.add_argument("--cores", type=int, default=4)
    parser.add_argument("--iterations", type=int, default=4000, help="the value of N")
    parser.add_argument("--flags", default="", help="for clang")
    parser.add_argument("--options", default="", help="for kpn")
    arguments = parser.parse_args()
    require_plugin()
    flags = [f"-DN={arguments.iterations}", *shlex.split(arguments.flags)]
    options = f"--cores={arguments.cores} {arguments.options}"
    try:
        with tempfile.TemporaryDirectory() as home:
            plugin = [f"{ROOT}/scripts/qemu/lockstep.c", "-o", f"{home}/lockstep.so"]
            output_of([CLANG, "-O2", "-Wall", "-Wextra", "-shared", "-fPIC", *plugin])
            for source in arguments.sources:
                folder = Path(tempfile.mkdtemp(dir=home))
                bench = Bench(arguments.board, source.resolve(), flags, options, folder)
                print(measure(bench, arguments.iterations, arguments.cores), flush=True)
    except Failure as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
