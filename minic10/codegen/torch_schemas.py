"""Reads ops/torch_schemas.txt: torch's operators, with their arguments as libtorch takes them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

from cpp_types import RESULT_TYPES, TYPES, plain_type
from operator_table import Argument

TABLE = Path(__file__).resolve().parent.parent / "ops" / "torch_schemas.txt"

_OPTIONS = ["dtype", "layout", "device", "pin_memory"]


@dataclass(frozen=True)
class Schema:
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    outputs: tuple[Argument, ...]  # the tensors that an out form writes
    written: frozenset[str]  # the other arguments that it writes
    results: tuple[str, ...]
    is_function: bool
    is_method: bool
    takes_symints: bool

    @property
    def writes_self(self) -> bool:
        return self.name.endswith("_") and bool(self.arguments) and self.arguments[0].name in self.written

    @property
    def has_cpp_types(self) -> bool:
        return (
            all(a.type in TYPES for a in self.arguments)
            and all(a.type == "Tensor" for a in self.outputs)
            and all(result in RESULT_TYPES for result in self.results)
            and len(self.outputs) in (0, len(self.results))
        )


def _split(text: str) -> list[str]:
    return re.findall(r"(?:[^,\s(\[]|\([^)]*\)|\[[^]]*\]| (?<!, ))+", text)


def _with_tensor_options(arguments: list[Argument]) -> list[Argument]:
    names = [a.name for a in arguments]
    for start in range(len(names)):
        if names[start : start + 4] == _OPTIONS:
            first = arguments[start]
            options = replace(first, type="TensorOptions", name="options", default=first.default and "None")
            return [*arguments[:start], options, *arguments[start + 4 :]]
    return arguments


def parse(line: str) -> Schema:
    head, _, text = line.partition(" | ")
    variants, *without_default = head.split()
    match = re.fullmatch(r"(\w+)(?:\.(\w+))?\((.*)\) -> (.*)", re.sub(r"\([a-z]+( -> \*)?\)", "", text))
    if not match:
        raise SystemExit(f"{TABLE}: cannot read: {line}")
    arguments, outputs, written, keyword_only = [], [], set(), False
    for part in _split(match[3]):
        if part == "*":
            keyword_only = True
            continue
        declaration, _, default = part.partition("=")
        kind, _, name = declaration.rpartition(" ")
        if re.search(r"\[\d\]", kind) and re.fullmatch(r"-?\d+", default) and "[1]" not in kind:
            default = "[" + ",".join([default] * int(kind[kind.index("[") + 1])) + "]"
        argument = Argument(plain_type(kind), name, default or None, keyword_only, name in without_default)
        if "!" in kind and keyword_only:
            outputs.append(argument)
            continue
        arguments.append(argument)
        if "!" in kind:
            written.add(name)
    return Schema(
        name=match[1],
        overload=match[2] or "",
        arguments=tuple(_with_tensor_options(arguments)),
        outputs=tuple(outputs),
        written=frozenset(written),
        results=tuple(
            result.split()[0]
            for result in _split(re.sub(r"\([a-z]!\)|[()]", "", match[4]).replace("SymInt", "int"))
        ),
        is_function="f" in variants,
        is_method="m" in variants,
        takes_symints="SymInt" in match[3],
    )


def read_schemas() -> list[Schema]:
    return [parse(line) for line in TABLE.read_text().splitlines() if not line.startswith("#")]
