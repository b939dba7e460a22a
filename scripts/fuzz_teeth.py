#!/usr/bin/env python3
"""Check that the fuzzer finds each fault of fuzz_faults.py.

One plugin has them all, and KPN_FAULT switches one on. It is built from a patched copy of the
sources in target/teeth, which is kept so that the next build is incremental.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from fuzz import seed_range
from fuzz_faults import FAULTS, Fault
from harness import ROOT, require_plugin, scratch_folder

TREE = ROOT / "target/teeth"
FAILURE = re.compile(r"^seed (?P<seed>\d+): (?P<cause>.*)", re.MULTILINE)


def patched_sources(faults: Iterable[Fault], root: Path = ROOT) -> dict[Path, str]:
    arms: dict[tuple[Path, str], str] = defaultdict(str)
    for fault in faults:
        for patch in fault.patches:
            arms[root / patch.file, patch.sound] += f'Ok("{fault.name}") => {{ {patch.faulty} }} '
    texts = {file: file.read_text() for file, _ in arms}
    for (file, sound), faulty in arms.items():
        pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", sound)))
        before, *after = re.split(pattern, texts[file])
        if len(after) != 1:
            raise SystemExit(f"{file} has `{sound}` {len(after)} times, and not once")
        choice = f'match std::env::var("KPN_FAULT").as_deref() {{ {faulty}_ => {sound} }}'
        # Where parentheses are needless, rustc would warn of them.
        texts[file] = f"{before}std::convert::identity({choice}){after[0]}"
    return texts


def build_faulty_plugin() -> Path:
    patched = patched_sources(FAULTS)

    def update(source: str, copy: str) -> None:
        """Leaves the times of unchanged files alone, since Cargo goes by them."""
        text, to = patched.get(Path(source)), Path(copy)
        content = text.encode() if text else Path(source).read_bytes()
        if not to.exists():
            shutil.copy2(source, to)
        if to.read_bytes() != content:
            to.write_bytes(content)

    if not TREE.exists():
        # With the build's products, so that isl is not compiled again.
        shutil.copytree(ROOT / "target/release", TREE / "target/release", symlinks=True)
    unused = shutil.ignore_patterns(".git", "target", "lit")
    shutil.copytree(ROOT, TREE, ignore=unused, copy_function=update, dirs_exist_ok=True)
    packages = ["--workspace", "--exclude=kpn-plugin-22", "--lib"]
    command = ["cargo", "build", "--release", *packages, "--target-dir=target"]
    subprocess.run(command, cwd=TREE, check=True)
    return TREE / "target/release/libkpn.so"


def first_failure(plugin: Path, flags: list[str], seeds: range, fault: str) -> re.Match[str] | None:
    command = [sys.executable, f"{ROOT}/scripts/fuzz.py", "--stop", *flags]
    command.append(f"--seeds={seeds[0]}..{seeds[-1]}")
    with scratch_folder() as folder:
        env = os.environ | {"KPN_PLUGIN": str(plugin), "KPN_FAULT": fault, "TMPDIR": str(folder)}
        done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=False)
    return FAILURE.search(done.stdout)


def witness(cause: str) -> str:
    if cause.startswith("kpn audit:"):
        return "the audit"
    return "the compiler" if "warning: " in cause or "ended with status" in cause else "the output"


def hunt(plugin: Path, fault: Fault, seeds: range, only: str | None) -> str | None:
    """Says how the fault was found. A program that fails without it too does not count."""
    flags = [f"--kind={fault.kind}", *([f"--only={only}"] if only else [])]
    while seeds and (found := first_failure(plugin, flags, seeds, fault.name)):
        seed, cause = int(found["seed"]), found["cause"]
        if not first_failure(plugin, flags, range(seed, seed + 1), ""):
            return f"{fault.kind} seed {seed}, by {witness(cause)}: {cause[:120]}"
        print(f"{fault.kind} seed {seed} fails with no fault planted", flush=True)
        seeds = range(seed + 1, seeds.stop)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the faults whose names contain one")
    parser.add_argument("--seeds", type=seed_range, default="0..999", metavar="A..B")
    parser.add_argument("--only", choices=("audit", "networks"), help="as for fuzz.py")
    options = parser.parse_args()
    chosen = [it for it in FAULTS if any(word in it.name for word in options.words or [""])]
    if not chosen:
        parser.error("no fault has such a name")
    require_plugin()

    plugin, missed = build_faulty_plugin(), 0
    for fault in chosen:
        found = hunt(plugin, fault, options.seeds, options.only)
        print(f"{fault.name}: {found or 'NOT FOUND'}", flush=True)
        missed += not found
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
