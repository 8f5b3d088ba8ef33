"""What Attachment.cpp asks of torch's tensors, where torch's C interface has no answer."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

_C: Any = torch._C
_TENSOR: Any = torch.Tensor

# StorageImpl::Trait and TensorImpl::Origin
TRACKED, INFERENCE, HOSTED, SYMBOLIC = 8, 16, 32, 64
VIEW_WITHOUT_GRAD, UNTRACKED_VIEW = 2, 4

# By the values of the C++ enumerations. A release may lack some.
_DTYPE_NAMES = """uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool
    qint8 quint8 qint32 bfloat16 quint4x2 quint2x4 bits1x8 bits2x4 bits4x2 bits8 bits16 float8_e5m2
    float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz uint16 uint32 uint64 uint1 uint2 uint3 uint4 uint5 uint6
    uint7 int1 int2 int3 int4 int5 int6 int7 float8_e8m0fnu float4_e2m1fn_x2"""
_LAYOUT_NAMES = "strided sparse_coo sparse_csr _mkldnn sparse_csc sparse_bsr sparse_bsc jagged"
DTYPES = tuple(getattr(torch, name, None) for name in _DTYPE_NAMES.split())
LAYOUTS = tuple(getattr(torch, name, None) for name in _LAYOUT_NAMES.split())
MEMORY_FORMATS = (torch.contiguous_format, torch.preserve_format, torch.channels_last, torch.channels_last_3d)

TENSOR_TYPE, PARAMETER_TYPE, DEVICE_TYPE = torch.Tensor, torch.nn.Parameter, torch.device
REQUIRES_GRAD = torch.Tensor.requires_grad
FORWARD_AD = vars(torch.autograd.forward_ad)
is_grad_enabled, set_grad_enabled = torch.is_grad_enabled, _C._set_grad_enabled
get_default_dtype, get_num_threads = torch.get_default_dtype, torch.get_num_threads
get_default_device = _C._get_default_device
is_function_mode_enabled = _C._is_torch_function_mode_enabled
# Despite its name, it leaves the handle to the caller.
copy_handle = getattr(getattr(_C, "_aoti", None), "alloc_tensor_by_stealing_from_void_ptr", None)

_storage_of = getattr(_TENSOR, "untyped_storage", None) or _TENSOR._storage


def quietly(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """A call from C++ is below __torch_function__, so neither subclasses nor such modes may see it."""
    with _C.DisableTorchFunction():
        return function(*arguments, **keywords)


@contextlib.contextmanager
def _untraced() -> Iterator[None]:
    tracing = _C._get_tracing_state()
    _C._set_tracing_state(None)
    try:
        yield
    finally:
        _C._set_tracing_state(tracing)


def _memory_of(tensor: Any) -> tuple[int, int]:
    try:
        storage = _storage_of(tensor)
        if storage.device.type != "meta":
            return storage.data_ptr(), storage.nbytes()
    except RuntimeError:
        pass  # sparse, or a wrapper
    return 0, 0


def describe(tensor: Any, is_plain: bool, with_sizes: bool) -> tuple[Any, ...]:
    """Description, in Torch.h."""
    if _C._get_tracing_state():
        with _untraced():
            return describe(tensor, is_plain, with_sizes)
    # Through the base class, since C++ does not see what a subclass overrides.
    seen: Any = super(torch.Tensor, tensor)
    traits = TRACKED * seen.requires_grad + INFERENCE * seen.is_inference()
    if is_plain:
        storage = _storage_of(tensor)
        memory = storage.data_ptr(), storage.nbytes()
        return *memory, seen.storage_offset(), seen.shape, seen.stride(), seen.dtype, None, traits
    offset, sizes, strides = 0, (0,) * seen.dim(), (0,) * seen.dim()
    if not with_sizes and (seen.is_nested or getattr(seen, "_has_symbolic_sizes_strides", False)):
        traits |= SYMBOLIC
    else:
        sizes = tuple(map(int, seen.shape))
        if seen.layout == torch.strided:
            offset, strides = int(seen.storage_offset()), tuple(map(int, seen.stride()))
    return *_memory_of(tensor), offset, sizes, strides, seen.dtype, str(seen.device), traits | HOSTED


def allocate(sizes: Any, strides: Any, dtype: Any) -> tuple[Any, int]:
    tensor = torch.empty_strided(sizes, strides, dtype=dtype, device="cpu")
    memory = _memory_of(tensor)
    return tensor, memory[0]


def restride(tensor: Any, sizes: Any, strides: Any, offset: int) -> None:
    """Unlike as_strided_, this counts as no write."""
    with torch.inference_mode(tensor.is_inference()):
        tensor.data = tensor.as_strided(sizes, strides, offset)


def on_bytes(memory: Any, dtype: Any, sizes: Any, strides: Any, offset: int) -> Any:
    """A tensor that is no view, on the storage of `memory`."""
    tensor = torch.empty(0, dtype=dtype, device=memory.device)
    tensor.data = torch.empty_like(tensor).set_(_storage_of(memory), offset, sizes, strides)
    return tensor


def storage_of(tensor: Any) -> Any:
    return _storage_of(tensor)


def view_of(base: Any, storage: Any, dtype: Any, sizes: Any, strides: Any, offset: int, origin: int) -> Any:
    """The view that minic10 made of `base`, at a time when that was on `storage`."""
    if storage is None:
        storage = _storage_of(base)
    if dtype != base.dtype or storage._cdata != _storage_of(base)._cdata:
        return torch.empty(0, dtype=dtype, device="cpu").set_(storage, offset, sizes, strides)
    if origin & UNTRACKED_VIEW:
        return base.detach().as_strided(sizes, strides, offset).detach()
    with torch.set_grad_enabled(not origin & VIEW_WITHOUT_GRAD):
        return base.as_strided(sizes, strides, offset)


def count_writes(tensor: Any, count: int) -> None:
    if tensor.is_inference():
        return
    increment = getattr(torch.autograd.graph, "increment_version", None)
    for _ in range(count):
        if increment:
            increment(tensor)
        else:
            # An in-place operator on an empty view counts as a write, and changes nothing.
            tensor.detach().as_strided((0,), (1,)).zero_()


def increment_version(tensor: Any) -> None:
    count_writes(tensor, 1)


def was_written(stand_in: Any, address: int, sizes: Any) -> bool:
    """For a tensor that stood in for another library's array."""
    if (
        stand_in.requires_grad
        or stand_in.shape != sizes
        or (stand_in.numel() and stand_in.data_ptr() != address)
    ):
        raise RuntimeError(
            "only a torch tensor can be given a gradient, another shape or other memory in place"
        )
    return bool(stand_in.is_inference() or stand_in._version)


def holds_the_same(a: Any, b: Any) -> bool:
    return a.shape == b.shape and bool(torch.isclose(a, b, 0, 0, equal_nan=True).all())


def fixed_number(symbolic: Any) -> float:
    """Has torch's compiler assume the present value of a symbolic number."""
    kind = {"SymFloat": float, "SymBool": bool}.get(type(symbolic).__name__, int)
    return kind(symbolic)


def layout_code_of(tensor: Any) -> int:
    return LAYOUTS.index(tensor.layout)
