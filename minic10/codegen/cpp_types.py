"""The types of the schema language in C++."""

from __future__ import annotations

import re
from collections.abc import Iterable

from operator_table import Argument

# In the order of HostType in core/Host.h.
TYPES = {
    "Tensor": "const Tensor&",
    "Tensor?": "const std::optional<Tensor>&",
    "Tensor[]": "TensorList",
    "Tensor?[]": "const List<std::optional<Tensor>>&",
    "Scalar": "const Scalar&",
    "Scalar?": "const std::optional<Scalar>&",
    "int": "int64_t",
    "int?": "std::optional<int64_t>",
    "int[]": "IntArrayRef",
    "int[]?": "OptionalIntArrayRef",
    "float": "double",
    "float?": "std::optional<double>",
    "float[]?": "std::optional<ArrayRef<double>>",
    "bool": "bool",
    "bool?": "std::optional<bool>",
    "bool[2]": "std::array<bool, 2>",
    "bool[3]": "std::array<bool, 3>",
    "str": "std::string_view",
    "str?": "std::optional<std::string_view>",
    "ScalarType": "ScalarType",
    "ScalarType?": "std::optional<ScalarType>",
    "Device": "Device",
    "Device?": "std::optional<Device>",
    "MemoryFormat": "MemoryFormat",
    "MemoryFormat?": "std::optional<MemoryFormat>",
    "Generator?": "const std::optional<Generator>&",
    "TensorOptions": "TensorOptions",
}
RESULT_TYPES = {
    "Tensor": "Tensor",
    "Tensor[]": "std::vector<Tensor>",
    "Scalar": "Scalar",
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
}
_DEFAULTS = {
    "None": "{}",
    "[]": "{}",
    "True": "true",
    "False": "false",
    "contiguous_format": "MemoryFormat::Contiguous",
    "Mean": "1",
    "long": "kLong",
}


def plain_type(name: str) -> str:
    """Without what C++ does not tell apart: alias sets, symbolic integers and the lengths of lists."""
    name = re.sub(r"\(.*\)", "", name).replace("SymInt", "int").replace("SymBool", "bool")
    return name if name.startswith("bool") else re.sub(r"\[\d\]", "[]", name)


def cpp_type(name: str) -> str:
    return TYPES[plain_type(name)]


def cpp_default(text: str) -> str:
    return _DEFAULTS.get(text, text).replace("[", "{").replace("]", "}").replace("'", '"')


def host_type(name: str) -> str:
    """The value of the type's HostType."""
    return chr(ord("A") + list(TYPES).index(plain_type(name)))


def parameters(arguments: Iterable[Argument], defaults: bool = False) -> str:
    def one(a: Argument) -> str:
        if defaults and a.default and not a.default_is_for_python:
            return f"{cpp_type(a.type)} {a.name} = {cpp_default(a.default)}"
        return f"{cpp_type(a.type)} {a.name}"

    return ", ".join(map(one, arguments))


def names(arguments: Iterable[Argument], prefix: str = "") -> str:
    return ", ".join(prefix + a.name for a in arguments)
