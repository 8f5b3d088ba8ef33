"""The methods of minic10.Tensor that need no C++ of their own."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

from . import _C, _names, autograd
from ._dtype import dtype
from ._repr import tensor_repr

_BINARY = {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "truediv": "div",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "matmul": "matmul",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}


# `number OP tensor` where the number must not first be narrowed to the tensor's dtype.
_REFLECTED: dict[str, Callable[[Any, Any], Any]] = {
    "add": lambda tensor, number: tensor.add(number),
    "mul": lambda tensor, number: tensor.mul(number),
    "sub": lambda tensor, number: _aten("rsub")(tensor, number),
    "div": lambda tensor, number: tensor.reciprocal().mul(number),
    "floor_divide": lambda tensor, number: _aten("floor_divide")(number, tensor),
    "remainder": lambda tensor, number: _aten("remainder")(number, tensor),
}


def _aten(name: str) -> Any:
    return _C.find_operator(f"aten::{name}")


def public_operator(name: str) -> Any:
    """The solvers from before minic10.linalg give contiguous rows, as their callers may expect."""
    function = _aten(name)
    if name not in ("inverse", "linalg_cholesky", "linalg_inv", "linalg_solve"):
        return function

    def by_rows(*arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        if options.get("out") is not None or options.get("upper"):
            return result
        return result.contiguous() if hasattr(result, "contiguous") else result.copy()

    return by_rows


def _is_operand(value: Any) -> bool:
    return isinstance(value, (int, float)) or hasattr(value, "__dlpack__") or hasattr(value, "item")


def _binary(name: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    function = _aten(name)

    def method(self: Any, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        if not reflected:
            return function(self, other)
        if hasattr(other, "__dlpack__"):
            return function(other if isinstance(other, _C.Tensor) else _C.from_dlpack(other, None), self)
        # torch does narrow it to divide by a floating-point tensor with rounding.
        if name in _REFLECTED and not (name in ("floor_divide", "remainder") and self.is_floating_point()):
            return _REFLECTED[name](self, other)
        return function(_number_beside(self, other), self)

    return method


def _number_beside(tensor: Any, number: Any) -> Any:
    """`number` as a 0-d tensor that promotes with `tensor` as the number itself would."""
    value = _C.tensor(number, None)
    if value.is_floating_point() <= tensor.is_floating_point() and tensor.dtype is not dtype.bool:
        return _C.tensor(number, tensor.dtype)
    return value


def _rebuild(data: bytes, element_type: dtype, shape: tuple[int, ...], requires_grad: bool = False) -> Any:
    tensor = _aten("empty")(shape, dtype=element_type)
    memoryview(_bytes_of(tensor))[:] = data
    return tensor.requires_grad_(requires_grad)


def _bytes_of(tensor: Any) -> Any:
    return tensor.reshape(-1).as_strided((tensor.numel(),), (1,)).view(dtype.uint8)


class _Methods:
    """Each of these is copied to Tensor."""

    __repr__ = tensor_repr
    __array_priority__ = 1000  # `array + tensor` is left to the tensor
    ndim = property(lambda self: len(self.shape))
    T = property(lambda self: self.permute(tuple(reversed(range(self.ndim)))))
    mT = property(lambda self: self.transpose(-2, -1))
    dtype = property(lambda self: dtype(self._dtype))

    def dim(self: Any) -> int:
        return len(self.shape)

    def size(self: Any, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def stride(self: Any, dim: int | None = None) -> Any:
        return self._strides if dim is None else self._strides[dim]

    def is_floating_point(self: Any) -> bool:
        return "float" in self.dtype.name

    def to(self: Any, *targets: Any, **options: Any) -> Any:
        if len(targets) == 1 and (isinstance(targets[0], str) or type(targets[0]).__name__ == "device"):
            return _aten("to")(self, device=targets[0], **options)
        return _aten("to")(self, *targets, **options)

    def where(self: Any, condition: Any, other: Any) -> Any:
        return _aten("where")(condition, self, other)

    def __len__(self: Any) -> int:
        if not self.shape:
            raise TypeError("a 0-d tensor has no length")
        return int(self.shape[0])

    def __iter__(self: Any) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __contains__(self: Any, value: Any) -> bool:
        return bool(self.eq(value).any())

    def __bool__(self: Any) -> bool:
        return bool(self.item())

    def __int__(self: Any) -> int:
        return int(self.item())

    def __float__(self: Any) -> float:
        return float(self.item())

    def __index__(self: Any) -> int:
        if self.numel() != 1:
            raise TypeError(f"a tensor of shape {self.shape} is not an index")
        return operator.index(self.item())

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Any:
        array = self.numpy()
        return array.astype(dtype or array.dtype, copy=bool(copy))

    def __reduce__(self: Any) -> tuple[Any, ...]:
        data = memoryview(_bytes_of(self.detach().contiguous())).tobytes()
        return _rebuild, (data, self.dtype, self.shape, self.requires_grad)


def complete_tensor_class() -> None:
    members: dict[str, Any] = {name: public_operator(name) for name in _names.METHODS}
    members.update(__neg__=members["neg"], __abs__=members["abs"], __invert__=members["bitwise_not"])
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        members[f"__{name}__"] = _binary(name)
    for symbol, name in _BINARY.items():
        members[f"__{symbol}__"] = _binary(name)
        members[f"__r{symbol}__"] = _binary(name, reflected=True)
        if f"{name}_" in members:
            members[f"__i{symbol}__"] = _binary(f"{name}_")
    for name, element_type in dtype.__members__.items():
        if name in ("bool", "short", "int", "long", "half", "bfloat16", "float", "double"):
            members[name] = lambda self, wanted=element_type: self.to(wanted)
    members.update(vars(_Methods), **autograd.TENSOR_MEMBERS)
    for name in members.keys() - vars(type("Empty", (), {})).keys():
        setattr(_C.Tensor, name, members[name])
