"""How much `ldproof link` adds to the links of real CMake projects, and whether it raises a false alarm.

usage: link.py LDPROOF [BUILD_FOLDER...]

Each folder is a finished Ninja build. Without any, they are ldproof's own and one of Debian's googletest
sources, which is made with ldproof as its linker launcher. Links are repeated into a temporary folder.
"""

from __future__ import annotations

import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
GOOGLETEST = Path("/usr/src/googletest")
ROUNDS = 7
MOST_ADDED = 0.20


def build_googletest(ldproof: str) -> Path:
    if not GOOGLETEST.exists():
        sys.exit(f"{GOOGLETEST} is absent: apt-get install googletest")
    folder = BUILD / "bench-googletest"
    settings = [
        "-DCMAKE_BUILD_TYPE=Debug",
        "-Dgtest_build_samples=ON",
        f"-DCMAKE_CXX_LINKER_LAUNCHER={ldproof};link;--strict;--",
    ]
    subprocess.run(
        ["cmake", "-GNinja", "-S", str(GOOGLETEST), "-B", str(folder), *settings],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    done = subprocess.run(
        ["ninja", "-C", str(folder), "-j", str(len(os.sched_getaffinity(0)))],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        sys.exit(done.stdout)
    return folder


def link_commands(folder: Path, output: Path) -> list[list[str]]:
    """The links of programs and shared libraries, without any launcher, each writing to `output`."""
    steps = json.loads(
        subprocess.run(["ninja", "-C", str(folder), "-t", "compdb"], capture_output=True, check=True).stdout
    )
    commands = []
    for step in steps:
        # CMake wraps a link, and nothing else, in ": && ... && :".
        parts = step["command"].split(" && ")
        words = shlex.split(parts[1]) if parts[0] == ":" else []
        if "-o" not in words or not (folder / step["output"]).exists():
            continue
        words = words[words.index("--") + 1 :] if "--" in words else words
        words[words.index("-o") + 1] = str(output)
        commands.append(words)
    return commands


def seconds(command: list[str], folder: Path) -> tuple[float, float]:
    """CPU time and wall time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def measure(ldproof: str, folder: Path, output: Path) -> bool:
    launchers = [[], [ldproof, "link", "--no-dwarf", "--"], [ldproof, "link", "--"]]
    cpu, wall, alarms = [0.0] * 3, [0.0] * 3, 0
    commands = link_commands(folder, output)
    if not commands:
        sys.exit(f"{folder} holds no finished link")
    for command in commands:
        checked = subprocess.run(
            [ldproof, "link", "--strict", "--", *command],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        alarms += checked.returncode != 0
        print(checked.stderr, end="")
        # Interleaved, so that a busy machine slows all three alike.
        rounds = [[seconds(launcher + command, folder) for launcher in launchers] for _ in range(ROUNDS)]
        for index, times in enumerate(zip(*rounds, strict=True)):
            cpu[index] += statistics.median(pair[0] for pair in times)
            wall[index] += statistics.median(pair[1] for pair in times)
    print(f"{folder.name}: {len(commands)} links, {alarms} alarms")
    for clock, (plain, checked_time, with_dwarf) in (("CPU", cpu), ("wall", wall)):
        added, dwarf = checked_time / plain - 1, (with_dwarf - checked_time) / plain
        print(f"  {clock:4}  {plain * 1000:6.0f} ms alone   ldproof {added:+.1%}   DWARF {dwarf:+.1%}")
    return alarms == 0 and cpu[1] / cpu[0] - 1 < MOST_ADDED


def main(arguments: list[str]) -> int:
    if not arguments:
        print(__doc__)
        return 2
    ldproof = os.path.abspath(arguments[0])
    folders = [Path(name).resolve() for name in arguments[1:]] or [
        BUILD / "ldproof",
        build_googletest(ldproof),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        results = [measure(ldproof, folder, Path(scratch) / "output") for folder in folders]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
