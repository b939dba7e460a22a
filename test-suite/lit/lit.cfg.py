"""Configuration for LLVM's lit. docs/testing.md lists the substitutions."""

import os
import shlex
import sys
from pathlib import Path

import lit.formats

here = Path(__file__).resolve().parent
root = here.parent.parent
plugin = Path(os.environ.get("KPN_PLUGIN", root / "target/release/libkpn.so")).resolve()


def words(*parts):
    return shlex.join(map(str, parts))


config.name = "kpn"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".ll", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(root / "target/lit")

# FileCheck, not, count and split-file have their plain names only in LLVM's own folder.
config.environment["PATH"] = os.pathsep.join(["/usr/lib/llvm-19/bin", config.environment["PATH"]])
config.environment["KPN_PLUGIN"] = str(plugin)

# A name comes before any other that is a prefix of it.
config.substitutions += [
    ("%kpn-cc", words("clang-19", "-O2", f"-fpass-plugin={plugin}")),
    ("%kpn-opt", words("opt-19", "-load-pass-plugin", plugin)),
    ("%kpn", words(root / "target/release/kpn")),
    ("%cc", words("clang-19", "-O2")),
    ("%plugin", words(plugin)),
    ("%programs", words(root / "test-suite/programs")),
    ("%traps", words(root / "test-suite/traps")),
    ("%same", words(sys.executable, root / "scripts/same.py")),
]
