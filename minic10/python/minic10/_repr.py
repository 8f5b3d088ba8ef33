"""repr() of a tensor, in the style of torch's."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

_PREFIX = "tensor("
_WIDTH = 80
_SUMMARISE_ABOVE = 1000
_EDGE = 3


def _shown(tensor: Any, summarise: bool) -> Any:
    """The elements to print as nested lists, with Ellipsis for those that are left out."""
    if not summarise or tensor.ndim == 0:
        return tensor.tolist()
    size = len(tensor)
    indices = range(size) if size <= 2 * _EDGE else [*range(_EDGE), ..., *range(size - _EDGE, size)]
    return [index if index is ... else _shown(tensor[index], True) for index in indices]


def _flat(nested: Any) -> Iterator[Any]:
    if isinstance(nested, list):
        for item in nested:
            yield from _flat(item)
    elif nested is not ...:
        yield nested


def _number_format(values: list[Any]) -> tuple[Callable[[Any], str], int]:
    if not isinstance(values[0], float):
        return str, max(len(str(value)) for value in values)
    ordinary = [value for value in values if math.isfinite(value) and value != 0]
    smallest, largest = min(map(abs, ordinary), default=1), max(map(abs, ordinary), default=1)
    if largest / smallest > 1000 or largest > 1e8 or smallest < 1e-4:
        pattern = "{:.4e}"
    else:
        pattern = "{:#.0f}" if all(value.is_integer() for value in ordinary) else "{:.4f}"
    return pattern.format, max((len(pattern.format(value)) for value in ordinary), default=1)


def _layout(nested: Any, rank: int, indent: int, show: Callable[[Any], str], width: int) -> str:
    if nested is ...:
        return "..." if rank else " ..."
    if rank == 0:
        return show(nested).rjust(width)
    parts = [_layout(item, rank - 1, indent + 1, show, width) for item in nested]
    if rank == 1:
        per_line = max((_WIDTH - indent) // (width + 2), 1)
        parts = [", ".join(parts[start : start + per_line]) for start in range(0, len(parts), per_line)]
    return "[" + ("," + "\n" * max(rank - 1, 1) + " " * (indent + 1)).join(parts) + "]"


def tensor_repr(tensor: Any) -> str:
    has_values = tensor.numel() > 0 and tensor.device == "cpu"
    notes = [] if tensor.device == "cpu" else [f"device='{tensor.device}'"]
    if has_values:
        nested = _shown(tensor.detach(), tensor.numel() > _SUMMARISE_ABOVE)
        body = _layout(nested, tensor.ndim, len(_PREFIX), *_number_format(list(_flat(nested))))
    else:
        body = "[]" if tensor.device == "cpu" else "..."
        notes += [f"size={tensor.shape}"] * (tensor.shape != (0,))
    if tensor.dtype.name not in (("float32", "int64", "bool") if has_values else ("float32",)):
        notes.append(f"dtype={tensor.dtype}")
    if tensor.requires_grad:
        notes.append("requires_grad=True" if tensor.is_leaf else f"grad_fn={tensor.grad_fn}")
    text = _PREFIX + body
    for note in notes:
        fits = len(text.rpartition("\n")[2]) + len(note) + 4 <= _WIDTH
        text += (", " if fits else ",\n" + " " * len(_PREFIX)) + note
    return text + ")"
