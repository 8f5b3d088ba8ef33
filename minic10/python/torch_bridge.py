"""Registers operators with torch.library. It is compiled into libminic10_python.so together with host.py."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

_waiting: list[Callable[[], None]] = []
_libraries: dict[str, Any] = {}
_registered: dict[str, set[str]] = {}


def _library(namespace: str, kind: str = "FRAGMENT") -> Any:
    if f"{kind} {namespace}" not in _libraries:
        library = importlib.import_module("torch.library").Library
        try:
            _libraries[f"{kind} {namespace}"] = library(namespace, kind)
        except ValueError:  # before torch 2.1
            _libraries[f"{kind} {namespace}"] = library(namespace, "DEF")
    return _libraries[f"{kind} {namespace}"]


def _define(full_name: str, signature: str, is_inferred: bool, tag_names: tuple[str, ...]) -> None:
    namespace, _, name = full_name.partition("::")
    library = _library(namespace)
    options = {}
    if "tags" in (library.define.__kwdefaults__ or {}):
        known = importlib.import_module("torch").Tag
        options["tags"] = [getattr(known, tag) for tag in tag_names if hasattr(known, tag)]
    # An inferred schema says nothing of writes, so TorchScript must assume them.
    library.define(name + signature, "CONSERVATIVE" if is_inferred else "", **options)


def _add_kernel(full_name: str, key: str, kernel: Any) -> None:
    namespace, _, name = full_name.partition("::")
    if kernel is None:
        kernel = importlib.import_module("torch.library").fallthrough_kernel
    try:
        # Library.impl refuses some kernels that C++ may register, such as a Meta one beside a composite.
        _library(namespace, "IMPL").m.impl(name, key, kernel)
    except RuntimeError as error:
        # A release from before the key was added has no call that would reach the kernel.
        if "could not parse dispatch key" not in str(error):
            raise


def _register_released(full_name: str, signature: str, kernels: dict[str, Any]) -> None:
    """For an operator of a binary that takes no attached tensors."""
    if full_name not in _registered:
        _define(full_name, signature, False, ())
        _registered[full_name] = set()
    for key, kernel in kernels.items():
        # torch cannot trace through its operators, so no kernel is implicitly differentiable.
        key = key.replace("Implicit", "Explicit")
        if key not in _registered[full_name]:
            _add_kernel(full_name, key, kernel)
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
            _waiting.pop(0)()


def _with_torch(register: Callable[..., None], *arguments: Any) -> None:
    if sys.modules.get("torch"):
        register(*arguments)
        return
    if not _waiting:
        sys.meta_path.insert(0, _AfterTorchImport())
    _waiting.append(functools.partial(register, *arguments))


offer_operator = functools.partial(_with_torch, _register_released)
offer_schema = functools.partial(_with_torch, _define)
offer_kernel = functools.partial(_with_torch, _add_kernel)
