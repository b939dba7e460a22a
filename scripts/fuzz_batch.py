"""Several random programs as one source file, since a build costs more than a small program does.

Each program is a function `program_SEED`. It runs in a process and a folder of its own, so it is
judged as if it stood alone.
"""

import random
import signal
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

import fuzz_affine
import fuzz_codec
import fuzz_csmith
import fuzz_everyday
import fuzz_programs
import fuzz_real
import fuzz_windows
from harness import Behaviour, Failure, Job

LEVELS = ("-O1", "-O2", "-O2", "-O3", "-Os")
ODDS_OF_FLAGS = {
    "-g": 0.2,
    "-fPIC": 0.2,
    "-fno-strict-aliasing": 0.2,
    "-fno-unroll-loops": 0.4,
    "-fwrapv": 0.2,
    "-D_FORTIFY_SOURCE=2": 0.2,
}
INPUT_BYTES = 20_000  # a pipe holds them all
MAIN_LOOP = "// MAIN"  # where a program marks loops so, its other networks do not count

# A quarter of the programs read a pipe. Arguments pick programs.
MAIN = """\
#ifndef OTHER_FILE
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
static __attribute__((noinline, optnone)) void enter(const char *folder, int is_piped) {
  static char input[%(input_bytes)d];
  int ends[2];
  if (mkdir(folder, 0777) || chdir(folder) || lseek(0, 0, SEEK_SET)) abort();
  if (!freopen("stdout", "w", stdout) || !freopen("stderr", "w", stderr)) abort();
  setbuf(stderr, NULL);
  if (is_piped) {
    long bytes = read(0, input, sizeof input);
    if (pipe(ends) || write(ends[1], input, bytes) != bytes || dup2(ends[0], 0)) abort();
    close(ends[1]);
  }
  struct itimerval brief = {{0}, {0, 100000}};
  if (getenv("FUZZ_BRIEF")) setitimer(ITIMER_VIRTUAL, &brief, NULL);
  alarm(%(limit_s)d);
}
static __attribute__((noinline, optnone)) int is_child(int seed, int argc, char **argv) {
  char name[16];
  int status, is_chosen = argc == 1;
  sprintf(name, "%%d", seed);
  for (int k = 1; k < argc; k++) is_chosen |= !strcmp(argv[k], name);
  if (!is_chosen) return 0;
  if (!fork()) return enter(name, seed %% 4 == 0), 1;
  if (wait(&status) < 0) abort();
  dprintf(1, "%%d %%d\\n", seed, WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
  return 0;
}
int main(int argc, char **argv) {
%(calls)s
  return 0;
}
#endif
"""
OTHER_FILE = '#define OTHER_FILE\n#include "{name}"\n'
CALL = "  if (is_child({seed}, argc, argv)) return program_{seed}(), 0;"


@dataclass(frozen=True)
class Kind:
    """The functions of an `int` take the number of the file, and `program` then the seed."""

    prelude: Callable[[int], str]
    program: Callable[[int, int], str]
    per_file: int
    flags: Callable[[int], tuple[str, ...]] = lambda _: ()
    has_other_file: Callable[[int], bool] = lambda _: False
    stdin: Callable[[random.Random], bytes] = lambda rng: rng.randbytes(rng.randrange(INPUT_BYTES))
    limit_s: int = 30
    poisons_one_in: int = 1  # files, since a poisoned heap slows the compiler by a third
    may_not_end: bool = False
    require_tools: Callable[[], None] = lambda: None
    suffix: str = ".c"
    constructs: Callable[[int], Collection[str]] = lambda _: ()  # of a seed, for the statistics


def everyday(language: fuzz_everyday.Language) -> Kind:
    return Kind(
        lambda _: language.prelude,
        lambda _, seed: language.program(seed),
        10,
        language.flags,
        poisons_one_in=4,
        suffix=language.suffix,
        constructs=language.constructs,
    )


KINDS = {
    "general": Kind(fuzz_programs.prelude, fuzz_programs.program, 25),
    "affine": Kind(fuzz_affine.prelude, fuzz_affine.program, 10),
    "windows": Kind(fuzz_windows.prelude, fuzz_windows.program, 10, poisons_one_in=4),
    "real": Kind(
        fuzz_real.prelude,
        fuzz_real.program,
        40,
        fuzz_real.flags,
        fuzz_real.has_other_file,
        fuzz_real.text_input,
        limit_s=5,
        poisons_one_in=10,
    ),
    "codec": Kind(
        fuzz_codec.prelude,
        fuzz_codec.program,
        10,
        fuzz_codec.flags,
        stdin=fuzz_codec.stdin,
        limit_s=20,
        poisons_one_in=4,
    ),
    "everyday": everyday(fuzz_everyday.C),
    "everyday-c++": everyday(fuzz_everyday.CXX),
    "csmith": Kind(
        fuzz_csmith.prelude,
        fuzz_csmith.program,
        10,
        lambda _: fuzz_csmith.FLAGS,
        may_not_end=True,
        require_tools=fuzz_csmith.require_tools,
    ),
}


@dataclass(frozen=True)
class Batch:
    """Some or all of the programs of one file."""

    kind: str
    seeds: tuple[int, ...]
    target: str | None = None
    flags: tuple[str, ...] = ()

    @property
    def number(self) -> int:
        return self.seeds[0] // KINDS[self.kind].per_file

    @property
    def plain_env(self) -> dict[str, str]:
        return {"FUZZ_BRIEF": "1"} if KINDS[self.kind].may_not_end else {}

    def halves(self) -> list["Batch"]:
        middle = len(self.seeds) // 2
        parts = (self.seeds[:middle], self.seeds[middle:]) if middle else ()
        return [replace(self, seeds=seeds) for seeds in parts]

    def write(self, folder: Path) -> tuple[Job, dict[int, set[int]]]:
        """Returns the lines on which a network counts for each program too."""
        kind, rng = KINDS[self.kind], random.Random(self.number)
        text, lines = kind.prelude(self.number), {}
        for seed in self.seeds:
            program = kind.program(self.number, seed)
            numbered = dict(enumerate(program.splitlines(), text.count("\n") + 1))
            marked = {number for number, line in numbered.items() if line.endswith(MAIN_LOOP)}
            lines[seed] = marked or set(numbered)
            text += program
        calls = "\n".join(CALL.format(seed=seed) for seed in self.seeds)
        limit_s = kind.limit_s * (8 if self.target else 1)
        text += MAIN % {"calls": calls, "input_bytes": INPUT_BYTES, "limit_s": limit_s}

        name = f"{self.kind}{self.seeds[0]}" + (f"-{self.seeds[-1]}" if self.seeds[1:] else "")
        source, stdin = folder / f"{name}{kind.suffix}", folder / f"{name}.in"
        source.write_text(text)
        stdin.write_bytes(kind.stdin(rng))
        others = (
            (folder / f"{name}-other{kind.suffix}",) if kind.has_other_file(self.number) else ()
        )
        for other in others:
            other.write_text(OTHER_FILE.format(name=source.name))
        optional = [flag for flag, odds in ODDS_OF_FLAGS.items() if rng.random() < odds]
        flags = (rng.choice(LEVELS), *optional, *kind.flags(self.number), *self.flags)
        return Job(source, flags, stdin=stdin, target=self.target, others=others), lines

    def finished(self, plain: Behaviour) -> dict[int, Behaviour]:
        """What the programs that came to their end did in the plain build."""
        found = results(plain)
        for seed in self.seeds:
            if seed not in found:
                raise Failure(f"program {seed} did not start")
            if found[seed].status == -signal.SIGVTALRM:
                del found[seed]
            elif found[seed].status < 0:
                raise Failure(f"program {seed} ended by signal {-found[seed].status}")
        return found


def results(whole: Behaviour) -> dict[int, Behaviour]:
    """What each program of a batch did."""
    found, folders = {}, defaultdict[str, dict[str, bytes]](dict)
    for path, content in whole.files.items():
        folder, _, name = path.partition("/")
        folders[folder][name] = content
    for line in whole.stdout.decode().splitlines():
        seed, status = line.split()
        files = folders[seed]
        stdout, stderr = files.pop("stdout", b""), files.pop("stderr", b"")
        found[int(seed)] = Behaviour(int(status), stdout, stderr, files)
    return found
