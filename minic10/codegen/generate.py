"""Writes everything that is generated from the operator table: generate.py OUTPUT_FOLDER."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path

import cpp_sources
import python_stubs
from operator_table import read_table


def write(path: Path, lines: Iterable[str]) -> None:
    comment = "//" if path.suffix == ".inc" else "#"
    text = "\n".join([f"{comment} Generated from ops/operators.txt.", *lines, ""])
    # An untouched file keeps its date, and nothing that includes it is rebuilt.
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main(folder: Path) -> None:
    table = read_table()
    public = folder / "include" / "minic10" / "ops"
    write(public / "Functions.inc", cpp_sources.function_declarations(table))
    write(public / "MethodDeclarations.inc", cpp_sources.method_declarations(table))
    write(public / "MethodDefinitions.inc", cpp_sources.method_definitions(table))
    write(folder / "Implementations.inc", cpp_sources.implementation_declarations(table))
    write(folder / "FunctionDefinitions.inc", cpp_sources.function_definitions(table))
    write(folder / "Registrations.inc", cpp_sources.registrations(table))
    write(folder / "function_names.txt", dict.fromkeys(op.name for op in table if not op.name.endswith("_")))
    template = Path(__file__).with_name("package.pyi.in").read_text()
    write(folder / "__init__.pyi", [python_stubs.stub(table, template)])
    write(folder / "_names.py", python_stubs.exposed_names(table))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
