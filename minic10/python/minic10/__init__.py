"""A small tensor runtime with libtorch's object model. See minic10.cpp_extension for building extensions."""

from __future__ import annotations

import os as _os
from typing import Any

from . import _C, _dtype, _names, _tensor, autograd, linalg
from ._C import Tensor, get_num_threads, manual_seed, set_num_threads, simd_level, version_string
from ._dtype import dtype
from ._library import load_library, ops
from .autograd import enable_grad, is_grad_enabled, no_grad, set_grad_enabled

__version__ = version_string().split()[0]
# For find_package(Torch), as torch.utils.cmake_prefix_path is.
cmake_prefix_path = _os.path.join(_os.path.dirname(__file__), "share", "minic10")
__all__ = [
    "Tensor",
    "autograd",
    "cmake_prefix_path",
    "dtype",
    "enable_grad",
    "from_dlpack",
    "get_num_threads",
    "is_grad_enabled",
    "linalg",
    "load_library",
    "manual_seed",
    "no_grad",
    "ops",
    "set_grad_enabled",
    "set_num_threads",
    "simd_level",
    "tensor",
    "version_string",
]


def tensor(data: Any, dtype: Any = None, *, requires_grad: bool = False) -> Any:
    """A new tensor with a copy of `data`: a number, nested sequences, or another library's tensor."""
    if not hasattr(data, "__dlpack__"):
        return _C.tensor(data, dtype).requires_grad_(requires_grad)
    copy = from_dlpack(data.detach() if isinstance(data, Tensor) else data, copy=True)
    return (copy if dtype is None else copy.to(dtype)).requires_grad_(requires_grad)


def from_dlpack(source: Any, *, copy: Any = None) -> Any:
    """A tensor on the memory of `source`.

    Negative strides and torch's negative bit cannot be shared. They give a read-only copy, or an error with
    copy=False. With copy=True the result is always an independent, writable tensor.
    """
    return _C.from_dlpack(source, copy)


_tensor.complete_tensor_class()
# As in torch, some of these hide Python's built-ins, so they stay out of __all__.
globals().update(
    {name: _tensor.public_operator(name) for name in _names.FUNCTIONS}, **_dtype.dtype.__members__
)
