"""Runs ldproof and returns its report, as docs/report.schema.json describes it.

A fault in the stack is a finding in the report, not an exception.
"""

# A sitecustomize may import this in every process, so what is slow to import waits until it is needed.
from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path
    from typing import Any, Union

    _Path = Union[str, "os.PathLike[str]"]

__all__ = [
    "Error",
    "Report",
    "check",
    "diff",
    "doctor",
    "executable",
    "explain_import_errors",
    "passed",
    "this_process",
    "versions",
]

Report = dict[str, "Any"]


class Error(RuntimeError):
    """ldproof could not answer: the usage was wrong, or an input was unreadable."""


def executable() -> Path:
    """The binary that was installed with this package, whether or not it is on PATH."""
    from importlib import metadata
    from pathlib import Path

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


def _report(command: str, arguments: Sequence[str], text: str = "") -> Report:
    import json
    import subprocess

    argv = [str(executable()), command, "--json", *arguments]
    done = subprocess.run(argv, input=text.encode(errors="surrogateescape"), capture_output=True, check=False)
    if done.returncode not in (0, 1):
        raise Error(
            done.stderr.decode(errors="replace").strip() or f"ldproof ended with status {done.returncode}"
        )
    report: Report = json.loads(done.stdout)
    return report


def _flags(
    *,
    env: Mapping[str, str | None] | None = None,
    require: str | Sequence[str] = (),
    **options: _Path | bool | None,
) -> list[str]:
    flags = [
        f"--env={name}" if value is None else f"--env={name}={value}" for name, value in (env or {}).items()
    ]
    flags += [f"--require={text}" for text in ([require] if isinstance(require, str) else require)]
    for name, option in options.items():
        if option is True:
            flags.append(f"--{name}")
        elif option is not False and option is not None:
            flags.append(f"--{name}={os.fspath(option)}")
    return flags


def _operands(paths: Sequence[_Path]) -> list[str]:
    names = [os.fspath(path) for path in paths]
    return ["./" + name if name.startswith("-") else name for name in names]


def check(
    *targets: _Path,
    python: _Path | None = None,
    root: _Path | None = None,
    env: Mapping[str, str | None] | None = None,
    bindings: bool = False,
    expect: _Path | None = None,
    require: str | Sequence[str] = (),
    resolve: bool = False,
) -> Report:
    """Predicts whether programs, libraries, wheels, folders or imports will load.

    In `env`, None unsets a variable. With no target, it checks `python`'s environment or the caller's.
    """
    if python is None and root is None and not targets:
        python = sys.executable
    flags = _flags(
        python=python, root=root, env=env, bindings=bindings, expect=expect, require=require, resolve=resolve
    )
    if root is None and not (env and "PATH" in env):
        # An import name is meant for the calling Python, which need not be the first on PATH.
        flags.append(f"--env=PATH={os.path.dirname(sys.executable)}:{os.environ.get('PATH', '')}")
    return _report("check", [*flags, *_operands(targets)])


def doctor(
    python: _Path | None = None,
    *,
    env: Mapping[str, str | None] | None = None,
    expect: _Path | None = None,
    require: str | Sequence[str] = (),
    resolve: bool = False,
) -> Report:
    """Which packages of an environment do not fit; by default, of the caller's."""
    flags = _flags(python=python or sys.executable, env=env, expect=expect, require=require, resolve=resolve)
    return _report("doctor", flags)


def versions(
    source: _Path | None = None,
    *,
    python: _Path | None = None,
    expect: _Path | None = None,
    require: str | Sequence[str] = (),
) -> Report:
    """The table under "versions" for a file or a saved report; by default, for the caller's torch."""
    if source is None:
        return _report("versions", _flags(python=python or sys.executable, expect=expect, require=require))
    return _report("versions", [*_flags(python=python, expect=expect, require=require), *_operands([source])])


def diff(*reports: _Path) -> Report:
    """What changed between two saved reports, or which of a job's ranks differ."""
    return _report("diff", _operands(reports))


def this_process(*, expect: _Path | None = None, require: str | Sequence[str] = ()) -> Report:
    """What the calling process has loaded so far."""
    return _report("pid", [*_flags(expect=expect, require=require), str(os.getpid())])


def passed(report: Report, *, strict: bool = False) -> bool:
    """Whether it has no error, which an unmet `expect` or `require` is; with `strict`, no warning either."""
    failing = ("error", "warning") if strict else ("error",)
    return not any(finding["severity"] in failing for finding in report["findings"])


def explain_import_errors() -> None:
    """From now on, an import that fails in native code carries ldproof's diagnosis. One call is enough."""
    from . import _import_errors

    _import_errors.install()
