"""Shows how time and memory grow with ten times the input.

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


def make_environment(prefix: Path, template: Path, packages: int, modules: int) -> str:
    """Each package imports its modules and requires the three packages before it."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    [site] = prefix.glob("lib/*/site-packages")
    for number in range(packages):
        package, records = site / f"pack{number}", site / f"pack{number}-1.0.dist-info"
        package.mkdir()
        records.mkdir()
        names = [f"m{module:06}" for module in range(modules)]
        for name in names:
            (package / f"{name}.abi3.so").write_bytes(
                template.read_bytes().replace(b"mNUMBER", name.encode())
            )
        (package / "__init__.py").write_text("".join(f"from . import {name}\n" for name in names))
        (records / "RECORD").write_text("".join(f"{package.name}/{name}.abi3.so,,\n" for name in names))
        requires = "".join(f"Requires-Dist: pack{other}\n" for other in range(max(0, number - 3), number))
        (records / "METADATA").write_text(f"Name: {package.name}\nVersion: 1.0\n{requires}")
    return str(prefix)


def module_template(folder: Path) -> Path:
    """It lacks a library, so each copy is diagnosed. A SysV table of one bucket survives a renaming."""
    gone, template = folder / "libgone.so", folder / "template.so"
    library(template, ["PyInit_mNUMBER"], [], "-fuse-ld=bfd", "-Wl,--hash-style=sysv", library(gone, [], []))
    gone.unlink()
    return template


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

    def packages(count: int) -> list[str]:
        return ["check", make_environment(folder / f"packages{count}", module_template(folder), count, 1)]

    def modules(count: int) -> list[str]:
        return ["check", make_environment(folder / f"modules{count}", module_template(folder), 1, count)]

    def plugins(count: int) -> list[str]:
        template = Path(library(folder / "plugin.so", [], ["host_NUMBER"])).read_bytes()
        (place := folder / f"plugins{count}").mkdir()
        for number in range(count):
            (place / f"libplugin{number}.so").write_bytes(template.replace(b"NUMBER", b"%06d" % number))
        return ["check", str(place)]

    def patterns(count: int) -> list[str]:
        names = [f"group{number}_value" for number in range(count)]
        (listed := folder / "exports.txt").write_text(
            "".join(f"group{number}_*\n" for number in range(count))
        )
        return ["check", "--exports-list", str(listed), library(folder / "libexports.so", names, [])]

    healthy, broken = "no errors or warnings", "error[library-missing]"
    inputs: list[tuple[str, int, Callable[[int], list[str]], str]] = [
        ("libraries", 200, libraries, healthy),
        ("symbols", 50_000, symbols, healthy),
        ("packages that lack a library", 100, packages, broken),
        ("modules of one package that lack it", 200, modules, broken),
        ("plugins without their host", 400, plugins, "predicted from"),
        ("export patterns", 2_000, patterns, healthy),
        ("dlopen calls, each of another file", 200, lambda n: ["run", "--", opener, str(n), str(n)], healthy),
        ("dlopen and dlclose cycles", 2_000, lambda n: ["run", "--", opener, str(n), "3"], healthy),
    ]
    print("| Input | Sizes | Time | Growth | Peak memory | Growth |", "|---" * 6 + "|", sep="\n")
    for name, size, arguments, verdict in inputs:
        small, large = (measure(ldproof, *arguments(count), repeats=5) for count in (size, 10 * size))
        assert verdict in large.output, large.output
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
