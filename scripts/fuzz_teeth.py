#!/usr/bin/env python3
"""Check that the fuzzer notices a plugin that drops one kind of dependence.

The plan checker takes dependences as given, so only a comparison can. The faulty plugin is built
from a patched copy of the sources in a temporary folder.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import ROOT, require_plugin, scratch_folder

SOURCE = "pass/network/src/dependence.rs"
SOUND = "self.list.push(Dependence { from, to, carried, cause });"
FAULTY = f"""
let dropped = std::env::var("DROPPED_CAUSE").expect("the script sets it");
if !(carried && format!("{{cause:?}}").starts_with(&dropped)) {{ {SOUND} }}
"""
# Variants of `Cause`, whose dependences between iterations are dropped in turn.
CAUSES = ("Memory", "Alias", "Variable", "Order", "Exit", "Commit")


def build_faulty_plugin(folder: Path) -> Path:
    # With the build's products, so that isl is not compiled again.
    unused = shutil.ignore_patterns(".git", "lit", "venv", "debug")
    tree = shutil.copytree(ROOT, folder / "kpn", symlinks=True, ignore=unused)
    text = (tree / SOURCE).read_text()
    if text.count(SOUND) != 1:
        sys.exit(f"{SOURCE} no longer has the line that this script patches")
    (tree / SOURCE).write_text(text.replace(SOUND, FAULTY))
    command = [
        "cargo",
        "build",
        "--release",
        "--workspace",
        "--exclude=kpn-plugin-22",
        "--target-dir=target",
    ]
    subprocess.run(command, cwd=tree, check=True)
    return tree / "target/release/libkpn.so"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="0..499", metavar="A..B", help="to try for each kind")
    options = parser.parse_args()
    require_plugin()

    missed = []
    with scratch_folder() as folder:
        plugin = build_faulty_plugin(folder)
        for cause in CAUSES:
            env = {"KPN_PLUGIN": str(plugin), "DROPPED_CAUSE": cause, "TMPDIR": str(folder)}
            command = [
                sys.executable,
                f"{ROOT}/scripts/fuzz.py",
                "--seeds",
                options.seeds,
                "--stop",
            ]
            done = subprocess.run(
                command, env=os.environ | env, stdout=subprocess.PIPE, text=True, check=False
            )
            found = re.search(r"^seed \d+: .{,100}", done.stdout, re.MULTILINE)
            print(f"{cause}: {found[0] if found else 'not noticed'}", flush=True)
            missed += [] if found else [cause]
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
