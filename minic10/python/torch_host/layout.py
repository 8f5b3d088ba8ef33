"""Finds where this torch keeps the few facts that every call needs and that Python is too slow to ask for.

No offset is assumed. Each place is found by changing the fact through torch's Python API and seeing which
word changes. If one is not found, the answer is None, and torch runs every operator.
"""

from __future__ import annotations

import ctypes
import os
from typing import Any, NamedTuple

import torch

LOCAL_KEYS_SYMBOL = "_ZN3c104impl26raw_local_dispatch_key_setE"
_WORD = 8
_LONGEST_TENSOR_IMPL = 40  # words


class Layout(NamedTuple):
    """TorchLayout, in Torch.h."""

    impl_offset: int
    keys_offset: int
    plain_keys: int
    inference_keys: int
    view_key: int
    autograd_keys: int
    autograd_offset: int  # of a pointer that is null until the tensor has anything to do with gradients


def torch_library() -> ctypes.CDLL:
    """Symbols of libtorch and libc10 are found through the module that links them."""
    return ctypes.CDLL(torch._C.__file__, mode=os.RTLD_NOLOAD)


def library_handle() -> int:
    return torch_library()._handle


def _word_at(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def _is_one_bit(value: int) -> bool:
    return value != 0 and value & (value - 1) == 0


def _find_layout(local_keys: Any) -> Layout | None:
    with torch.inference_mode():
        view_key, autograd_keys = local_keys
        inference = torch.empty(2, dtype=torch.float32)
    plain = torch.empty(2, dtype=torch.float32)
    other = torch.empty(3, 1, dtype=torch.float64, requires_grad=True)
    special = [torch._neg_view(plain), torch.empty(2, dtype=torch.complex64).conj()]

    for impl_offset in range(0, type(plain).__basicsize__, _WORD):
        if all(_word_at(id(tensor) + impl_offset) == tensor._cdata for tensor in (plain, other)):
            break
    else:
        return None
    for offset in range(0, _LONGEST_TENSOR_IMPL * _WORD, _WORD):
        keys, others, inferences, negated, conjugated = (
            _word_at(tensor._cdata + offset) for tensor in (plain, other, inference, *special)
        )
        if (
            keys == others
            and negated != conjugated
            and all(map(_is_one_bit, (keys ^ negated, keys ^ conjugated, view_key)))
            and inferences == keys & ~(view_key | autograd_keys) != keys
        ):
            break
    else:
        return None

    before = [_word_at(plain._cdata + place) for place in range(0, offset, _WORD)]
    plain.requires_grad = True  # functorch forbids the method
    filled = [
        index * _WORD
        for index, word in enumerate(before)
        if word == 0 and _word_at(plain._cdata + index * _WORD)
    ]
    if len(filled) != 1 or not _word_at(other._cdata + filled[0]):
        return None
    return Layout(impl_offset, offset, keys, inferences, view_key, autograd_keys, filled[0])


def find_layout() -> Layout | None:
    # A new thread would be in none of torch's modes, but it deadlocks if this one is loading a library.
    try:
        local_keys: Any = (ctypes.c_uint64 * 2).in_dll(torch_library(), LOCAL_KEYS_SYMBOL)
        with torch.inference_mode(False):
            entered = local_keys[:]
            local_keys[:] = [0, 0]
            try:
                return _find_layout(local_keys)
            finally:
                local_keys[:] = entered
    except (AttributeError, RuntimeError, ValueError):
        return None
