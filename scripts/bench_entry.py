#!/usr/bin/env python3
"""Measure what it costs to enter a transformed loop that stays sequential, in nanoseconds."""

from statistics import median

from catalogue import SUITE
from harness import (
    REMARK_FLAGS,
    Job,
    build,
    build_with_plugin,
    require_plugin,
    require_same,
    run,
    scratch_folder,
)

SOURCE = SUITE / "short_entries.c"
KINDS = ("independent", "pipeline", "nest")
ENTRIES = 1_000_000
ROUNDS = 15


def main() -> None:
    require_plugin()
    with scratch_folder() as folder:
        plain = build(Job(SOURCE), folder / "plain")
        kpn = build_with_plugin(Job(SOURCE), folder / "kpn", REMARK_FLAGS)
        if len({remark.line for remark in kpn.remarks if remark.transformed}) < len(KINDS):
            raise SystemExit(f"not every loop was transformed:\n{kpn.diagnostics}")
        print(f"{'loop':12}{'iterations':>11}{'plain ns':>11}{'added ns':>11}")
        for kind in KINDS:
            for iterations in (1, 3):
                job = Job(SOURCE, args=(kind, str(ENTRIES), str(iterations)))
                pairs = [(run(plain, job), run(kpn, job)) for _ in range(ROUNDS)]
                for before, after in pairs:
                    require_same(before.behaviour, after.behaviour)
                base = median(before.seconds for before, _ in pairs)
                added = median(after.seconds - before.seconds for before, after in pairs)
                figures = "".join(f"{seconds * 1e9 / ENTRIES:11.1f}" for seconds in (base, added))
                print(f"{kind:12}{iterations:11}{figures}", flush=True)


if __name__ == "__main__":
    main()
