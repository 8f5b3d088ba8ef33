"""Stands in for torch.utils.cpp_extension: a setup.py or a call of load() changes only its import line."""

from __future__ import annotations

import importlib.util
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _toolchain
from ._build_error import BuildError
from ._cuda import COMMON_NVCC_FLAGS, Toolkit, find_home
from ._library import load_library
from ._toolchain import PACKAGE, build_extension, is_cuda_source

if TYPE_CHECKING:
    from ._setuptools import BuildExtension, CppExtension, CUDAExtension

__all__ = [
    "COMMON_NVCC_FLAGS",
    "CUDA_HOME",
    "HIP_HOME",
    "IS_HIP_EXTENSION",
    "ROCM_HOME",
    "BuildError",
    "BuildExtension",
    "CUDAExtension",
    "CppExtension",
    "include_paths",
    "library_paths",
    "load",
    "load_inline",
]

# A setup.py commonly tests these to choose its build.
CUDA_HOME = find_home()
ROCM_HOME = HIP_HOME = None
IS_HIP_EXTENSION = False

_loaded: dict[tuple[str, str], Any] = {}


def __getattr__(name: str) -> Any:
    # load() works where setuptools is not installed.
    if name in ("BuildExtension", "CppExtension", "CUDAExtension"):
        return getattr(importlib.import_module("._setuptools", __package__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def include_paths(device_type: str | bool = "cpu", *, cuda: bool = False) -> list[str]:
    """Older torch releases took a flag for CUDA."""
    wants_cuda = cuda or device_type in ("cuda", True)
    return [*_toolchain.include_paths(), *(Toolkit.find().include_paths() if wants_cuda else ())]


def library_paths(device_type: str | bool = "cpu", *, cuda: bool = False) -> list[str]:
    wants_cuda = cuda or device_type in ("cuda", True)
    return [*_toolchain.library_paths(), *([str(Toolkit.find().library_folder)] if wants_cuda else ())]


def _get_cuda_arch_flags(cflags: Sequence[str] | None = None) -> list[str]:
    """Private in torch, and still imported by many a setup.py."""
    return Toolkit.find().target_flags(cflags or ())


def _folder_for(name: str, build_directory: str | os.PathLike[str] | None) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "minic10_extensions"
    installation = sha256(f"{PACKAGE} {sys.version}".encode()).hexdigest()[:12]
    folder = Path(
        build_directory or Path(os.environ.get("MINIC10_EXTENSIONS_DIR") or cache) / installation / name
    )
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def load(
    name: str,
    sources: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    extra_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[str] | None = None,
    build_directory: str | os.PathLike[str] | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    is_python_module: bool = True,
    *,
    keep_intermediates: bool = True,
    static: bool = False,
) -> Any:
    """Builds what has changed and loads it. Returns the module, or the path if it is not a Python module."""
    paths = [sources] if isinstance(sources, (str, os.PathLike)) else sources
    includes = [f"-I{path}" for path in extra_include_paths or []]
    folder = _folder_for(name, build_directory)
    built = build_extension(
        name,
        paths,
        folder,
        objects=folder if keep_intermediates else None,
        # torch joins flags with spaces and hands them to a shell, so one entry may hold several.
        cflags=[*shlex.split(" ".join(extra_cflags or [])), *includes],
        cuda_cflags=[*shlex.split(" ".join(extra_cuda_cflags or [])), *includes],
        ldflags=shlex.split(" ".join(extra_ldflags or [])),
        with_cuda=bool(with_cuda),
        static=static,
        verbose=verbose,
    )
    if (with_cuda or any(map(is_cuda_source, paths))) and importlib.util.find_spec("torch"):
        # Else the toolkit's CUDA runtime would load first, and take the place of torch's own.
        importlib.import_module("torch")
    digest = sha256(built.read_bytes()).hexdigest()
    if (name, digest) not in _loaded:
        if any(loaded == name for loaded, _ in _loaded):
            raise BuildError(
                f"`{name}` has changed since this process loaded it; restart, or use another name"
            )
        _loaded[name, digest] = _import(name, built) if is_python_module else _load_operators(built)
    return _loaded[name, digest]


def _import(name: str, path: Path) -> Any:
    spec: Any = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _load_operators(path: Path) -> str:
    load_library(path)
    return str(path)


def _lines_of(sources: str | Sequence[str], headers: Sequence[str]) -> list[str]:
    return [
        *(f"#include <{header}>" for header in headers),
        *([sources] if isinstance(sources, str) else sources),
    ]


def _write_if_changed(path: Path, lines: Sequence[str]) -> Path:
    text = "\n".join(lines) + "\n"
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return path


def load_inline(
    name: str,
    cpp_sources: str | Sequence[str],
    cuda_sources: str | Sequence[str] | None = None,
    functions: str | Sequence[str] | Mapping[str, str] | None = None,
    *,
    build_directory: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Any:
    """Like load(), from source text. Each of `functions` is bound under its own name."""
    with_headers = not options.pop("no_implicit_headers", False)
    lines = _lines_of(cpp_sources, ["torch/extension.h"] * with_headers)
    if functions is not None:
        names = [functions] if isinstance(functions, str) else functions
        lines.append("PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {")
        for function in names:
            doc = names[function] if isinstance(names, Mapping) else function
            lines.append(f'  m.def("{function}", {function}, R"doc({doc})doc");')
        lines.append("}")
    folder = _folder_for(name, build_directory)
    sources = [_write_if_changed(folder / "main.cpp", lines)]
    if cuda_sources:
        headers = ["torch/types.h", "cuda.h", "cuda_runtime.h"] * with_headers
        sources.append(_write_if_changed(folder / "cuda.cu", _lines_of(cuda_sources, headers)))
    for without_effect in ("with_pytorch_error_handling", "use_pch"):
        options.pop(without_effect, None)
    return load(name, sources, build_directory=folder, **options)
