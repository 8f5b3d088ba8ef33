"""Times `ldproof diff` on 1,000 and 10,000 torch-sized reports.

usage: PYTHON diff.py LDPROOF, with a Python that has torch. Needs about 1.2 GB in the temporary folder.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from cost import measure

ODD_RANK = 517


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
        saving = [ldproof, "run", "-o", str(saved), "--", sys.executable, "-c", "import torch"]
        subprocess.run(saving, check=True, capture_output=True)
        time_diff(ldproof, saved, folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
