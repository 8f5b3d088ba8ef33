"""The time and memory that one command takes."""

from __future__ import annotations

import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.wall:.3f} s, {self.megabytes:.0f} MB"


def measure(*argv: str, repeats: int = 3) -> Cost:
    """The run with the least wall time."""
    costs = []
    # A child's peak starts at its parent's size, so a small program stands in between.
    with tempfile.NamedTemporaryFile() as peak:
        command = ["/usr/bin/time", "-q", "-f", "%M", "-o", peak.name, *argv]
        for _ in range(repeats):
            start = time.perf_counter()
            done = subprocess.run(
                command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
            )
            wall = time.perf_counter() - start
            costs.append(Cost(wall, int(Path(peak.name).read_text()) / 1024, done.stdout))
    return min(costs)


class Times(NamedTuple):
    wall: float
    cpu: float  # of the command and of every process that it waited for


def time_once(argv: Sequence[object]) -> Times:
    quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
    start = time.perf_counter()
    pid = os.posix_spawnp(str(argv[0]), [str(word) for word in argv], os.environ, file_actions=quiet)
    _, status, usage = os.wait4(pid, 0)
    if status:
        raise RuntimeError(f"{argv} ended with status {os.waitstatus_to_exitcode(status)}")
    return Times(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)


def median_with_interval(samples: Sequence[float]) -> tuple[float, float, float]:
    """The median and its 95% confidence interval, from the order of the samples: outliers do not move it."""
    ordered, count = sorted(samples), len(samples)
    outside = 0
    while sum(math.comb(count, k) for k in range(outside + 2)) <= 0.025 * 2**count:
        outside += 1
    return statistics.median(ordered), ordered[outside], ordered[-1 - outside]
