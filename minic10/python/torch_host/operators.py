"""Turns the signature of a HostOperator into something to call in the torch that is running."""

from __future__ import annotations

import ast
import re
import sys
from typing import Any

import torch

_C: Any = torch._C

# Python's bindings of these turn a number into a tensor, and so reach another overload than C++ does.
_NUMBERS_BECOME_TENSORS = {
    "add",
    "sub",
    "subtract",
    "mul",
    "multiply",
    "div",
    "divide",
    "true_divide",
    "floor_divide",
}
_OPTIONS = ["*dtype=None", "*layout=None", "*device=None", "*pin_memory=None"]
# Python's bindings read the default `Mean` as 0, which is no reduction, so that argument is always passed.
_NAMED_DEFAULTS = {"Mean": ..., "contiguous_format": torch.contiguous_format, "long": torch.long}


def _default_of(parameter: str) -> Any:
    """The Ellipsis, which no argument is, stands for none."""
    text = parameter.partition("=")[2]
    if text in _NAMED_DEFAULTS:
        return _NAMED_DEFAULTS[text]
    value = ast.literal_eval(text or "...")
    return tuple(value) if isinstance(value, list) else value


def _binding(name: str, overload: str, parameters: list[str], has_outputs: bool) -> Any:
    """torch.NAME or Tensor.NAME, which do the same as torch.ops.aten.NAME in half the time."""
    if name.rstrip("_") in _NUMBERS_BECOME_TENSORS and not overload.startswith("Tensor"):
        return None
    if "index" in name and any(word.startswith("indices") for word in parameters):
        return None  # only torch.ops takes None among the indices
    if "sparse" in name:
        return None  # these bindings convert their arguments by rules of their own
    homes = [_C._VariableFunctions, _C._nn, _C._linalg, _C._special, _C._fft]
    if parameters[:1] == ["self"]:
        # A method has less to parse, but takes no `out`.
        homes.insert(len(homes) if has_outputs else 0, torch.Tensor.__base__)
    return next((found for home in homes if callable(found := getattr(home, name, None))), None)


def _takes_separate_sizes(binding: Any, schema: Any) -> bool:
    """Whether it reads f(2, 3) as f((2, 3)). It then takes a microsecond longer over the tuple."""
    is_method = binding is not None and binding is getattr(torch.Tensor.__base__, binding.__name__, None)
    positional = [str(argument.type) for argument in schema.arguments if not argument.kwarg_only]
    return positional[is_method:] == ["List[int]"]


def resolve_operator(signature: str) -> tuple[Any, Any, tuple[Any, ...], tuple[str, ...], bool]:
    """ResolvedOperator, in TorchOperators.cpp."""
    full_name, *parameters = re.sub(r"\*options\S*", " ".join(_OPTIONS), signature).split()
    name, _, overload = full_name.partition(".")
    packet = getattr(torch.ops.aten, name, None)
    if packet is None:
        raise NotImplementedError(f"torch {torch.__version__} has no operator aten::{name}")
    defaults = tuple(map(_default_of, parameters))
    keywords = tuple(sys.intern(word[1:].partition("=")[0]) for word in parameters if word.startswith("*"))
    if overload not in packet.overloads():
        return packet, None, defaults, keywords, False
    operator = getattr(packet, overload)
    floats = {argument.name for argument in operator._schema.arguments if str(argument.type) == "float"}
    defaults = tuple(
        float(value) if isinstance(value, int) and word.lstrip("*").partition("=")[0] in floats else value
        for word, value in zip(parameters, defaults)
    )
    has_outputs = any(argument.kwarg_only and argument.alias_info for argument in operator._schema.arguments)
    binding = _binding(name, overload, parameters, has_outputs)
    return operator._op, binding, defaults, keywords, _takes_separate_sizes(binding, operator._schema)


def registered_operator(name: str, overload: str) -> Any:
    namespace, _, short_name = name.partition("::")
    return getattr(getattr(getattr(torch.ops, namespace), short_name), overload or "default")


def schema_of(name: str, overload: str) -> str | None:
    try:
        return str(_C._get_schema(name, overload))
    except RuntimeError:
        return None
