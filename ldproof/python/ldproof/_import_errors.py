"""Adds a diagnosis to the exception of a failed import."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ExtensionFileLoader

from . import Error, _flags, _report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import TracebackType
    from typing import Any

_installed = False
# A package may try one optional module again and again.
_diagnoses: dict[str, str] = {}


def install() -> None:
    global _installed
    if _installed:
        return
    _installed = True
    for step in ("create_module", "exec_module"):
        setattr(ExtensionFileLoader, step, _explaining(getattr(ExtensionFileLoader, step)))
    earlier_hook = sys.excepthook

    # Packages also open libraries with ctypes, or swallow the loader's error and fail later.
    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, Exception) and _passed_through_an_import(trace):
            _explain(error, None)
        earlier_hook(kind, error, trace)

    sys.excepthook = hook


def _explaining(step: Callable[[ExtensionFileLoader, Any], Any]) -> Callable[[ExtensionFileLoader, Any], Any]:
    def explained(loader: ExtensionFileLoader, subject: Any) -> Any:
        try:
            return step(loader, subject)
        except Exception as error:
            _explain(error, loader.path)
            raise

    # The warnings and traceback machinery passes over the frames of files with such a name.
    explained.__code__ = explained.__code__.replace(co_filename="<ldproof importlib._bootstrap>")
    return explained


def _passed_through_an_import(trace: TracebackType | None) -> bool:
    while trace:
        frame = trace.tb_frame
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
            return True
        trace = trace.tb_next
    return False


def _variables_at_start() -> dict[str, str | None]:
    """The loader read them once, so what os.environ has gained since does not count."""
    with open("/proc/self/environ", "rb") as file:
        entries = [os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0")]
    values = {name: value for name, _, value in entries}
    return {name: values.get(name) for name in ("LD_LIBRARY_PATH", "LD_PRELOAD", "GLIBC_TUNABLES")}


def _diagnose(error: Exception, module: str | None) -> str:
    flags = _flags(python=sys.executable, env=_variables_at_start())
    if module:
        report = _report("check", [*flags, os.path.abspath(module)])
    else:
        import traceback

        report = _report(
            "explain", flags, "".join(traceback.format_exception(type(error), error, error.__traceback__))
        )
    lines = []
    for finding in report["findings"]:
        if finding["severity"] != "error":
            continue
        lines.append(f"ldproof: error[{finding['code']}]: {finding['message']}")
        for fix in finding["fixes"][:1]:
            lines.append(f"  help: {fix['text']}")
            if fix["command"]:
                lines.append(f"        {fix['command']}")
    # Paths and package names are anybody's text.
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)


def _is_explained(error: BaseException | None) -> bool:
    seen = set()
    while error is not None and id(error) not in seen:
        if hasattr(error, "ldproof_diagnosis"):
            return True
        seen.add(id(error))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return False


def _explain(error: Exception, module: str | None) -> None:
    key = module or str(error)
    if _is_explained(error):
        return
    if key not in _diagnoses:
        # Diagnosing imports modules itself, which may fail too.
        _diagnoses[key] = ""
        try:
            _diagnoses[key] = _diagnose(error, module)
        except (Error, OSError, ImportError, ValueError):
            return
    text = _diagnoses[key]
    if not text:
        return
    vars(error)["ldproof_diagnosis"] = text
    if sys.version_info >= (3, 11):
        error.add_note(text)
    elif isinstance(error, ImportError):
        error.msg = f"{error.msg}\n{text}"
    else:
        error.args = (f"{error}\n{text}",)
