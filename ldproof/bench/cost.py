"""The time and memory that one command takes."""

from __future__ import annotations

import subprocess
import tempfile
import time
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
