"""Times `check` on large environments beside an `ldd -r` loop, in one interleaved run.

usage: large.py LDPROOF ENVIRONMENT...
"""

from __future__ import annotations

import statistics
import sys
from pathlib import Path

from cost import measure
from peers import libraries_under, seconds

ROUNDS = 3


def main(ldproof: str, *environments: str) -> None:
    print(
        "| Environment | Libraries | `check` | `ldd -r` | Ratio | Peak memory |", "|---" * 6 + "|", sep="\n"
    )
    for environment in environments:
        ours = [ldproof, "check", environment]
        loop = [["ldd", "-r", path] for path in libraries_under(Path(environment))]
        # This call also warms the page cache.
        cost = measure(*ours, repeats=1)
        assert "no errors or warnings" in cost.output, cost.output
        times = [(seconds([ours]), seconds(loop)) for _ in range(ROUNDS)]
        check, peer = (statistics.median(column) for column in zip(*times))
        print(
            f"| {Path(environment).name} | {len(loop)} | {check:.2f} s | {peer:.1f} s | {check / peer:.3f} "
            f"| {cost.megabytes:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
