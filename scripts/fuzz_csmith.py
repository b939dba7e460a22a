"""Csmith's programs, which know nothing of this pass, renamed so that several fit in one file."""

import re
import shutil
import subprocess
from pathlib import Path

from harness import scratch_folder

HEADERS = Path("/usr/include/csmith")
# Its loops have few iterations, so unrolling would leave none. Some never end, which clang would
# otherwise take for undefined behaviour.
FLAGS = ("-w", "-fno-unroll-loops", "-fno-finite-loops", f"-I{HEADERS}")
# Small programs, since large ones spend their time in LLVM and have no more kinds of loop.
OPTIONS = ("--concise", "--no-argc", "--max-funcs", "4", "--max-expr-complexity", "4")
# LLVM would work out most of a program from the values of its static variables.
STATIC_VARIABLE = re.compile(r"^static (?=[^(\n=]*\bg_\d)", re.MULTILINE)
# Half go without what makes most loops sequential.
TAME = ("--no-volatiles", "--no-volatile-pointers", "--no-jumps")
FILE_SCOPE_NAME = re.compile(r"\b(g_\d+|func_\d+|[SU]\d+|__undefined)\b")


def require_tools() -> None:
    if not shutil.which("csmith") or not HEADERS.exists():
        raise SystemExit("install csmith and libcsmith-dev first")


def prelude(_file: int) -> str:
    return '#include <stdlib.h>\n#include "csmith.h"\n'


def program(_file: int, seed: int) -> str:
    command = ["csmith", "--seed", str(seed), *OPTIONS, *(TAME if seed % 2 else ())]
    with scratch_folder() as folder:  # it leaves a file behind
        text = subprocess.check_output(command, cwd=folder, text=True)
    text = STATIC_VARIABLE.sub("", text)
    text = FILE_SCOPE_NAME.sub(rf"\1_{seed}", text.replace('#include "csmith.h"', ""))
    # The loops of its `main` only add up the checksum, and are alike in every program.
    head = f"static __attribute__((noinline, optnone)) int checksum_{seed}(void)"
    work = f"func_1_{seed}();"
    text = re.sub(r"^int main ?\(void\)", head, text.replace(work, ""), flags=re.MULTILINE)
    return f"{text}static void program_{seed}(void) {{ {work} checksum_{seed}(); }}\n"
