"""Gradients of minic10.Tensor, under the names of torch.autograd."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import _C

__all__ = ["backward", "enable_grad", "grad", "is_grad_enabled", "no_grad", "set_grad_enabled"]

is_grad_enabled = _C.is_grad_enabled


@contextlib.contextmanager
def _grad_mode(enabled: bool) -> Iterator[None]:
    with set_grad_enabled(enabled):
        yield


def no_grad() -> contextlib._GeneratorContextManager[None]:
    """A context or a decorator in which this thread records nothing. torch.no_grad is a separate switch."""
    return _grad_mode(False)


def enable_grad() -> contextlib._GeneratorContextManager[None]:
    return _grad_mode(True)


class set_grad_enabled:
    """Takes effect at once. As a context, it also restores the mode."""

    def __init__(self, mode: bool) -> None:
        self._before = is_grad_enabled()
        _C.set_grad_enabled(bool(mode))

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _C.set_grad_enabled(self._before)


def _listed(tensors: Any) -> Sequence[Any]:
    if tensors is None:
        return ()
    return (tensors,) if isinstance(tensors, _C.Tensor) else tuple(tensors)


def _pass(
    outputs: Any, seeds: Any, inputs: Any, retain_graph: bool | None, create_graph: bool
) -> tuple[Any, ...]:
    outputs, seeds = _listed(outputs), _listed(seeds)
    for output, seed in zip(outputs, seeds):
        if isinstance(seed, _C.Tensor) and seed.shape != output.shape:
            raise RuntimeError(
                f"a gradient of shape {seed.shape} does not suit an output of shape {output.shape}"
            )
    if inputs is not None and not _listed(inputs):
        raise RuntimeError("the list of inputs is empty")
    retains = create_graph if retain_graph is None else retain_graph
    return outputs, seeds, _listed(inputs), bool(retains), bool(create_graph)


def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Any = None,
) -> None:
    """Adds the gradient of `tensors` to the `grad` of each leaf, or of each of `inputs`."""
    _C.backward(*_pass(tensors, grad_tensors, inputs, retain_graph, create_graph))


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    allow_unused: bool = False,
) -> tuple[Any, ...]:
    """The gradient of `outputs` for each of `inputs`."""
    return _C.gradients(*_pass(outputs, grad_outputs, inputs, retain_graph, create_graph), bool(allow_unused))


class Node:
    """What `grad_fn` is. It only has a name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<{self._name}>"


class RemovableHandle:
    def __init__(self, tensor: Any, hook: Callable[[Any], Any]) -> None:
        # An in-place write gives the tensor a new list of hooks, so a position would not find this one again.
        hooks = self._hooks = [hook]
        _C.add_hook(tensor, lambda gradient: hooks[0](gradient) if hooks else None)

    def remove(self) -> None:
        self._hooks.clear()


def _grad_fn(tensor: Any) -> Node | None:
    name = _C.grad_fn_name(tensor)
    return None if name is None else Node(name)


def _requires_grad_(tensor: Any, requires_grad: bool = True) -> Any:
    _C.set_requires_grad(tensor, bool(requires_grad))
    return tensor


def _backward(
    tensor: Any,
    gradient: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    backward(tensor, gradient, retain_graph, create_graph, inputs=inputs)


TENSOR_MEMBERS: dict[str, Any] = {
    "requires_grad": property(_C.requires_grad, _requires_grad_),
    "requires_grad_": _requires_grad_,
    "grad": property(_C.grad_of, _C.set_grad),
    "data": property(_C.data_of, _C.set_data),
    "grad_fn": property(_grad_fn),
    "is_leaf": property(lambda tensor: _C.grad_fn_name(tensor) is None),
    "retains_grad": property(_C.retains_grad),
    "retain_grad": lambda tensor: _C.retain_grad(tensor),
    "register_hook": lambda tensor, hook: RemovableHandle(tensor, hook),
    "backward": _backward,
}
