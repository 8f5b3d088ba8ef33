"""What `run -o` adds to `import torch`.

usage: overhead.py LDPROOF PYTHON...    each PYTHON has torch installed

The import varies from run to run by more than is added, so single timings say nothing. This takes pairs, in
alternating order, and gives the median of their ratios with its confidence interval. PAIRS sets how many.
The last two rows set a whole run against the import inside it. A busy machine hardly moves those, but they
leave out what the audit module costs within the job.
"""

from __future__ import annotations

import os
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from cost import Times, median_with_interval, time_once

TARGET = 1.05


def print_row(name: str, pairs: Sequence[tuple[float, float]]) -> None:
    ratio, low, high = median_with_interval([ours / peer for ours, peer in pairs])
    medians = " | ".join(f"{statistics.median(side):.2f} s" for side in zip(*pairs))
    print(f"| {name} | {medians} | {ratio:.3f} | {low:.3f} to {high:.3f} | {TARGET} |", flush=True)


def report(ldproof: str, python: str, scratch: Path, count: int) -> None:
    own_time = scratch / "time"
    bare = ["/usr/bin/time", "-f", "%e %U %S", "-o", own_time, python, "-c", "import torch"]
    observed = [ldproof, "run", "-o", scratch / "report.json", "--", *bare]
    time_once(observed)  # warms the page cache
    alone, under_run, inside = [], [], []
    for i in range(count):
        if i % 2:
            alone.append(time_once(bare))
        under_run.append(time_once(observed))
        wall, user, system = map(float, own_time.read_text().split())
        inside.append(Times(wall, user + system))
        if not i % 2:
            alone.append(time_once(bare))
    print(f"\n{python}, {count} pairs\n")
    print(
        "| Time | Under `run -o` | The import | Ratio | 95% interval | Target |", "|---" * 6 + "|", sep="\n"
    )
    print_row("Wall, in pairs", [(a.wall, b.wall) for a, b in zip(under_run, alone)])
    print_row("CPU, in pairs", [(a.cpu, b.cpu) for a, b in zip(under_run, alone)])
    print_row("Wall, within each run", [(a.wall, b.wall) for a, b in zip(under_run, inside)])
    print_row("CPU, within each run", [(a.cpu, b.cpu) for a, b in zip(under_run, inside)])


def main(ldproof: str, *pythons: str) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a slower import would flatter `run`
    with tempfile.TemporaryDirectory() as scratch:
        for python in pythons:
            report(ldproof, python, Path(scratch), int(os.environ.get("PAIRS", "120")))


if __name__ == "__main__":
    main(*sys.argv[1:])
