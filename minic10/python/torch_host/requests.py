"""The rest of HostRequest, in core/Host.h: torch's switches and generators, and facts about a tensor."""

from __future__ import annotations

import contextlib
from typing import Any

import torch

_C: Any = torch._C
_SEED_RANGE = 1 << 64

is_pinned, is_conj, is_neg = torch.Tensor.is_pinned, torch.Tensor.is_conj, torch.Tensor.is_neg
set_thread_count, set_default_dtype = torch.set_num_threads, torch.set_default_dtype


def version_of(tensor: Any) -> int:
    return int(tensor._version)


def is_view(tensor: Any) -> bool:
    return bool(tensor._is_view())


def is_alias_of(a: Any, b: Any) -> bool:
    return bool(_C._is_alias_of(a, b))


def is_nested(tensor: Any) -> bool:
    return bool(tensor.is_nested)


def cuda_device_count() -> int:
    return torch.cuda.device_count()


def determinism() -> tuple[bool, bool]:
    return torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()


def _entered(guard: Any) -> contextlib.ExitStack:
    stack = contextlib.ExitStack()
    if hasattr(guard, "__enter__"):
        stack.enter_context(guard)
    else:
        stack.callback([guard].clear)  # older releases' guards last as long as the object
    return stack


def _exclude(stack: contextlib.ExitStack, key: str) -> contextlib.ExitStack:
    stack.callback(
        _C._dispatch_tls_set_dispatch_key_excluded, key, _C._dispatch_tls_is_dispatch_key_excluded(key)
    )
    _C._dispatch_tls_set_dispatch_key_excluded(key, True)
    return stack


def enter_inference_mode(enabled: bool) -> contextlib.ExitStack:
    return _entered(_C._InferenceMode(enabled))


def enter_below_autograd(and_views_and_writes: bool) -> contextlib.ExitStack:
    if not and_views_and_writes:
        return _entered(_C._AutoDispatchBelowAutograd())
    if hasattr(_C, "_AutoDispatchBelowADInplaceOrView"):
        return _entered(_C._AutoDispatchBelowADInplaceOrView())
    return _exclude(enter_below_autograd(False), "ADInplaceOrView")


def enter_without_key(key: str) -> contextlib.ExitStack:
    if key.startswith("Autograd"):
        return enter_below_autograd(False)
    return _exclude(contextlib.ExitStack(), key)


def enter_without_autocast() -> contextlib.ExitStack:
    return _entered(_C._DisableAutocast())


def leave_guard(stack: contextlib.ExitStack) -> None:
    stack.close()


def is_autocast_enabled(device: torch.device) -> bool:
    if hasattr(torch, "get_autocast_dtype"):
        return torch.is_autocast_enabled(device.type)
    return torch.is_autocast_cpu_enabled() if device.type == "cpu" else torch.is_autocast_enabled()


def autocast_dtype(device: torch.device) -> torch.dtype:
    if hasattr(torch, "get_autocast_dtype"):
        return torch.get_autocast_dtype(device.type)
    return torch.get_autocast_cpu_dtype() if device.type == "cpu" else torch.get_autocast_gpu_dtype()


def manual_seed(seed: int) -> None:
    torch.manual_seed(seed % _SEED_RANGE)


def is_generator(value: Any) -> bool:
    return isinstance(value, torch.Generator)


def default_generator() -> torch.Generator:
    return torch.default_generator


def new_generator() -> torch.Generator:
    return torch.Generator()


def generator_seed(generator: torch.Generator) -> int:
    seed = generator.initial_seed()
    return seed - _SEED_RANGE if seed >= _SEED_RANGE // 2 else seed


def seed_generator(generator: torch.Generator, seed: int) -> None:
    generator.manual_seed(seed % _SEED_RANGE)
