"""What `run -o` adds to `import torch`.

usage: overhead.py LDPROOF PYTHON...    each PYTHON has torch installed

The import varies from run to run by more than is added, so single timings say nothing. This takes pairs, in
alternating order, and gives the median of their ratios with its confidence interval. PAIRS sets how many.
"""

from __future__ import annotations

import os
import statistics
import sys
import tempfile
from pathlib import Path

from cost import Times, median_with_interval, time_once

TARGET = 1.05


def report(ldproof: str, python: str, scratch: Path, count: int) -> None:
    bare = [python, "-c", "import torch"]
    observed = [ldproof, "run", "-o", scratch / "report.json", "--", *bare]
    time_once(observed)  # warms the page cache
    pairs: list[tuple[Times, Times]] = []
    for i in range(count):
        first, second = (time_once(command) for command in ([observed, bare] if i % 2 else [bare, observed]))
        pairs.append((first, second) if i % 2 else (second, first))
    print(f"\n{python}, {count} pairs\n")
    print("| Time | Under `run -o` | Bare | Ratio | 95% interval | Target |", "|---" * 6 + "|", sep="\n")
    for column, name in enumerate(["Wall", "CPU"]):
        ours, alone = ([times[column] for times in side] for side in zip(*pairs))
        ratio, low, high = median_with_interval([a / b for a, b in zip(ours, alone)])
        medians = f"{statistics.median(ours):.2f} s | {statistics.median(alone):.2f} s"
        print(f"| {name} | {medians} | {ratio:.3f} | {low:.3f} to {high:.3f} | {TARGET} |", flush=True)


def main(ldproof: str, *pythons: str) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a slower import would flatter `run`
    with tempfile.TemporaryDirectory() as scratch:
        for python in pythons:
            report(ldproof, python, Path(scratch), int(os.environ.get("PAIRS", "60")))


if __name__ == "__main__":
    main(*sys.argv[1:])
