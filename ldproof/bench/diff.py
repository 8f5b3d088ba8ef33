"""Times `ldproof diff` on 1,000 and 10,000 torch-sized reports: one odd, all different, and all failed.

usage: PYTHON diff.py LDPROOF, with a Python that has torch. Needs about 1.3 GB in the temporary folder.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from cost import measure

ODD_RANK = 517


def time_diff(ldproof: str, folder: Path, name: str, report_of: Callable[[int], str], verdict: str) -> None:
    for stale in folder.iterdir():
        stale.unlink()
    written = 0
    for count in (1_000, 10_000):
        for rank in range(written, count):
            text = report_of(rank).replace('"rank": 0', f'"rank": {rank}', 1)
            text = text.replace(f'"host": "{os.uname().nodename}"', f'"host": "node-{rank // 8}"', 1)
            (folder / f"{rank}.json").write_text(text)
        written = count
        os.sync()
        cost = measure(ldproof, "diff", str(folder))
        assert verdict in cost.output, cost.output
        print(f"diff, {count:,} reports of {len(text) // 1000} kB, {name}: {cost}")


def save(ldproof: str, saved: Path, script: str) -> str:
    command = [ldproof, "run", "-o", str(saved), "--", sys.executable, "-c", script]
    subprocess.run(command, env={**os.environ, "RANK": "0"}, check=False, capture_output=True)
    return saved.read_text()


def main(ldproof: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        saved, folder = Path(scratch, "torch.json"), Path(scratch, "ranks")
        folder.mkdir()
        healthy = save(ldproof, saved, "import torch")
        failed = save(ldproof, saved, "import ctypes, torch; ctypes.CDLL('/ops/RANK/libops.so')")
        objects = json.loads(healthy)["processes"][0]["objects"]
        libc = next(o["build_id"] for o in objects if o["soname"] == "libc.so.6")

        def one_odd(rank: int) -> str:
            return healthy.replace(libc, "0dd0") if rank == ODD_RANK else healthy

        time_diff(ldproof, folder, "one odd", one_odd, f"rank {ODD_RANK} on node-64")
        time_diff(ldproof, folder, "all differ", lambda rank: healthy.replace(libc, f"{rank:08x}"), "999 of")
        time_diff(ldproof, folder, "all fail", lambda rank: failed.replace("RANK", str(rank)), "ranks failed")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
