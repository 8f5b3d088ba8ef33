"""Times `ldproof diff` on 1,000 and 10,000 torch-sized reports, and `ldproof pid` against collect_env.

usage: PYTHON diff.py LDPROOF, with a Python that has torch. Needs about 1.2 GB in the temporary folder.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ODD_RANK = 517


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.wall:.3f} s ({self.cpu:.3f} s CPU), {self.megabytes:.0f} MB"


def measure(*argv: str, repeats: int = 3) -> Cost:
    """The run with the least wall time."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(argv, stdout=output, stderr=subprocess.STDOUT)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            output.seek(0)
            costs.append(Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read()))
    return min(costs)


def time_pid(ldproof: str, saved: Path) -> None:
    script = "import sys, torch; print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as job:
        assert job.stdout and job.stdout.readline(), "torch could not be imported"
        ours = measure(ldproof, "pid", "-o", str(saved), str(job.pid), repeats=7)
    theirs = measure(sys.executable, "-m", "torch.utils.collect_env")
    print(f"pid: {ours}\ncollect_env: {theirs}")
    print(f"ratio: {ours.wall / theirs.wall:.3f} ({ours.cpu / theirs.cpu:.3f} by CPU)")


def time_diff(ldproof: str, saved: Path, folder: Path) -> None:
    text = saved.read_text()
    report = json.loads(text)
    build_id = next(o["build_id"] for o in report["processes"][0]["objects"] if o["soname"] == "libc.so.6")
    written = 0
    for count in (1_000, 10_000):
        for rank in range(written, count):
            own = text.replace('"rank": null', f'"rank": {rank}', 1)
            own = own.replace(f'"host": "{report["host"]}"', f'"host": "node-{rank // 8}"', 1)
            (folder / f"{rank}.json").write_text(own.replace(build_id, "0dd0") if rank == ODD_RANK else own)
        written = count
        cost = measure(ldproof, "diff", str(folder))
        assert cost.output.startswith(f"rank {ODD_RANK} on node-64"), cost.output
        print(f"diff, {count:,} reports of {len(text) // 1000} kB: {cost}")


def main(ldproof: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        saved, folder = Path(scratch, "torch.json"), Path(scratch, "ranks")
        folder.mkdir()
        time_pid(ldproof, saved)
        time_diff(ldproof, saved, folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
