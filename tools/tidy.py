"""Runs clang-tidy on every entry of a compilation database, and prints only what fails."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def tidy(build: Path, source: str) -> bool:
    command = [
        "clang-tidy",
        "--quiet",
        f"-p={build}",
        f"--config-file={ROOT / '.clang-tidy'}",
        f"--header-filter=^{re.escape(str(ROOT))}/(ldproof|minic10|examples)/",
        "--extra-arg=-Wno-unknown-warning-option",
        "--extra-arg=-Wno-ignored-optimization-argument",
        source,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path, jobs: int) -> int:
    entries = json.loads((build / "compile_commands.json").read_text())
    files = sorted({entry["file"] for entry in entries if not entry["file"].endswith(".S")})
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda source: tidy(build, source), files))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))
