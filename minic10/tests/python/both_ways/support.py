"""What the cases share, and how an outcome is made comparable."""

import contextlib
import warnings

import torch

CASES = {}


def case(function=None, *, since="1.13", raises=False):
    """`raises` says that libtorch raises too. Otherwise an error in both builds would pass unnoticed."""
    if function is None:
        return lambda function: case(function, since=since, raises=raises)
    CASES[function.__name__] = function
    function.since, function.raises = since, raises
    return function


def observed(value):
    if isinstance(value, torch.Tensor):
        facts = [
            type(value).__name__,
            str(value.dtype),
            list(value.shape),
            value.requires_grad,
            value.is_inference(),
        ]
        if value.is_meta:
            return facts
        dense = value.dequantize() if value.is_quantized else value.detach().to_dense().resolve_conj()
        numbers = torch.view_as_real(dense) if dense.is_complex() else dense
        return [
            *facts,
            value.is_sparse or list(value.stride()),
            [f"{round(x, 5) + 0:.4g}" for x in numbers.double().flatten().tolist()],
        ]
    if isinstance(value, dict):
        return observed(list(value.items()))
    if isinstance(value, (list, tuple)):
        return [observed(item) for item in value]
    return value if isinstance(value, (bool, int, float, str, type(None))) else str(value)


def outcome(name, extension):
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return observed(CASES[name](extension))
        except (RuntimeError, ValueError, IndexError) as error:
            if not CASES[name].raises:
                raise
            return f"raises {type(error).__module__}.{type(error).__name__}"


def ops(extension):
    return getattr(torch.ops, extension.__name__)


def ramp(*shape):
    return torch.arange(1.0, torch.Size(shape or [3]).numel() + 1).reshape(shape or [3]).clone()


def leaf(*shape):
    return ramp(*shape).requires_grad_()


def with_gradients(result, *leaves):
    return result, torch.autograd.grad(result.sum(), leaves, allow_unused=True)


@contextlib.contextmanager
def switched(get, put, value):
    before = get()
    put(value)
    try:
        yield
    finally:
        put(before)
