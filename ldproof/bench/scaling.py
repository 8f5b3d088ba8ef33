"""Shows how time and memory grow with ten times the libraries, symbols and dlopen calls.

usage: scaling.py LDPROOF
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cost import measure

OPENER = """#include <dlfcn.h>
    #include <stdio.h>
    #include <stdlib.h>
    int main(int count, char** words) {
      int calls = atoi(words[1]), files = atoi(words[2]);
      for (int i = 0; i < calls; ++i) {
        char name[32];
        sprintf(name, "libpart%d.so", i % files);
        void* library = dlopen(name, RTLD_NOW);
        if (!library) return 1;
        if (files < calls) dlclose(library);
      }
    }"""


def library(path: Path, defines: list[str], uses: list[str], *flags: str) -> str:
    lines = [".data", *(f".globl {name}\n.type {name}, @object\n{name}: .quad 0" for name in defines)]
    lines += [*(f".quad {name}" for name in uses), '.section .note.GNU-stack, ""\n']
    command = ["gcc", "-shared", "-nostdlib", "-xassembler", "-", "-xnone", f"-Wl,-soname,{path.name}"]
    # GNU ld stops adding hash buckets at 32,771, after which every lookup in the file itself grows.
    command += ["-fuse-ld=lld", "-Wl,-rpath,$ORIGIN,--no-as-needed", "-o", str(path), *flags]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
    return str(path)


def make_parts(folder: Path, count: int) -> list[str]:
    def part(number: int) -> str:
        names = [f"part{number}_value{i}" for i in range(100)]
        return library(folder / f"libpart{number}.so", names, names)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(part, range(count)))


def main(ldproof: str, folder: Path) -> None:
    parts, opener = make_parts(folder, 2000), str(folder / "opener")
    subprocess.run(
        ["gcc", "-xc", "-", "-Wl,-rpath,$ORIGIN", "-o", opener], input=OPENER, text=True, check=True
    )

    def libraries(count: int) -> list[str]:
        uses = [f"part{number}_value{i}" for number in range(count) for i in range(10)]
        return ["check", library(folder / "libtop.so", [], uses, *parts[:count])]

    def symbols(count: int) -> list[str]:
        names = [f"a_name_about_as_long_as_a_mangled_one_{i}" for i in range(count)]
        provider = library(folder / "libprovider.so", names, names)
        return ["check", library(folder / "libuser.so", [], names, provider)]

    inputs: list[tuple[str, int, Callable[[int], list[str]]]] = [
        ("libraries", 200, libraries),
        ("symbols", 50_000, symbols),
        ("dlopen calls, each of another file", 200, lambda n: ["run", "--", opener, str(n), str(n)]),
        ("dlopen and dlclose cycles", 2_000, lambda n: ["run", "--", opener, str(n), "3"]),
    ]
    print("| Input | Sizes | Time | Growth | Peak memory | Growth |", "|---" * 6 + "|", sep="\n")
    for name, size, arguments in inputs:
        small, large = (measure(ldproof, *arguments(count), repeats=5) for count in (size, 10 * size))
        assert "no errors or warnings" in large.output, large.output
        print(
            f"| {name} | {size:,}, {10 * size:,} | {1000 * small.wall:.0f}, {1000 * large.wall:.0f} ms "
            f"| {large.wall / small.wall:.1f} | {small.megabytes:.0f}, {large.megabytes:.0f} MB "
            f"| {large.megabytes / small.megabytes:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
