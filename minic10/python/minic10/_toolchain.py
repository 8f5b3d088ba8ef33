"""The flags that build an extension against this installation, and a small incremental builder."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

from ._build_error import BuildError
from ._cuda import Toolkit

PACKAGE = Path(__file__).resolve().parent
_LIBRARIES = ("minic10_python", "minic10_cpu", "minic10")
_INHERIT_RUN_PATH = "-Wl,--disable-new-dtags"  # see Note [DT_RPATH under Python]
_CPP_ONLY = r"-std=\w+\+\+|-fvisibility-inlines-hidden"


def include_paths() -> list[str]:
    return [str(PACKAGE / "include" / "minic10" / "compat"), str(PACKAGE / "include")]


def library_paths() -> list[str]:
    return [str(PACKAGE / "lib")]


def is_cuda_source(source: str | os.PathLike[str]) -> bool:
    suffix = Path(source).suffix
    if suffix == ".hip":
        raise BuildError(f"`{source}` is for an AMD GPU, and minic10 builds only C++ and CUDA")
    return suffix == ".cu"


def _with_macros(name: str, given: Sequence[str]) -> list[str]:
    # minic10's headers need C++17, so an older standard in a setup.py is raised to that.
    flags = [re.sub(r"^(--?std=(?:c|gnu)\+\+)(?:0x|11|1y|14)$", r"\g<1>17", flag) for flag in given]
    macros = [f"-DTORCH_EXTENSION_NAME={name.rpartition('.')[2]}", "-DTORCH_API_INCLUDE_EXTENSION_H"]
    return [*macros, "-DMINIC10_PYBIND11_PREBUILT", *flags]


def compile_flags(name: str, given: Sequence[str]) -> list[str]:
    """`given`, with what minic10 needs."""
    standard = [] if any(flag.startswith("-std=") for flag in given) else ["-std=c++20"]
    return [*standard, "-fvisibility-inlines-hidden", *_with_macros(name, given)]


def _system_includes(toolkit: Toolkit | None) -> list[str]:
    folders = [*include_paths(), sysconfig.get_path("include"), *(toolkit.include_paths() if toolkit else ())]
    return [word for folder in folders for word in ("-isystem", folder)]


def nvcc_command(toolkit: Toolkit, name: str, given: Sequence[str]) -> list[str]:
    return [*toolkit.nvcc(), *_system_includes(toolkit), *toolkit.compile_flags(_with_macros(name, given))]


def _site_packages(name: str) -> str:
    """As a run path from an installed extension, in any environment."""
    return "$ORIGIN/" + "../" * name.count(".")


def link_flags(name: str, static: bool, compiled_with: Sequence[str] = ()) -> list[str]:
    folder = PACKAGE / "lib"
    runtimes = [flag for flag in compiled_with if flag.startswith(("-fopenmp", "-fsanitize", "-pthread"))]
    return [*runtimes, str(folder / "libminic10_pybind11.a"), *_runtime_link_flags(folder, name, static)]


def cuda_link_flags(toolkit: Toolkit, name: str) -> list[str]:
    return [f"-L{toolkit.library_folder}", *toolkit.link_flags(_site_packages(name))]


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
    beside = _site_packages(name) + "minic10/lib"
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


def _compile(source: Path, compiler: list[str], objects: Path, verbose: bool) -> Path:
    command = [*compiler, "-c", str(source)]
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


def compile_all(compilers: Mapping[Path, list[str]], objects: Path, verbose: bool) -> list[Path]:
    """Compiles each source with its command, unless `objects` has it, and returns the object files."""
    with ThreadPoolExecutor(int(os.environ.get("MAX_JOBS") or len(os.sched_getaffinity(0)))) as pool:
        return list(pool.map(lambda path: _compile(path, compilers[path], objects, verbose), compilers))


def link_device_code(toolkit: Toolkit, compiled: Sequence[Path], given: Sequence[str], output: Path) -> Path:
    """For objects made with -dc or -rdc."""
    flags = [
        "-Xcompiler=-fPIC",
        *toolkit.target_flags(given),
        *given,
        *([] if "-dlink" in given else ["-dlink"]),
    ]
    _run([*toolkit.nvcc(), *map(str, compiled), *flags, "-o", str(output)], verbose=False)
    return output


def build_extension(
    name: str,
    sources: Sequence[str | os.PathLike[str]],
    folder: Path,
    *,
    objects: Path | None = None,
    cflags: Sequence[str] = (),
    cuda_cflags: Sequence[str] = (),
    ldflags: Sequence[str] = (),
    with_cuda: bool = False,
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
        if not path.is_file():
            raise BuildError(f"the source `{path}` does not exist")

    cuda_sources = list(filter(is_cuda_source, paths))
    toolkit = Toolkit.find() if with_cuda or cuda_sources else None
    given = [*shlex.split(os.environ.get("CXXFLAGS", "")), *cflags]
    flags = ["-O2", "-fPIC", *_system_includes(toolkit), *compile_flags(name, given)]
    cxx = shlex.split(os.environ.get("CXX", "c++"))
    cc = [
        *shlex.split(os.environ.get("CC", "cc")),
        *(flag for flag in flags if not re.match(_CPP_ONLY, flag)),
    ]
    compilers = {path: cc if path.suffix == ".c" else [*cxx, *flags] for path in paths}
    libraries = [*shlex.split(os.environ.get("LDFLAGS", "")), *ldflags, *link_flags(name, static, given)]
    if toolkit:
        libraries += cuda_link_flags(toolkit, name)
    if toolkit and cuda_sources:
        compilers.update(dict.fromkeys(cuda_sources, nvcc_command(toolkit, name, cuda_cflags)))

    target = folder / f"{name.replace('.', '/')}{sysconfig.get_config_var('EXT_SUFFIX')}"
    target.parent.mkdir(parents=True, exist_ok=True)
    # A failed build leaves the old library alone, and a process that has it loaded keeps its copy.
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        compiled = compile_all(compilers, objects or Path(scratch), verbose)
        linked = Path(scratch) / target.name
        _run([*cxx, "-shared", *map(str, compiled), *libraries, "-o", str(linked)], verbose)
        linked.replace(target)
    return target
