"""The slow paths of libminic10_python.so, and its knowledge of torch and NumPy.

This file is compiled into that library, so a static extension has it without the package. It imports neither
torch nor NumPy unless a tensor has to become theirs.
"""

from __future__ import annotations

import collections
import functools
import importlib
import operator
import sys
from typing import Any

NONE, MINIC10, TORCH, NUMPY, OTHER = range(5)  # Framework, in Foreign.h

# The values of the C++ enumerations.
ENUMERATORS = {
    "dtype": {
        **dict(enumerate(["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"])),
        **{11: "bool", 15: "bfloat16"},
    },
    "memory_format": dict(
        enumerate(["contiguous_format", "preserve_format", "channels_last", "channels_last_3d"])
    ),
    "layout": {0: "strided"},
}


def _torch() -> Any:
    return importlib.import_module("torch")


@functools.cache
def error_class(also: type[Exception]) -> type[Exception]:
    return (
        also
        if issubclass(also, RuntimeError)
        else type(also.__name__, (also, RuntimeError), {"__module__": "minic10"})
    )


def framework_of(kind: type) -> int:
    for module, name, framework in (("torch", "Tensor", TORCH), ("numpy", "ndarray", NUMPY)):
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return framework
    return OTHER if hasattr(kind, "__dlpack__") else NONE


def default_framework() -> int:
    """The kind of tensor for a caller who passed none."""
    return TORCH if sys.modules.get("torch") else NUMPY if sys.modules.get("numpy") else OTHER


# Values


def _code(kind: str, value: Any) -> int | None:
    name = (value.__name__ if isinstance(value, type) else str(value)).rpartition(".")[2].rstrip("_")
    return next((code for code, known in ENUMERATORS[kind].items() if known == name), None)


def dtype_code(value: Any) -> int | None:
    return None if hasattr(value, "__dlpack__") else _code("dtype", value)


memory_format_code = functools.partial(_code, "memory_format")
layout_code = functools.partial(_code, "layout")


def device_name(value: Any) -> str | None:
    return str(value) if isinstance(value, str) or type(value).__name__ == "device" else None


def enumerator(kind: str, code: int, framework: int) -> Any:
    name = ENUMERATORS[kind][code]
    if framework == TORCH:
        return getattr(_torch(), name)
    if framework == NUMPY and kind == "dtype":
        return importlib.import_module("numpy").dtype(name)
    return getattr(sys.modules.get("minic10"), name, name)


def device(name: str, framework: int) -> Any:
    return _torch().device(name) if framework == TORCH else name


def plain_number(value: Any) -> float | None:
    """NumPy's scalars and torch's symbolic integers as Python's numbers."""
    plain = (
        value.item()
        if hasattr(value, "item")
        else operator.index(value)
        if hasattr(value, "__index__")
        else None
    )
    return plain if isinstance(plain, (int, float)) else None


def elements_of(data: Any) -> Any:
    if isinstance(data, (list, tuple, range)):
        return tuple(data)
    if hasattr(data, "tolist"):
        return data.tolist()
    raise TypeError(f"tensor: expected numbers or nested sequences of them, not {type(data).__name__}")


@functools.cache
def _named_tuple(names: tuple[str, ...]) -> Any:
    return collections.namedtuple("Result", names)


def named(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _named_tuple(names)(*values)


# DLPack and NumPy


def device_of(producer: Any) -> tuple[int, int]:
    kind, index = producer.__dlpack_device__() if hasattr(producer, "__dlpack_device__") else (1, 0)
    return kind, index or 0


def capsule_of(producer: Any) -> Any:
    """None sends a NumPy array that DLPack cannot carry through the buffer protocol."""
    is_array = framework_of(type(producer)) == NUMPY
    if not hasattr(producer, "__dlpack__"):
        return None if is_array else producer
    try:
        try:
            return producer.__dlpack__(max_version=(1, 0))
        except TypeError:
            return producer.__dlpack__()
    except (BufferError, TypeError):
        if is_array:
            return None
        raise


def array_dtype(array: Any) -> int:
    code = dtype_code(array.dtype)
    if code is None:
        raise error_class(TypeError)(f"minic10 has no dtype for NumPy's {array.dtype}")
    return code


def check_export(stream: Any, max_version: Any, device: Any, needs_read_only_flag: bool) -> bool:
    """Checks the arguments of __dlpack__, and returns whether the consumer takes a versioned capsule."""
    versioned = max_version is not None and max_version[0] >= 1
    if stream not in (None, -1) or (device is not None and tuple(device) != (1, 0)):
        raise BufferError(f"minic10 exports only to the CPU, without a stream, not to {device} on {stream}")
    if needs_read_only_flag and not versioned:
        raise BufferError("a legacy DLPack capsule cannot say that the tensor is read-only")
    return bool(versioned)


def numpy_from_buffer(tensor: Any) -> Any:
    return importlib.import_module("numpy").asarray(memoryview(tensor))


def like(example: Any, tensor: Any) -> Any:
    """`tensor` in the library that `example` comes from, if that can take it."""
    if hasattr(example, "__array_namespace__"):
        return example.__array_namespace__().from_dlpack(tensor)
    package = "minic10" if example is None else type(example).__module__.partition(".")[0]
    convert = getattr(sys.modules.get(package), "from_dlpack", None)
    return convert(tensor) if convert else tensor


# torch


def _frameworks_in(value: Any) -> set[int]:
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, (list, tuple)):
        return set().union(*map(_frameworks_in, value))
    return {framework_of(type(value))} - {NONE}


def has_only_torch_tensors(*arguments: Any) -> bool:
    return _frameworks_in(arguments) == {TORCH}


def torch_operator(name: str) -> Any:
    namespace, _, short_name = name.partition("::")
    return getattr(getattr(_torch().ops, namespace), short_name)


def torch_exchange_api() -> Any:
    return getattr(_torch().Tensor, "__dlpack_c_exchange_api__", None)


def torch_flag_descriptors() -> tuple[Any, Any]:
    return _torch().Tensor.requires_grad, _torch().Tensor.is_neg


def torch_thread_count() -> int:
    return int(_torch().get_num_threads())


def is_grad_enabled() -> bool:
    return bool(_torch().is_grad_enabled())


def alias(tensor: Any) -> Any:
    return tensor.detach()


def checked_alias(tensor: Any) -> Any:
    if tensor.requires_grad:
        raise RuntimeError(
            "from_dlpack: the tensor requires grad, and its history cannot be shared; detach it first"
        )
    return alias(tensor)


def torch_capsule(tensor: Any) -> tuple[Any, bool]:
    torch = _torch()
    if tensor.device.type != "cpu":
        raise RuntimeError(
            f"the tensor is on {tensor.device}, but minic10 runs on the CPU only; move it there first"
        )
    if tensor.layout != torch.strided:
        raise RuntimeError(f"minic10 has only strided tensors, not {tensor.layout}; call to_dense() first")
    if dtype_code(tensor.dtype) is None:
        raise error_class(TypeError)(f"minic10 has no dtype for {tensor.dtype}")
    is_bool = tensor.dtype == torch.bool
    return torch.utils.dlpack.to_dlpack(tensor.view(torch.uint8) if is_bool else tensor), is_bool


def torch_from_capsule(capsule: Any, is_bool: bool) -> Any:
    tensor = _torch().utils.dlpack.from_dlpack(capsule)
    return tensor.view(_torch().bool) if is_bool else tensor


def torch_view(base: Any, sizes: Any, strides: Any, offset: int) -> Any:
    return base.as_strided(sizes, strides, base.storage_offset() + offset)


def torch_restride(tensor: Any, sizes: Any, strides: Any, offset: int) -> None:
    tensor.as_strided_(sizes, strides, tensor.storage_offset() + offset)


def torch_grow(tensor: Any, value: Any) -> None:
    tensor.resize_(value.shape).copy_(value)


def torch_set(tensor: Any, value: Any) -> None:
    tensor.set_(value)


def bump_version(tensor: Any) -> None:
    if tensor.is_inference():
        return
    increment = getattr(_torch().autograd.graph, "increment_version", None)
    if increment:
        increment(tensor)
    else:
        # An in-place operator on an empty view counts as a write, and changes nothing.
        tensor.detach().as_strided((0,), (1,)).zero_()


def meta_geometry(tensor: Any) -> tuple[Any, Any, int | None]:
    return tuple(tensor.shape), tensor.stride(), dtype_code(tensor.dtype)


def meta_tensor(sizes: Any, strides: Any, dtype: int) -> Any:
    return _torch().empty_strided(sizes, strides, dtype=enumerator("dtype", dtype, TORCH), device="meta")
