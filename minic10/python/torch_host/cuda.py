"""What core/Cuda.h asks of torch. A stream crosses as its device, torch's number for it, and its handle."""

from __future__ import annotations

import ctypes
from typing import Any

import torch

_C: Any = torch._C
_CUDA: Any = torch.cuda
_STORAGE: Any = torch.UntypedStorage
_CUDA_DEVICE_TYPE = 1  # torch's number


def require_cuda() -> None:
    if torch.version.cuda is None:
        raise RuntimeError(
            f"this extension needs CUDA, and torch {torch.__version__} was built without it; "
            "install a CUDA build of torch"
        )
    if not hasattr(_C, "_cuda_maybeExchangeDevice"):
        raise RuntimeError(f"minic10 runs CUDA code under torch 2.1 or later, not {torch.__version__}")
    _CUDA.init()


def is_plain_cuda(tensor: Any) -> bool:
    """Whether it differs from an ordinary CPU tensor in its device alone."""
    keys = set(_C._dispatch_key_set(tensor).partition("(")[2].rstrip(")").split(", "))
    ordinary = {"CUDA", "AutocastCUDA"}
    return keys in (ordinary, ordinary | {"ADInplaceOrView", "AutogradCUDA"})


def current_cuda_device() -> int:
    return int(_C._cuda_getDevice())


def exchange_cuda_device(device: int, is_lazy: bool) -> int:
    return int((_C._cuda_maybeExchangeDevice if is_lazy else _C._cuda_exchangeDevice)(device))


def synchronize_cuda(device: int) -> None:
    _CUDA.synchronize(device)


def _stream(device: int, stream_id: int) -> Any:
    return _CUDA.Stream(stream_id=stream_id, device_index=device, device_type=_CUDA_DEVICE_TYPE)


def _id_and_handle(stream: Any) -> tuple[int, int]:
    return stream.stream_id, stream.cuda_stream


def current_cuda_stream(device: int) -> tuple[int, int]:
    return _id_and_handle(_CUDA.current_stream(device))


def set_cuda_stream(device: int, stream_id: int) -> None:
    require_cuda()
    # Python's call also makes the stream's device the current one, and C++'s does not.
    previous = current_cuda_device()
    _CUDA.set_stream(_stream(device, stream_id))
    exchange_cuda_device(previous, is_lazy=True)


def pooled_cuda_stream(device: int, priority: int) -> tuple[int, int]:
    require_cuda()
    return _id_and_handle(_CUDA.Stream(device, priority))


def external_cuda_stream(device: int, handle: int) -> tuple[int, int]:
    require_cuda()
    return _id_and_handle(_CUDA.ExternalStream(handle, device))


def new_cuda_storage(device: torch.device, size: int) -> tuple[Any, int]:
    storage = _STORAGE(size, device=device)
    return storage, storage.data_ptr()


def allocate_cuda_memory(size: int, stream_handle: int) -> int:
    require_cuda()
    return int(_C._cuda_cudaCachingAllocator_raw_alloc(size, stream_handle))


def free_cuda_memory(address: int) -> None:
    _C._cuda_cudaCachingAllocator_raw_delete(address)


def empty_cuda_cache() -> None:
    _CUDA.empty_cache()


def record_cuda_stream(owner: Any, device: int, stream_id: int) -> None:
    if not isinstance(owner, torch.Tensor):
        owner = torch.empty(0, dtype=torch.uint8, device=owner.device).set_(owner)
    owner.record_stream(_stream(device, stream_id))


def device_of_cuda_memory(address: int) -> int:
    require_cuda()
    # cudaPointerAttributes has grown, and has always begun with the kind of memory and its device.
    attributes = (ctypes.c_int64 * 32)()
    # torch loads its CUDA runtime into the global scope.
    _CUDA.check_error(ctypes.CDLL(None).cudaPointerGetAttributes(attributes, ctypes.c_void_p(address)))
    is_known_to_cuda, device = (ctypes.c_int * 2).from_buffer(attributes)
    if not is_known_to_cuda:
        raise ValueError("from_blob: the options say CUDA, and the pointer is to the host's memory")
    return int(device)


def cublas_handle(major_version: int) -> int:
    require_cuda()
    if str(torch.version.cuda).partition(".")[0] != str(major_version):
        raise RuntimeError(
            f"this extension was built for cuBLAS {major_version}, and cannot use the handle of a torch for "
            f"CUDA {torch.version.cuda}; build it with that CUDA"
        )
    return int(_CUDA.current_blas_handle())


def allows_tf32_in_cublas() -> bool:
    return bool(torch.backends.cuda.matmul.allow_tf32)


def seed_cuda(seed: int, of_every_device: bool) -> None:
    (_CUDA.manual_seed_all if of_every_device else _CUDA.manual_seed)(seed % (1 << 64))


def default_cuda_generator(device: int) -> Any:
    require_cuda()
    return _CUDA.default_generators[device]


def take_philox_state(generator: Any, count: int) -> tuple[int, int]:
    if generator.device.type != "cuda":
        raise RuntimeError(f"expected a CUDA generator, and this one is for {generator.device}")
    offset = generator.get_offset()
    # Philox gives four numbers at a time.
    generator.set_offset(offset + (count + 3) // 4 * 4)
    return ctypes.c_int64(generator.initial_seed()).value, ctypes.c_int64(offset).value
