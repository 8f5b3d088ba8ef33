"""Times ldproof beside the tools that it replaces, as ratios of wall time in one interleaved run.

usage: peers.py LDPROOF PYTHON...    each PYTHON has torch installed
"""

from __future__ import annotations

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cost import measure

Command = Sequence[object]


@dataclass
class Contest:
    name: str
    ours: Command
    peer_name: str
    peer: list[Command]
    rounds: int
    target: float


def seconds(commands: Sequence[Command]) -> float:
    start = time.perf_counter()
    for command in commands:
        words = [str(word) for word in command]
        subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
    return time.perf_counter() - start


def libraries_under(prefix: Path) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return [
        path for path in prefix.rglob("*.so*") if path.is_file() and not path.is_symlink() and is_elf(path)
    ]


def contests(ldproof: str, python: str, job: int) -> Iterator[Contest]:
    prefix = Path(python).parents[1]
    libraries = libraries_under(prefix)
    core = next(path for path in libraries if path.name == "libtorch_cpu.so")
    if shutil.which("libtree"):
        yield Contest(
            "`tree` on libtorch_cpu.so",
            [ldproof, "tree", core],
            "libtree -vv",
            [["libtree", "-vv", core]],
            101,
            1.0,
        )
    yield Contest("`check` on it", [ldproof, "check", core], "ldd -r", [["ldd", "-r", core]], 41, 0.5)
    each: list[Command] = [["ldd", "-r", path] for path in libraries]
    yield Contest(
        "`check` on the environment",
        [ldproof, "check", prefix],
        f"ldd -r on {len(each)} libraries",
        each,
        3,
        0.1,
    )
    collect = [python, "-m", "torch.utils.collect_env"]
    yield Contest("`pid` after that import", [ldproof, "pid", job], "collect_env", [collect], 3, 0.05)


def report(ldproof: str, python: str) -> None:
    print(
        f"\n{python}\n",
        "| ldproof | Time | Peer | Time | Ratio | Target | Peak memory |",
        "|---" * 7 + "|",
        sep="\n",
    )
    waiting = [python, "-c", "import sys, torch; print(flush=True); sys.stdin.read()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout is not None
        job.stdout.readline()
        for contest in contests(ldproof, python, job.pid):
            # This call also warms the page cache.
            peak = f"{measure(*map(str, contest.ours), repeats=1).megabytes:.0f} MB"
            times = [(seconds([contest.ours]), seconds(contest.peer)) for _ in range(contest.rounds)]
            ours, peer = (1000 * statistics.median(column) for column in zip(*times))
            cells = [
                contest.name,
                f"{ours:.1f} ms",
                contest.peer_name,
                f"{peer:.1f} ms",
                f"{ours / peer:.3f}",
                contest.target,
                peak,
            ]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main(ldproof: str, *pythons: str) -> None:
    for python in pythons:
        report(ldproof, python)


if __name__ == "__main__":
    main(*sys.argv[1:])
