"""Build a C program with or without the plugin, run it, and compare what it did."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parent.parent
LLVM = os.environ.get("KPN_LLVM", "19")
BUILT_PLUGIN = ROOT / "target/release" / ("libkpn.so" if LLVM == "19" else f"libkpn{LLVM}.so")
PLUGIN = Path(os.environ.get("KPN_PLUGIN", BUILT_PLUGIN)).resolve()
CLANG = f"clang-{LLVM}"
CORES = len(os.sched_getaffinity(0))
COMPILE_LIMIT_S = 300
RUN_LIMIT_S = 60
# Under QEMU every reading of the clock is a system call, and --force reads it for each firing.
EMULATED_SLOWDOWN = 15
EMULATORS = {
    "aarch64-linux-gnu": "qemu-aarch64",
    "arm-linux-gnueabihf": "qemu-arm",
    "riscv64-linux-gnu": "qemu-riscv64",
}

REMARK_FLAGS = ("-Rpass=kpn", "-Rpass-missed=kpn", "-fno-caret-diagnostics")
REMARK = re.compile(
    r"^(?P<file>[^\n:]+):(?P<line>\d+):\d+: remark: (?P<text>.*?) \[-Rpass(?P<missed>-missed)?=kpn\]$",
    re.MULTILINE | re.DOTALL,
)
# Under LTO the linker prints a remark's text alone.
LINKER_REMARK = re.compile(r"^(\S+:\d+:\d+: )((not )?(?:parallelised|scouted)\b.*)$", re.MULTILINE)
STATS = re.compile(r"^run .*\bunits=(?P<units>\d+) .*\bline=(?P<line>\d+)", re.MULTILINE)
SCOUT_STATS = re.compile(
    r"^scout replays=(?P<replays>\d+) misses=(?P<misses>\d+) .*\bline=(?P<line>\d+)", re.MULTILINE
)

Stream = IO[bytes] | int


class Failure(Exception):
    """A program did not build, did not end or did not behave as it should."""


class Hang(Failure):
    """A run passed its time limit."""


@dataclass(frozen=True)
class Job:
    """A source file, with the flags for every build of it and the input for every run."""

    source: Path
    flags: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    stdin: Path = Path(os.devnull)
    target: str | None = None  # one of EMULATORS, or this machine
    others: tuple[Path, ...] = ()  # more source files of the same program

    @property
    def target_flags(self) -> list[str]:
        return [f"--target={self.target}"] if self.target else []

    @property
    def emulator(self) -> list[str]:
        return [EMULATORS[self.target], "-L", f"/usr/{self.target}"] if self.target else []


@dataclass(frozen=True)
class Remark:
    file: str
    line: int
    transformed: bool
    text: str

    @property
    def is_of_scout(self) -> bool:
        return self.text.startswith("scouted")


@dataclass(frozen=True)
class Binary:
    executable: Path
    object_code: bytes
    diagnostics: str

    @property
    def remarks(self) -> list[Remark]:
        """Those on networks."""
        return [remark for remark in parse_remarks(self.diagnostics) if not remark.is_of_scout]

    @property
    def scouted(self) -> list[Remark]:
        return [remark for remark in parse_remarks(self.diagnostics) if remark.is_of_scout]

    @property
    def warnings(self) -> set[str]:
        return {line for line in self.diagnostics.splitlines() if "warning: " in line}


@dataclass(frozen=True)
class Behaviour:
    """Everything that the plugin promises to keep."""

    status: int
    stdout: bytes
    stderr: bytes
    files: dict[str, bytes]


@dataclass(frozen=True)
class Outcome:
    behaviour: Behaviour
    seconds: float
    network_units: int  # iterations that ran in a process network; 0 unless they were counted
    network_lines: frozenset[int]  # the lines of those loops, if the build kept any
    replayed_lines: frozenset[int]  # of the loops that took records from a scout
    missed_lines: frozenset[int]  # and of those that had to reject some


def parse_remarks(diagnostics: str) -> list[Remark]:
    diagnostics = LINKER_REMARK.sub(
        lambda it: f"{it[1]}remark: {it[2]} [-Rpass{'-missed' if it[3] else ''}=kpn]", diagnostics
    )
    return [
        Remark(Path(match["file"]).name, int(match["line"]), not match["missed"], match["text"])
        for match in REMARK.finditer(diagnostics)
    ]


def parse_stats(stats: str) -> Counter[int]:
    """The units that ran in a network, for the line of each loop that ran any."""
    units: Counter[int] = Counter()
    for match in STATS.finditer(stats):
        units[int(match["line"])] += int(match["units"])
    return +units


def scout_lines(stats: str, event: str) -> frozenset[int]:
    """The lines of the scouted loops that had any `replays`, or any `misses`."""
    return frozenset(int(it["line"]) for it in SCOUT_STATS.finditer(stats) if int(it[event]))


def require_plugin() -> None:
    if not PLUGIN.exists():
        raise SystemExit(f"no plugin at {PLUGIN}: run `make LLVM={LLVM}` first")


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="kpn-") as folder:
        yield Path(folder)


def run_compiler(command: Sequence[str | Path], env: Mapping[str, str]) -> str:
    try:
        done = subprocess.run(
            command,
            check=False,
            capture_output=True,
            text=True,
            timeout=COMPILE_LIMIT_S,
            env={**os.environ, **env},
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{command[0]} did not finish in {COMPILE_LIMIT_S} s") from None
    if done.returncode:
        raise Failure(f"{command[0]} ended with status {done.returncode}:\n{done.stderr[-4000:]}")
    return done.stdout + done.stderr


def build(
    job: Job,
    home: Path,
    flags: Sequence[str] = (),
    *,
    compiler: Sequence[str] = (CLANG,),
    libraries: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
) -> Binary:
    """Builds into the new folder `home`. Every build is `prog`: libc prints the name in messages."""
    home.mkdir()
    object_file, executable = home / "prog.o", home / "prog"
    driver = [*compiler, "-O2", *job.target_flags, *job.flags, *flags]
    source = os.path.relpath(job.source)
    diagnostics = run_compiler([*driver, "-c", source, "-o", object_file], env or {})
    cxx = ["-lstdc++"] if job.source.suffix == ".cpp" else []
    inputs: list[str | Path] = [object_file, *job.others, *libraries, *cxx, "-lm"]
    linked = run_compiler([*driver, *inputs, "-o", executable], env or {})
    diagnostics += linked.replace(f"{home}/", "")  # so that two builds' warnings compare equal
    code = b"" if "-flto" in job.flags else object_file.read_bytes()  # only the link makes any
    return Binary(executable, code, diagnostics)


def build_with_plugin(
    job: Job, home: Path, flags: Sequence[str] = (), *, force: bool = False, options: str = ""
) -> Binary:
    options = f"{os.environ.get('KPN_OPTIONS', '')} {options} {'--force' if force else ''}"
    if "-flto" in job.flags:
        env = {"KPN_OPTIONS": options, "KPN_PLUGIN": str(PLUGIN)}
        return build(job, home, flags, compiler=[f"{ROOT}/target/release/kpn", "cc"], env=env)
    return build(job, home, [f"-fpass-plugin={PLUGIN}", *flags], env={"KPN_OPTIONS": options})


@contextlib.contextmanager
def started(
    command: Sequence[str | Path],
    streams: tuple[Stream, Stream, Stream],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    limit_s: float = RUN_LIMIT_S,
) -> Iterator[subprocess.Popen[bytes]]:
    """A child that ends, with its descendants, at the time limit or with the `with` block."""
    stdin, stdout, stderr = streams
    child = subprocess.Popen(
        command,
        bufsize=0,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        start_new_session=True,
    )
    expired = threading.Event()

    def kill() -> None:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)

    def expire() -> None:
        expired.set()
        kill()

    # A timer, because wait(timeout) polls and would blur the timing.
    watchdog = threading.Timer(limit_s, expire)
    watchdog.start()
    with child:
        try:
            yield child
        finally:
            watchdog.cancel()
            kill()
            if expired.is_set():
                raise Hang(f"no end after {limit_s:.3g} s")


def run(
    binary: Binary,
    job: Job,
    env: Mapping[str, str] | None = None,
    *,
    count_units: bool = False,
    stdin: Stream | None = None,
    wrapper: Sequence[str | Path] = (),
    limit_s: float = RUN_LIMIT_S,
) -> Outcome:
    """Runs in an empty folder, so that whatever is in it afterwards was written by the program."""
    with scratch_folder() as folder, job.stdin.open("rb") as input_file:
        cwd, out, err, stats = (folder / name for name in ("cwd", "out", "err", "stats"))
        cwd.mkdir()
        limit_s *= EMULATED_SLOWDOWN if job.target else 1
        link = cwd / "prog"
        link.symlink_to(binary.executable)
        stats.touch()
        variables = {**(env or {}), **({"KPN_STATS": str(stats)} if count_units else {})}
        command = [*wrapper, *job.emulator, "./prog", *job.args]
        with out.open("wb") as stdout, err.open("wb") as stderr:
            streams = (input_file if stdin is None else stdin, stdout, stderr)
            start = time.perf_counter()
            with started(command, streams, cwd=cwd, env=variables, limit_s=limit_s) as child:
                status = child.wait()
                seconds = time.perf_counter() - start
        written = (path for path in cwd.rglob("*") if path != link and path.is_file())
        files = {str(path.relative_to(cwd)): path.read_bytes() for path in written}
        networks = parse_stats(counts := stats.read_text())
        replayed, missed = (scout_lines(counts, event) for event in ("replays", "misses"))
        behaviour = Behaviour(status, out.read_bytes(), err.read_bytes(), files)
        return Outcome(behaviour, seconds, networks.total(), frozenset(networks), replayed, missed)


def describe_difference(expected: object, got: object) -> str:
    if isinstance(expected, dict) and isinstance(got, dict):
        return ", ".join(sorted(n for n in expected | got if expected.get(n) != got.get(n)))
    if isinstance(expected, bytes) and isinstance(got, bytes):
        pairs = enumerate(zip(expected, got, strict=False))
        at = next((i for i, (a, b) in pairs if a != b), min(len(expected), len(got)))
        return (
            f"at byte {at}, expected {expected[at : at + 32]!r} ({len(expected)} bytes in all), "
            f"got {got[at : at + 32]!r} ({len(got)} in all)"
        )
    return f"expected {expected}, got {got}"


def require_same(expected: Behaviour, got: Behaviour) -> None:
    differences = [
        f"{field.name} differs: {describe_difference(before, after)}"
        for field in fields(Behaviour)
        if (before := getattr(expected, field.name)) != (after := getattr(got, field.name))
    ]
    if got.stderr and got.stderr != expected.stderr:
        differences.append(got.stderr[-6000:].decode(errors="replace"))
    if differences:
        raise Failure("\n".join(differences))


@contextlib.contextmanager
def labelled(label: str) -> Iterator[None]:
    """Says which build or run a failure came from."""
    try:
        yield
    except Failure as failure:
        raise type(failure)(f"{label}: {failure}") from None
