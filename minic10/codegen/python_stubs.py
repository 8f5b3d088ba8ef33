"""The Python names and type stubs that follow from the operator table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from operator_table import Overload

_TYPES = {
    "Tensor[]": "Sequence[Tensor]",
    "Tensor?[]": "Sequence[Tensor | None]",
    "int": "_Int",
    "int[]": "Sequence[_Int]",
    "int[1]": "_Int | Sequence[_Int]",
    "float": "_Float",
    "bool": "_Bool",
    "Scalar": "_Float",
    "ScalarType": "_DType",
    "Device": "str",
    "MemoryFormat": "_MemoryFormat",
}
_CONVERSIONS = ("bool", "short", "int", "long", "half", "bfloat16", "float", "double")
_DTYPES = ("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64", *_CONVERSIONS)
_RESULTS = {"Tensor": "Tensor", "Tensor[]": "tuple[Tensor, ...]", "Scalar": "_Int | _Float", "bool": "_Bool"}


def _type(name: str) -> str:
    return _type(name[:-1]) + " | None" if name.endswith("?") else _TYPES.get(name, name)


def _result(op: Overload) -> str:
    if op.result_names == ["values", "indices"]:
        return "ValuesAndIndices"
    return _RESULTS.get(op.result, "NamedTensors")


def _signatures(op: Overload, as_method: bool) -> Iterator[str]:
    positional: list[str] = []
    keywords: list[str] = []
    for a in op.arguments[as_method:]:
        if a.type == "TensorOptions":
            keywords += ["dtype: _DType | None = ...", "device: str | None = ..."]
            keywords += ["requires_grad: _Bool = ..."] * op.is_function
        else:
            name = "input" if a.name == "self" else a.name
            (keywords if a.keyword_only else positional).append(
                f"{name}: {_type(a.type)}{' = ...' * bool(a.default)}"
            )
    if op.outputs:
        keywords.append("out: Tensor" if len(op.outputs) == 1 else "out: tuple[Tensor, ...]")
    forms = [positional + ["*"] * bool(keywords) + keywords]
    if len(positional) == 1 and op.arguments[as_method].type == "int[]":
        forms.append([f"*{op.arguments[as_method].name}: _Int", *keywords])
    for form in forms:
        yield f"({', '.join(['self'] * as_method + form)}) -> {_result(op)}"


def _definitions(overloads: Iterable[Overload], as_method: bool) -> Iterator[str]:
    by_name: dict[str, list[str]] = defaultdict(list)
    for op in overloads:
        by_name[op.name] += _signatures(op, as_method)
    indent = "    " * as_method
    for name, signatures in by_name.items():
        for signature in signatures:
            yield from [f"{indent}@overload"] * (len(signatures) > 1)
            yield f"{indent}def {name}{signature}: ..."


def _sugar() -> Iterator[str]:
    for name in [*_CONVERSIONS, "__neg__", "__abs__", "__invert__"]:
        yield f"    def {name}(self) -> Tensor: ..."
    arithmetic = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
    for name in ["lt", "le", "gt", "ge", *(side + name for name in arithmetic.split() for side in ("", "r"))]:
        yield f"    def __{name}__(self, other: _Operand) -> Tensor: ..."


def stub(table: list[Overload], template: str) -> str:
    parts: dict[str, Iterable[str]] = {
        "DTYPE_MEMBERS": (f"    {name} = ..." for name in _DTYPES),
        "DTYPES": (f"{name}: _DType" for name in _DTYPES),
        "METHODS": [*_sugar(), *_definitions((op for op in table if op.is_method), as_method=True)],
        "FUNCTIONS": _definitions((op for op in table if op.is_function), as_method=False),
    }
    for marker, lines in parts.items():
        template = template.replace(f"@{marker}@", "\n".join(lines))
    return template


def exposed_names(table: list[Overload]) -> Iterator[str]:
    methods = dict.fromkeys(op.name for op in table if op.is_method)
    functions = dict.fromkeys(op.name for op in table if op.is_function)
    yield f"METHODS = {tuple(methods)}"
    yield f"FUNCTIONS = {tuple(functions)}"
