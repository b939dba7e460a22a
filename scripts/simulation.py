"""Run a program and the real runtime on a simulated machine with many cores."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import CLANG, PLUGIN, ROOT, Binary, Job, Outcome, run, run_compiler

RUNTIME = ROOT / "runtime"
SOURCES = RUNTIME / "simulation"
BUILT = ROOT / "target/simulation"
LIMIT_S = 600


@dataclass(frozen=True)
class Simulated:
    outcome: Outcome
    seconds: float
    least_seconds: float  # the program's own bound


def compiled(sources: Sequence[Path]) -> list[str | Path]:
    """Their objects, and the flags that send calls to their `__wrap_` functions."""
    BUILT.mkdir(exist_ok=True)
    inputs: list[str | Path] = []
    for source in sources:
        inputs.append(BUILT / f"{source.parent.name}-{source.stem}.o")
        run_compiler([CLANG, "-std=c11", "-O2", "-c", source, "-o", inputs[-1]], {})
        names = set(re.findall(r"__wrap_(kpn\w+)", source.read_text()))
        inputs += [f"-Wl,--wrap={name}" for name in names]
    return inputs


@functools.cache
def runtime() -> list[str | Path]:
    return compiled([*RUNTIME.glob("*.c"), *RUNTIME.glob("core/*.c")])


@functools.cache
def machine() -> list[str | Path]:
    return compiled([SOURCES / f"{name}.c" for name in ("machine", "port", "bound", "traffic")])


@functools.cache
def costs() -> str:
    """Those of this machine's cores, unless KPN_COSTS gives others."""
    if given := os.environ.get("KPN_COSTS"):
        return given
    tool = BUILT / "costs"
    run_compiler([CLANG, *compiled([SOURCES / "costs.c"]), *runtime(), "-o", tool], {})
    return run_compiler([tool], {"KPN_WORKERS": "2"}).strip()


def build_simulated(job: Job, home: Path) -> Binary:
    """Takes the embedded runtime out of the program's code, and links its sources instead."""
    home.mkdir()
    code, executable = home / "prog.ll", home / "prog"
    flags = [CLANG, "-O2", *job.flags, "-o"]
    emit = [f"-fpass-plugin={PLUGIN}", "-S", "-emit-llvm"]
    run_compiler([*flags, code, *emit, job.source], {"KPN_OPTIONS": "--scout=off"})
    text = re.sub(r"^module asm .*", "", code.read_text(), flags=re.MULTILINE)
    code.write_text(re.sub(r"(@kpn1_\w+)\.[0-9a-f]+", r"\1", text))
    as_it_is: list[str | Path] = ["-Xclang", "-disable-llvm-passes", code]
    run_compiler([*flags, executable, *as_it_is, *machine(), *runtime(), "-lm"], {})
    return Binary(executable, b"", "")


def simulate(binary: Binary, job: Job, cores: int) -> Simulated:
    report = binary.executable.with_name("report")
    report.unlink(missing_ok=True)
    env = {"KPN_COSTS": costs(), "KPN_SIMULATED_CORES": str(cores), "KPN_SIMULATED": str(report)}
    outcome = run(binary, job, env, limit_s=LIMIT_S)
    _, bound, elapsed = map(int, re.findall(r"=(\d+)", report.read_text()))
    return Simulated(outcome, elapsed / 1e9, bound / 1e9)
