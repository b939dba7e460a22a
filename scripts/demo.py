#!/usr/bin/env python3
"""Build the example audio filter with and without the plugin, and compare the two."""

import argparse
import hashlib
import os
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

from catalogue import FILTER
from harness import (
    CLANG,
    CORES,
    PLUGIN,
    REMARK_FLAGS,
    Failure,
    Job,
    build,
    build_with_plugin,
    require_plugin,
    require_same,
    run,
    scratch_folder,
)
from timing import LIMIT, Contender, median_speed_ups

ROUNDS = 3


def demonstrate(job: Job, folder: Path) -> None:
    source, plugin = os.path.relpath(job.source), os.path.relpath(PLUGIN)
    print(f"\n1. Build {source}, an ordinary fread/process/fwrite loop, twice:\n")
    print(f"   plain:  {CLANG} -O2 {source} -lm")
    print(f"   kpn:    {CLANG} -O2 -fpass-plugin={plugin} -Rpass=kpn {source} -lm")
    plain = build(job, folder / "plain")
    kpn = build_with_plugin(job, folder / "kpn", REMARK_FLAGS)
    networks = [remark for remark in kpn.remarks if remark.transformed]
    if not networks:
        raise Failure(f"no loop was parallelised\n{kpn.diagnostics}")

    print("\n2. The network that kpn found:\n")
    for remark in networks:
        print(textwrap.indent(f"{remark.file}:{remark.line}: {remark.text}", "   "))

    megabytes = job.stdin.stat().st_size / 1e6
    print(f"\n3. Run both on {os.path.relpath(job.stdin)} ({megabytes:.0f} MB of 16-bit PCM):\n")
    outcomes = {"plain": run(plain, job), "kpn": run(kpn, job)}
    for name, outcome in outcomes.items():
        digest = hashlib.sha256(outcome.behaviour.stdout).hexdigest()
        print(f"   {name + ':':7} {outcome.seconds:.2f} s, output SHA-256 {digest[:32]}")
    require_same(outcomes["plain"].behaviour, outcomes["kpn"].behaviour)
    print("   The outputs match.", flush=True)

    ratios = median_speed_ups({"kpn": Contender(kpn, plain)}, job, ROUNDS, limit_of=plain)
    print(f"\n4. Speed-up on {CORES} cores: {ratios['kpn']:.2f}x (median of {ROUNDS} more runs).")
    print(f"   One independent copy per core gives {ratios[LIMIT]:.2f}x on this machine.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", nargs="?", type=Path, help="16-bit mono PCM (default: generated)")
    options = parser.parse_args()
    if options.input and not options.input.is_file():
        parser.error(f"{options.input} is not a file")
    require_plugin()

    job = FILTER.job(100)
    try:
        with scratch_folder() as folder:
            demonstrate(replace(job, stdin=options.input or job.stdin), folder)
    except Failure as failure:
        sys.exit(f"demo failed: {failure}")


if __name__ == "__main__":
    main()
