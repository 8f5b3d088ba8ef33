"""Regenerates torch_symbols.txt: which torch releases export each symbol that an extension may need.

usage: torch_symbols.py CACHE_FOLDER

pip downloads each release from its configured index, about 23 GB in all. Only the lists of symbols stay in
CACHE_FOLDER, so a later run fetches the new releases alone. It needs nm and c++filt.
"""

from __future__ import annotations

import gzip
import itertools
import re
import subprocess
import sys
import tempfile
import textwrap
import zipfile
import zlib
from collections import defaultdict
from pathlib import Path

TABLE = Path(__file__).with_suffix(".txt")
OLDEST = (1, 13)
LIBRARY = re.compile(r"torch/lib/lib(c10|c10_cuda|torch_(cpu|python|cuda|cuda_cpp|cuda_cu))\.so")
PLATFORMS = ["manylinux1_x86_64", "manylinux2014_x86_64", "manylinux_2_28_x86_64"]
PYTHONS = ["3.11", "3.10", "3.13"]

# Mangled names: functions and data of torch's namespaces, their vtables and typeinfo, and its C interfaces.
NAMESPACES = r"_Z(T[VIS]|TH|TW)?N[KOR]*(2at|3c10|4c10d|5torch|6caffe2)"
PUBLIC = re.compile(
    rf"{NAMESPACES}|(_Z\d+)?THC?P|aoti_torch_|torch_|_ZN8pybind116detail11type_casterIN(2at|3c10)"
)
# Extensions do not call these, and they would be six symbols in seven.
INTERNAL = re.compile(
    r"^(\w+ for )?(at::(native|meta|cpu|redispatch|composite\w+|functionalization)"
    r"|torch::(autograd::(generated|VariableType)|lazy|jit::tensorexpr))::|::redispatch\("
)
# As without_string_abi() in elf/near_miss.cpp spells them.
SPELLINGS = [
    ("[abi:cxx11]", ""),
    ("std::__cxx11::", "std::"),
    ("::__cxx11::", "::"),
    (" >", ">"),
    ("std::basic_string<char, std::char_traits<char>, std::allocator<char>>", "std::string"),
    ("std::basic_ostream<char, std::char_traits<char>>", "std::ostream"),
    ("std::basic_istream<char, std::char_traits<char>>", "std::istream"),
]


def output_of(*argv: str, text: str | None = None) -> str:
    return subprocess.run(argv, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def numbers(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.split(".")))


def pip(*arguments: str, python: str) -> list[str]:
    platforms = [f"--platform={name}" for name in PLATFORMS]
    return [
        sys.executable,
        "-m",
        "pip",
        *arguments,
        "--only-binary=:all:",
        f"--python-version={python}",
        *platforms,
    ]


def list_releases() -> dict[str, str]:
    """Each release, with a Python that it has a wheel for."""
    found: dict[str, str] = {}
    for python in PYTHONS:
        listing = output_of(*pip("index", "versions", "torch", python=python))
        for release in re.findall(r"\b\d+\.\d+\.\d+(?![\w+.])", listing.split("Available versions:")[1]):
            if numbers(release) >= OLDEST:
                found.setdefault(release, python)
    return {release: found[release] for release in sorted(found, key=numbers)}


def download_exports(release: str, python: str) -> str:
    """Lines of a name and nm's letter for it."""
    lines: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--quiet", "--no-deps", "--no-cache-dir", "--dest", folder]
        output_of(*pip("download", *flags, f"torch=={release}", python=python))
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            for name in filter(LIBRARY.fullmatch, wheel.namelist()):
                listing = output_of("nm", "-DP", "--defined-only", wheel.extract(name, folder))
                lines += [" ".join(line.split()[:2]) for line in listing.splitlines()]
    return "\n".join(lines)


def exports_of(release: str, python: str, cache: Path) -> list[tuple[str, str]]:
    saved = cache / f"{release}.gz"
    if not saved.exists():
        print("downloading torch", release, file=sys.stderr)
        saved.write_bytes(gzip.compress(download_exports(release, python).encode(), 1))
    rows = map(str.split, gzip.decompress(saved.read_bytes()).decode().splitlines())
    return [(name.split("@")[0], letter) for name, letter in rows]


def neutral_names(mangled: list[str]) -> list[str]:
    text = output_of("c++filt", "--no-verbose", "--no-recurse-limit", text="\n".join(mangled))
    for old, new in SPELLINGS:
        text = text.replace(old, new)
    return text.splitlines()


def as_ranges(having: frozenset[str], releases: list[str]) -> str:
    runs = (list(run) for has, run in itertools.groupby(releases, having.__contains__) if has)
    return " ".join(f"{run[0]}-{run[-1]}" for run in runs)


def main(cache: Path) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    pythons = list_releases()
    exporters: dict[str, set[str]] = defaultdict(set)
    wanted: set[str] = set()
    for release, python in pythons.items():
        public = [row for row in exports_of(release, python, cache) if PUBLIC.match(row[0])]
        for (mangled, letter), name in zip(public, neutral_names([row[0] for row in public])):
            exporters[name].add(release)
            # An extension has its own copy of what is inline, and so weak, in every release.
            if (letter in "TDBR" or mangled.startswith(("_ZTV", "_ZTI"))) and not INTERNAL.search(name):
                wanted.add(name)

    by_hash: dict[int, set[str]] = defaultdict(set)
    for name in wanted:
        by_hash[zlib.crc32(name.encode())] |= exporters[name]
    groups: dict[str, list[str]] = defaultdict(list)
    for digest, having in sorted(by_hash.items()):
        groups[as_ranges(frozenset(having), list(pythons))].append(f"{digest:08x}")

    lines = [
        "# Written by torch_symbols.py from PyPI's x86-64 wheels of PyTorch. "
        "After each `in` line come the CRC-32s",
        "# of the demangled names that exactly those releases export.",
        "releases " + " ".join(pythons),
    ]
    for ranges, digests in sorted(groups.items()):
        lines += ["in " + ranges, *textwrap.wrap(" ".join(digests), 110)]
    TABLE.write_text("\n".join([*lines, ""]))
    print(f"{len(by_hash)} symbols in {len(groups)} sets of {len(pythons)} releases")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
