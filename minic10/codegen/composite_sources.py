"""The C++ that follows from ops/composites.txt: what stands in for torch's operators in a plain program."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cpp_types import names, parameters
from operator_table import OPS
from torch_schemas import Schema


def _entries() -> Iterator[tuple[str, str, bool]]:
    in_float = False
    for line in re.sub(r"\n +", " ", (OPS / "composites.txt").read_text()).splitlines():
        if line.startswith(("@", "##")):
            in_float = line == "@ in_float"
        elif line and not line.startswith("#"):
            overloads, _, expression = line.partition(" = ")
            yield from ((overload, expression, in_float) for overload in overloads.split(", "))


def _in_float(expression: str, schema: Schema) -> str:
    tensors = [a for a in schema.arguments if a.type in ("Tensor", "Tensor?")]
    return f"in_float([&]({parameters(tensors)}) {{ return {expression}; }}, {names(tensors)})"


def _signature(schema: Schema, name: str) -> tuple[str, ...]:
    return (name, *(f"{a.type} {a.name}" for a in schema.arguments))


def statements(schemas: list[Schema]) -> dict[Schema, str]:
    """For each overload that has one, the body of its stand-in. It returns only a new result."""
    by_name = {f"{s.name}.{s.overload}".rstrip("."): s for s in schemas}
    expressions = {}
    for overload, expression, in_float in _entries():
        if overload not in by_name:
            raise SystemExit(f"ops/composites.txt: {overload} is not an operator that is left to torch")
        schema = by_name[overload]
        expressions[_signature(schema, schema.name)] = (
            _in_float(expression, schema) if in_float else expression
        )

    found = {}
    for schema in schemas:
        if own := expressions.get(_signature(schema, schema.name)):
            if schema.outputs:
                found[schema] = f"deliver_unrecorded({own}, {{{names(schema.outputs, '&')}}});"
            else:
                found[schema] = f"{own};" if schema.writes_self else f"return {own};"
        elif schema.writes_self and (plain := expressions.get(_signature(schema, schema.name[:-1]))):
            found[schema] = f"overwrite(self, [&](const Tensor& self) {{ return {plain}; }}(self.clone()));"
    return found
