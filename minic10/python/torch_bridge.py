"""Registers operators with torch.library. It is compiled into libminic10_python.so together with host.py."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from typing import Any

_waiting: list[tuple[str, str, dict[str, Any]]] = []
_libraries: dict[str, Any] = {}
_registered: dict[str, set[str]] = {}


def _register(full_name: str, signature: str, kernels: dict[str, Any]) -> None:
    namespace, _, name = full_name.partition("::")
    if namespace not in _libraries:
        library = importlib.import_module("torch.library").Library
        try:
            _libraries[namespace] = library(namespace, "FRAGMENT")
        except ValueError:  # before torch 2.1
            _libraries[namespace] = library(namespace, "DEF")
    if full_name not in _registered:
        _libraries[namespace].define(name + signature)
        _registered[full_name] = set()
    for key, kernel in kernels.items():
        # torch cannot trace through minic10's operators, so no kernel is implicitly differentiable.
        key = key.replace("Implicit", "Explicit")
        if key not in _registered[full_name]:
            _libraries[namespace].impl(name, kernel, key)
            _registered[full_name].add(key)


class _AfterTorchImport:
    """An import hook that registers the waiting operators once torch has been imported."""

    searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "torch" or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            spec.loader.exec_module = functools.partial(self.execute, spec.loader.exec_module)
        return spec

    def execute(self, exec_module: Any, module: Any) -> None:
        exec_module(module)
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        while _waiting:
            _register(*_waiting.pop(0))


def offer_operator(full_name: str, signature: str, kernels: dict[str, Any]) -> None:
    if sys.modules.get("torch"):
        _register(full_name, signature, kernels)
        return
    if not _waiting:
        sys.meta_path.insert(0, _AfterTorchImport())
    _waiting.append((full_name, signature, kernels))
