"""Operator libraries and back ends: loading them, and calling what they define."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _C


def load_library(path: str | os.PathLike[str]) -> None:
    """Loads a library that registers operators or a back end, keeping its symbols local.

    If libNAME.so has a libNAME_global_deps.so beside it, that is loaded first, into the global scope.
    """
    library = Path(path).absolute()
    stem, _, _ = library.name.partition(".")
    global_deps = library.with_name(f"{stem}_global_deps.so")
    if global_deps.exists():
        ctypes.CDLL(str(global_deps), mode=ctypes.RTLD_GLOBAL)
    ctypes.CDLL(str(library), mode=ctypes.RTLD_LOCAL)


class _Namespace:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Callable[..., Any]:
        found = None if name.startswith("__") else _C.find_operator(f"{self._name}::{name}")
        if found is None:
            raise AttributeError(f"no loaded library defines an operator {name} in this namespace")
        return found


class _Namespaces:
    """minic10.ops.NAMESPACE.NAME is an operator that a library defined, callable without torch."""

    def __getattr__(self, name: str) -> _Namespace:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Namespace(name)


ops = _Namespaces()
