"""Holds the torch releases that ldproof reads from real wheels against the pin that each wheel declares.

usage: dating.py LDPROOF    pip downloads about 2 GB from its configured index
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

WHEELS = {
    "torchvision": "0.14.1 0.15.2 0.16.2 0.17.2 0.18.1 0.19.1 0.20.1 0.21.0 0.22.1 0.23.0 "
    "0.24.1 0.25.0 0.26.0",
    "torchaudio": "0.13.1 2.0.2 2.1.2 2.2.2 2.3.1 2.4.1 2.5.1 2.6.0 2.7.1 2.8.0 2.9.1",
    "torchtext": "0.14.1 0.15.2 0.16.2 0.17.2",
    "xformers": "0.0.27.post2 0.0.28.post3 0.0.29.post3 0.0.31.post1 0.0.32.post2",
    "vllm": "0.3.3 0.4.2 0.6.3",
}
PLATFORMS = ["manylinux1_x86_64", "manylinux2014_x86_64", "manylinux_2_28_x86_64"]

Minor = tuple[int, ...]


def minor(version: str) -> Minor:
    return tuple(map(int, version.split(".")[:2]))


def pin_and_range(ldproof: str, release: str, folder: Path) -> tuple[Minor, Minor, Minor]:
    """The range is what all the files of the wheel have in common."""
    flags = ["--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.10", f"--dest={folder}"]
    flags += [f"--platform={name}" for name in PLATFORMS]
    subprocess.run([sys.executable, "-m", "pip", "download", *flags, release], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        [metadata] = [
            wheel.read(name).decode() for name in wheel.namelist() if name.endswith("-info/METADATA")
        ]
        files = [wheel.extract(name, folder) for name in wheel.namelist() if name.endswith(".so")]
    [pin] = set(re.findall(r"^Requires-Dist: torch\W*==(\d+\.\d+)", metadata, re.M))
    report = json.loads(
        subprocess.run([ldproof, "identify", "--json", *files], stdout=subprocess.PIPE, check=True).stdout
    )
    dates = [entry["built_for"]["torch"] for process in report["processes"] for entry in process["objects"]]
    first = max(minor(date["min"] or "0.0") for date in dates if date)
    last = min(minor(date["max"] or "99.0") for date in dates if date)
    return minor(pin), first, last


def main(ldproof: str) -> int:
    releases = [f"{name}=={version}" for name, versions in WHEELS.items() for version in versions.split()]
    agreeing = exact = 0
    for release in releases:
        with tempfile.TemporaryDirectory() as folder:
            pin, first, last = pin_and_range(ldproof, release, Path(folder))
        print(f"{release}: pins {pin}, dated {first} to {last}", flush=True)
        agreeing += first <= pin <= last
        exact += first == pin == last
    print(f"{agreeing} of {len(releases)} agree, and {exact} are dated to exactly that minor release")
    return int(agreeing < len(releases))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
