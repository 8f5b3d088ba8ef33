"""Runs ldproof and returns its report, as docs/report.schema.json describes it.

A fault in the stack is a finding in the report, not an exception.
"""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, Union

__all__ = ["Error", "Report", "check", "executable", "this_process"]

Report = dict[str, Any]
_Path = Union[str, "os.PathLike[str]"]


class Error(RuntimeError):
    """ldproof could not answer: the usage was wrong, or an input was unreadable."""


def executable() -> Path:
    """The binary that was installed with this package, whether or not it is on PATH."""
    # `pip install --target` puts scripts beside the package, and records them elsewhere.
    candidates = [Path(__file__).parent.parent / "bin/ldproof"]
    for distribution in metadata.distributions(name="ldproof"):
        candidates += [
            Path(file.locate()) for file in distribution.files or [] if file.parts[-2:] == ("bin", "ldproof")
        ]
    for path in candidates:
        if path.is_file():
            return path.resolve()
    raise Error("the ldproof binary is missing; install the package again")


def _report(command: str, arguments: Sequence[str]) -> Report:
    argv = [str(executable()), command, "--json", *arguments]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode not in (0, 1):
        raise Error(
            done.stderr.decode(errors="replace").strip() or f"ldproof ended with status {done.returncode}"
        )
    report: Report = json.loads(done.stdout)
    return report


def check(
    *targets: _Path,
    python: _Path | None = None,
    root: _Path | None = None,
    env: Mapping[str, str | None] | None = None,
    bindings: bool = False,
) -> Report:
    """Predicts whether programs, libraries, wheels or folders will load. In `env`, None unsets a variable."""
    flags = [
        f"--{name}={os.fspath(path)}"
        for name, path in (("python", python), ("root", root))
        if path is not None
    ]
    flags += [
        f"--env={name}" if value is None else f"--env={name}={value}" for name, value in (env or {}).items()
    ]
    if bindings:
        flags.append("--bindings")
    paths = [os.fspath(target) for target in targets]
    return _report("check", [*flags, *("./" + path if path.startswith("-") else path for path in paths)])


def this_process() -> Report:
    """What the calling process has loaded so far."""
    return _report("pid", [str(os.getpid())])
