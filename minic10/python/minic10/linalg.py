"""The linalg_ operators under the names of torch.linalg, and with its strides."""

from __future__ import annotations

from typing import Any

from . import _C, _names

__all__ = [name.removeprefix("linalg_") for name in _names.FUNCTIONS if name.startswith("linalg_")]
globals().update({name: _C.find_operator(f"aten::linalg_{name}") for name in __all__})


def __getattr__(name: str) -> Any:
    raise AttributeError(f"minic10.linalg has no `{name}`; it has {', '.join(sorted(__all__))}")
