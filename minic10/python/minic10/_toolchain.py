"""The flags that build an extension against this installation, and a small incremental builder."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_LIBRARIES = ("minic10_python", "minic10_cpu", "minic10")
_INHERIT_RUN_PATH = "-Wl,--disable-new-dtags"  # see Note [DT_RPATH under Python]
_CPP_ONLY = r"-std=\w+\+\+|-fvisibility-inlines-hidden"
CUDA_SUFFIXES = (".cu", ".hip")


class BuildError(RuntimeError):
    """The extension could not be built. The message has the compiler's output."""


def include_paths() -> list[str]:
    return [str(PACKAGE / "include" / "minic10" / "compat"), str(PACKAGE / "include")]


def library_paths() -> list[str]:
    return [str(PACKAGE / "lib")]


def compile_flags(name: str, given: Sequence[str]) -> list[str]:
    """`given`, with what minic10 needs."""
    # minic10's headers need C++17, so an older standard in a setup.py is raised to that.
    flags = [re.sub(r"^(-std=(?:c|gnu)\+\+)(?:0x|11|1y|14)$", r"\g<1>17", flag) for flag in given]
    standard = [] if any(flag.startswith("-std=") for flag in flags) else ["-std=c++20"]
    macros = [f"-DTORCH_EXTENSION_NAME={name.rpartition('.')[2]}", "-DTORCH_API_INCLUDE_EXTENSION_H"]
    return [*standard, "-fvisibility-inlines-hidden", *macros, "-DMINIC10_PYBIND11_PREBUILT", *flags]


def link_flags(name: str, static: bool, compiled_with: Sequence[str] = ()) -> list[str]:
    folder = PACKAGE / "lib"
    runtimes = [flag for flag in compiled_with if flag.startswith(("-fopenmp", "-fsanitize", "-pthread"))]
    return [*runtimes, str(folder / "libminic10_pybind11.a"), *_runtime_link_flags(folder, name, static)]


def _runtime_link_flags(folder: Path, name: str, static: bool) -> list[str]:
    if static:
        archives = [f"lib{library}.a" for library in _LIBRARIES]
        return [
            "-Wl,--whole-archive",
            *(str(folder / archive) for archive in archives),
            "-Wl,--no-whole-archive",
            f"-Wl,--exclude-libs,{':'.join(archives)}",
            f"-Wl,--version-script={PACKAGE / 'static.map'}",
            "-pthread",
            _INHERIT_RUN_PATH,
        ]
    # The first run path finds the package beside an installed extension, in any environment.
    beside = "$ORIGIN/" + "../" * name.count(".") + "minic10/lib"
    return [
        # An extension with only TORCH_LIBRARY calls nothing in libminic10_python, yet needs its bridge.
        "-Wl,--push-state,--no-as-needed",
        *(str(next(folder.glob(f"lib{library}.so*"))) for library in _LIBRARIES),
        "-Wl,--pop-state",
        _INHERIT_RUN_PATH,
        *("-Xlinker", "-rpath", "-Xlinker", f"{beside}:{folder}"),
    ]


def _run(command: list[str], verbose: bool) -> None:
    if verbose:
        print(shlex.join(command), file=sys.stderr)
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    except OSError as error:
        raise BuildError(f"cannot run the compiler `{command[0]}` ({error.strerror}); set CXX") from None
    if done.returncode != 0:
        raise BuildError(f"this command failed: {shlex.join(command)}\n{done.stdout}")
    sys.stderr.write(done.stdout)


def _is_current(output: Path, depfile: Path) -> bool:
    try:
        listed = depfile.read_text().replace("\\\n", " ").partition(": ")[2]
        inputs = [path.replace("\\ ", " ") for path in re.findall(r"(?:\\ |\S)+", listed)]
        return all(os.stat(path).st_ctime_ns <= output.stat().st_mtime_ns for path in inputs)
    except OSError:
        return False


def _compile(source: Path, flags: list[str], objects: Path, verbose: bool) -> Path:
    if source.suffix == ".c":
        compiler, flags = os.environ.get("CC", "cc"), [f for f in flags if not re.match(_CPP_ONLY, f)]
    else:
        compiler = os.environ.get("CXX", "c++")
    command = [*shlex.split(compiler), *flags, "-c", str(source)]
    # The name covers the command, so that a change of flags is never mistaken for being up to date.
    output = objects / f"{source.stem}-{sha256(repr([os.getcwd(), command]).encode()).hexdigest()[:12]}.o"
    depfile = output.with_suffix(".d")
    if not _is_current(output, depfile):
        partial = output.with_suffix(f".{os.getpid()}.o")
        # The object is as old as the start of its compilation, so a source saved meanwhile counts as newer.
        partial.touch()
        start = partial.stat().st_mtime_ns
        try:
            _run([*command, "-MD", "-MF", str(depfile), "-o", str(partial)], verbose)
        except BuildError:
            partial.unlink(missing_ok=True)
            raise
        os.utime(partial, ns=(start, start))
        partial.replace(output)
    return output


def build_extension(
    name: str,
    sources: Sequence[str | os.PathLike[str]],
    folder: Path,
    *,
    objects: Path | None = None,
    cflags: Sequence[str] = (),
    ldflags: Sequence[str] = (),
    static: bool = False,
    verbose: bool = False,
) -> Path:
    """Builds `folder`/NAME<suffix> and returns its path. Objects kept in `objects` are reused."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise BuildError(f"`{name}` is not a module name")
    paths = [Path(source).resolve() for source in sources]
    if not paths:
        raise BuildError("there are no sources to build")
    for path in paths:
        if path.suffix in CUDA_SUFFIXES:
            raise BuildError(f"`{path}` is GPU code, and minic10 builds only the CPU sources of an extension")
        if not path.is_file():
            raise BuildError(f"the source `{path}` does not exist")

    includes = [
        word for path in (*include_paths(), sysconfig.get_path("include")) for word in ("-isystem", path)
    ]
    given = [*shlex.split(os.environ.get("CXXFLAGS", "")), *cflags]
    flags = ["-O2", "-fPIC", *includes, *compile_flags(name, given)]
    target = folder / f"{name.replace('.', '/')}{sysconfig.get_config_var('EXT_SUFFIX')}"
    target.parent.mkdir(parents=True, exist_ok=True)
    # A failed build leaves the old library alone, and a process that has it loaded keeps its copy.
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        with ThreadPoolExecutor(int(os.environ.get("MAX_JOBS") or len(os.sched_getaffinity(0)))) as pool:
            compiled = list(
                pool.map(lambda path: _compile(path, flags, objects or Path(scratch), verbose), paths)
            )
        linked = Path(scratch) / target.name
        libraries = [
            *shlex.split(os.environ.get("LDFLAGS", "")),
            *ldflags,
            *link_flags(name, static, given),
        ]
        _run(
            [
                *shlex.split(os.environ.get("CXX", "c++")),
                "-shared",
                *map(str, compiled),
                *libraries,
                "-o",
                str(linked),
            ],
            verbose,
        )
        linked.replace(target)
    return target
