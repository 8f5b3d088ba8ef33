"""autograd::Engine on torch's engine. TorchEngine.cpp calls these."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

_C: Any = torch._C


def set_requires_grad(tensor: Any, value: bool) -> None:
    tensor.requires_grad_(value)


def set_attribute(tensor: Any, name: str, value: Any) -> None:
    setattr(tensor, name, value)


def get_attribute(tensor: Any, name: str) -> Any:
    return getattr(tensor, name)


def grad_fn_name(tensor: Any) -> str | None:
    return None if tensor.grad_fn is None else str(tensor.grad_fn.name())


def retain_grad(tensor: Any) -> None:
    tensor.retain_grad()


class _Hook:
    """A removed hook stays in its place, so that the positions of the others hold."""

    __torch_unserializable__ = True

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function: Callable[[Any], Any] | None = function

    def __call__(self, gradient: Any) -> Any:
        return self.function(gradient) if self.function else None


def _hooks_of(tensor: Any) -> list[_Hook]:
    return [hook for hook in (tensor._backward_hooks or {}).values() if isinstance(hook, _Hook)]


def add_hook(tensor: Any, function: Callable[[Any], Any]) -> int:
    tensor.register_hook(_Hook(function))
    return len(_hooks_of(tensor)) - 1


def remove_hook(tensor: Any, position: int) -> None:
    hooks = _hooks_of(tensor)
    if position >= len(hooks):
        raise RuntimeError(f"remove_hook: there is no hook at position {position}")
    hooks[position].function = None


def accumulate(outputs: Any, seeds: Any, inputs: Any, retain_graph: bool, create_graph: bool) -> None:
    torch.autograd.backward(outputs, seeds, retain_graph, create_graph, inputs=inputs or None)


def gradients(
    outputs: Any, seeds: Any, inputs: Any, retain_graph: bool, create_graph: bool, allow_unused: bool
) -> Any:
    return torch.autograd.grad(outputs, inputs, seeds, retain_graph, create_graph, allow_unused=allow_unused)


def _forward(context: Any, finished: Any, *inputs: Any) -> Any:
    context.run_backward, outputs, to_save, dirty, non_differentiable, materialize_grads = finished
    context.is_absent = [tensor is None for tensor in inputs]
    context.save_for_backward(*to_save)
    context.mark_dirty(*dirty)
    context.mark_non_differentiable(*non_differentiable)
    context.set_materialize_grads(materialize_grads)
    return tuple(outputs)


def _backward(context: Any, *output_gradients: Any) -> Any:
    found = context.run_backward(context, output_gradients)
    return None, *(None if absent else gradient for absent, gradient in zip(context.is_absent, found))


@functools.cache
def _function_named(name: str) -> Any:
    members = {"forward": staticmethod(_forward), "backward": staticmethod(_backward)}
    function: Any = type(name, (torch.autograd.Function,), members)
    # As libtorch's nodes show themselves.
    function._backward_cls.__name__ = "CppFunction"
    function._backward_cls.name = lambda _: name
    return function


def record(name: str, inputs: Any, *finished: Any) -> Any:
    # A trace has the operators that forward ran, and could not replay this step.
    tracing = _C._get_tracing_state()
    _C._set_tracing_state(None)
    try:
        results = _function_named(name).apply(finished, *inputs)
    finally:
        _C._set_tracing_state(tracing)
    # Without a graph, torch 1 would detach an input that was written.
    outputs, dirty = finished[1], {id(tensor) for tensor in finished[3]}
    return [output if id(output) in dirty else result for output, result in zip(outputs, results)]


def needs_input_grad(context: Any, index: int) -> bool:
    if not context.needs_input_grad[1:][index]:
        return False
    node = context.next_functions[index - sum(context.is_absent[:index])][0]
    try:
        return bool(_C._will_engine_execute_node(node))
    except RuntimeError:
        return True  # torch declines to answer only for a leaf that autograd.grad was asked about
