"""Configuration for LLVM's lit. docs/internals/testing.md lists the substitutions."""

import shlex
import sys
from pathlib import Path

import lit.formats

here = Path(__file__).resolve().parent
root = here.parent.parent
sys.path.insert(0, str(root / "scripts"))

from harness import CLANG, LLVM, PLUGIN  # noqa: E402


def words(*parts):
    return shlex.join(map(str, parts))


config.name = "kpn"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".cpp", ".ll", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(root / f"target/lit-{LLVM}")
config.available_features.add(f"llvm-{LLVM}")
if all((root / "target/release" / name).exists() for name in ("libkpn.so", "libkpn22.so")):
    config.available_features.add("both-plugins")

# FileCheck, not, count and split-file have their plain names only in LLVM's own folder.
config.environment["PATH"] = f"/usr/lib/llvm-{LLVM}/bin:{config.environment['PATH']}"
config.environment["KPN_LLVM"] = LLVM
config.environment["KPN_PLUGIN"] = str(PLUGIN)

# A name comes before any other that is a prefix of it.
config.substitutions += [
    ("%kpn-cc", words(CLANG, "-O2", f"-fpass-plugin={PLUGIN}")),
    ("%kpn-opt", words(f"opt-{LLVM}", "-load-pass-plugin", PLUGIN)),
    ("%kpn", words(root / "target/release/kpn")),
    ("%cc", words(CLANG, "-O2")),
    ("%plugin", words(PLUGIN)),
    ("%programs", words(root / "test-suite/programs")),
    ("%traps", words(root / "test-suite/traps")),
    ("%same", words(sys.executable, root / "scripts/same.py")),
]
