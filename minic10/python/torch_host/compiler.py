"""Keeps torch.compile out of this module. It compiles any Python frame that starts while it is active."""

from __future__ import annotations

import types
from typing import Any

import torch

_C: Any = torch._C


def hide_from_compiler(code: types.CodeType) -> None:
    frames = getattr(getattr(_C, "_dynamo", None), "eval_frame", None)
    if frames is None:
        return
    if hasattr(frames, "set_code_exec_strategy"):
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(code, frames._FrameExecStrategy(skip, skip))
    else:
        frames.skip_code(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            hide_from_compiler(constant)
