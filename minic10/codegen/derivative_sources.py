"""The C++ that follows from the `d` lines of the operator table. See autograd/Derivative.h."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cpp_types import host_type, names, plain_type
from operator_table import Overload

_DIFFERENTIABLE = ("Tensor", "Tensor?", "Tensor[]")
_SETTINGS = ("node", "keeps", "constant")
_READERS = {
    "Tensor": "tensor",
    "Tensor?": "optional_tensor",
    "Tensor[]": "shapes",
    "Tensor?[]": "indices",
    "Scalar": "get<Scalar>",
    "Scalar?": "optional<Scalar>",
    "int": "get<int64_t>",
    "int?": "optional<int64_t>",
    "int[]": "integers",
    "int[]?": "integers",
    "float": "get<double>",
    "bool": "get<bool>",
    "str": "get<std::string>",
    "str?": "optional<std::string>",
}


def _says(op: Overload, word: str) -> bool:
    return (word, "") in op.derivative


def _has_node(op: Overload) -> bool:
    """Whether a call with a tensor that requires grad becomes one step of the graph."""
    if (
        op.form in ("copying", "out")
        or "composite" in op.tags
        or _says(op, "through")
        or _says(op, "ignored")
    ):
        return False
    if _says(op, "none"):
        return op.form == "inplace"
    return "Tensor" in op.result and any(a.type in _DIFFERENTIABLE for a in op.arguments)


def recorded_call(op: Overload, symbol: str, outputs: str) -> str:
    """The first statement of an operator's definition, if any. `outputs` names those of an out form."""
    inputs = names(a for a in op.arguments if a.type in _DIFFERENTIABLE)
    if op.form == "out":
        checked = ", ".join(
            filter(None, ["" if _says(op, "none") or _says(op, "ignored") else inputs, outputs])
        )
        return f"if (is_recorded({checked})) refuse_out_with_gradients();"
    if not _has_node(op):
        return ""
    form = "NewResult"
    if op.writes_self:
        form = "NewGeometry" if op.tags & {"restrides", "rebinds"} else "InPlace"
    finish = "finish_write" if op.writes_self else "finish"
    return (
        f"if (is_recorded({inputs})) return Recording(derivatives::{op.key}, {{{names(op.arguments, '&')}}}, "
        f"Recording::Form::{form}).{finish}({symbol}({names(op.arguments)}));"
    )


def _distinct(table: list[Overload]) -> list[Overload]:
    return list({op.key: op for op in table if _has_node(op)}.values())


def declarations(table: list[Overload]) -> Iterator[str]:
    yield "namespace derivatives {"
    yield from (f"extern const autograd::Derivative {op.key};" for op in _distinct(table))
    yield "}"


def _node_name(op: Overload) -> str:
    variant = op.overload.startswith("Scalar")
    if given := dict(op.derivative).get("node"):
        return given.split(",")[-variant]
    return op.name.title().replace("_", "") + f"Backward{int(variant)}"


def _formulas(op: Overload) -> dict[str, str]:
    if _says(op, "none"):
        return {a.name: "zeros_like(grad)" for a in op.arguments if a.type == "Tensor"}
    types = {a.name: a.type for a in op.arguments}
    for left, _ in op.derivative:
        if left not in (*types, *_SETTINGS):
            raise SystemExit(f"the table of operators: {op.name} has no argument {left}")
    return {left: right for left, right in op.derivative if types.get(left) in _DIFFERENTIABLE}


def _words(formula: str) -> set[str]:
    """The variables that it mentions."""
    return set(re.findall(r"(?<![\w.])(\w+)\b(?!\()", formula))


def _reads(op: Overload, formula: str) -> set[str]:
    """The same, with those of the formulas that it builds on."""
    words = _words(formula)
    for name, other in _formulas(op).items():
        if f"d_{name}" in words:
            words |= _reads(op, other)
    return words


def _variables(op: Overload, target: str) -> Iterator[tuple[str, str]]:
    """What a formula may mention, and where that comes from."""
    yield "grads", "operands.gradients()"
    yield "grad", "operands.gradients()[0]"
    yield f"{target}_sizes", "operands.sizes()"
    yield "blank", "operands.zeros()"
    yield "positions", "operands.positions()"
    yield "self_geometry", "operands.get<Geometry>(0)"
    for index, name in enumerate(op.result_names or ["result"]):
        yield name, f"operands.result({index})"
        yield f"grad_{name}", f"operands.gradients()[{index}]"
    for index, a in enumerate(op.arguments):
        yield f"d_{a.name}", f"operands.gradient_of({index})"
        if reader := _READERS.get(plain_type(a.type)):
            yield a.name, f"operands.{reader}({index})"


def _bits(candidates: list[str], chosen: set[str]) -> int:
    return sum(1 << index for index, name in enumerate(candidates) if name in chosen)


def _formula(op: Overload, target: str, formula: str) -> str:
    arguments = [a.name for a in op.arguments]
    index = arguments.index(target)
    used = [
        f"const auto& {name} = {source};"
        for name, source in _variables(op, target)
        if name in _words(formula)
    ]
    is_list = op.arguments[index].type == "Tensor[]"
    head = f"[]([[maybe_unused]] Operands& operands) -> {'variable_list' if is_list else 'Tensor'}"
    reads = _reads(op, formula) | set(dict(op.derivative).get("keeps", "").split(", "))
    fields = [index, _bits(arguments, reads), _bits(op.result_names or ["result"], reads)]
    fields_text = ", ".join(
        [*map(str, fields), str("self_geometry" in reads).lower(), *["nullptr"] * is_list]
    )
    return f"{{{fields_text}, {head} {{ {' '.join(used)} return {formula}; }}}}"


def definitions(table: list[Overload]) -> Iterator[str]:
    for op in _distinct(table):
        formulas = [_formula(op, target, formula) for target, formula in _formulas(op).items()]
        if formulas:
            yield f"static constexpr Formula {op.key}_formulas[] = {{\n  " + ",\n  ".join(formulas) + "};"
        types = "".join(host_type(a.type) for a in op.arguments)
        constant = _bits(op.result_names, set(dict(op.derivative).get("constant", "").split(", ")))
        listed = f"{op.key}_formulas" if formulas else "{}"
        yield (
            f"extern const Derivative {op.key};\nconstinit const Derivative {op.key}"
            f'{{"{op.name.rstrip("_")}", "{_node_name(op)}", "{types}", {listed}, {constant}}};'
        )
