"""Several random programs as one C file, since a build costs more than a small program does.

Each program is a function `program_SEED`. It runs in a process and a folder of its own, so it is
judged as if it stood alone.
"""

import random
import signal
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import fuzz_affine
import fuzz_csmith
import fuzz_programs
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

# A quarter of the programs read a pipe. Arguments pick programs.
MAIN = """\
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
  if (getenv("FUZZ_BRIEF")) setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0}, {0, 100000}}, NULL);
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
"""
CALL = "  if (is_child({seed}, argc, argv)) return program_{seed}(), 0;"


@dataclass(frozen=True)
class Kind:
    """`prelude` and `program` take the number of the file, and `program` then the seed."""

    prelude: Callable[[int], str]
    program: Callable[[int, int], str]
    per_file: int
    flags: tuple[str, ...] = ()
    may_not_end: bool = False
    require_tools: Callable[[], None] = lambda: None


KINDS = {
    "general": Kind(fuzz_programs.prelude, fuzz_programs.program, 25),
    "affine": Kind(fuzz_affine.prelude, fuzz_affine.program, 10),
    "csmith": Kind(
        fuzz_csmith.prelude,
        fuzz_csmith.program,
        10,
        fuzz_csmith.FLAGS,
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

    def write(self, folder: Path) -> tuple[Job, dict[int, range]]:
        """Returns the lines of each program too."""
        kind, rng = KINDS[self.kind], random.Random(self.number)
        text, lines = kind.prelude(self.number), {}
        for seed in self.seeds:
            first = text.count("\n") + 1
            text += kind.program(self.number, seed)
            lines[seed] = range(first, text.count("\n") + 1)
        calls = "\n".join(CALL.format(seed=seed) for seed in self.seeds)
        limit_s = 240 if self.target else 30
        text += MAIN % {"calls": calls, "input_bytes": INPUT_BYTES, "limit_s": limit_s}

        name = f"{self.kind}{self.seeds[0]}" + (f"-{self.seeds[-1]}" if self.seeds[1:] else "")
        source, stdin = folder / f"{name}.c", folder / f"{name}.in"
        source.write_text(text)
        stdin.write_bytes(rng.randbytes(rng.randrange(INPUT_BYTES)))
        optional = [flag for flag, odds in ODDS_OF_FLAGS.items() if rng.random() < odds]
        flags = (rng.choice(LEVELS), *optional, *kind.flags, *self.flags)
        return Job(source, flags, stdin=stdin, target=self.target), lines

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
    found = {}
    for line in whole.stdout.decode().splitlines():
        seed, status = line.split()
        files = {
            Path(path).name: content
            for path, content in whole.files.items()
            if Path(path).parent.name == seed
        }
        stdout, stderr = files.pop("stdout", b""), files.pop("stderr", b"")
        found[int(seed)] = Behaviour(int(status), stdout, stderr, files)
    return found
