"""Sharing memory with torch and NumPy. These also run under every torch release of the matrix."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
import torch

import minic10

NAMES = ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64", "bool"]


@pytest.mark.parametrize("name", [*NAMES, "bfloat16"])
def test_torch_round_trip_shares_memory(name):
    theirs = torch.arange(12).to(getattr(torch, name)).view(3, 4)[1:, ::2].T
    ours = minic10.from_dlpack(theirs)
    back = ours.torch()
    assert (ours.dtype.name, ours.tolist()) == (name, theirs.tolist())
    assert (back.dtype, back.stride(), back.data_ptr()) == (theirs.dtype, theirs.stride(), theirs.data_ptr())


@pytest.mark.parametrize("name", NAMES)
def test_numpy_round_trip_shares_memory(name):
    theirs = np.arange(12).astype(name).reshape(3, 4)[1:, ::2].T
    back = minic10.from_dlpack(theirs).numpy()
    assert back.__array_interface__ == theirs.__array_interface__


def test_other_libraries_can_consume_and_produce():
    ours = minic10.arange(3.0)
    assert torch.from_dlpack(ours).data_ptr() == np.from_dlpack(ours).ctypes.data == ours.data_ptr()
    for capsule in (ours.__dlpack__(), ours.__dlpack__(max_version=(1, 2))):
        assert minic10.from_dlpack(capsule).data_ptr() == ours.data_ptr()
        with pytest.raises(TypeError, match="not used before"):
            minic10.from_dlpack(capsule)


def test_a_producer_with_only_the_legacy_capsule():
    class Legacy:
        def __dlpack__(self, stream=None):
            return np.arange(3).__dlpack__()

    assert minic10.from_dlpack(Legacy()).tolist() == [0, 1, 2]


def test_each_side_keeps_the_other_alive():
    array = np.arange(1000.0)
    watcher = weakref.ref(array)
    chain = minic10.from_dlpack(array)[10:].torch()
    unused_capsule = minic10.from_dlpack(array).__dlpack__()
    del array
    assert watcher() is not None and chain[0] == 10
    del chain, unused_capsule
    gc.collect()
    assert watcher() is None


def test_memory_outlives_the_tensor_being_pointed_elsewhere():
    theirs = torch.ones(1 << 20)
    ours = minic10.from_dlpack(theirs)
    theirs.data = torch.zeros(1)
    assert ours.sum().item() == 1 << 20


def test_requires_grad_is_refused():
    with pytest.raises(RuntimeError, match="requires grad"):
        minic10.from_dlpack(torch.ones(1, requires_grad=True))


def test_the_conjugate_bit_is_refused_with_its_dtype():
    with pytest.raises(RuntimeError, match=r"no .*complex"):
        minic10.from_dlpack(torch.tensor([1 + 2j]).conj())


def test_the_negative_bit_is_applied():
    negated = torch.tensor([1 + 2j]).conj().imag
    assert negated.is_neg() and minic10.from_dlpack(negated).tolist() == [-2]


def test_negative_strides_give_a_copy_that_cannot_lose_a_write():
    array = np.arange(6).reshape(2, 3)[::-1, ::-2]
    assert minic10.from_dlpack(array).tolist() == array.tolist()
    with pytest.raises(RuntimeError, match="the original would not change"):
        minic10.from_dlpack(array).add_(1)
    with pytest.raises(ValueError, match="negative strides cannot be shared"):
        minic10.from_dlpack(array, copy=False)
    assert minic10.from_dlpack(array, copy=True).add_(1).tolist() == (array + 1).tolist()


def test_a_read_only_array_stays_unwritten_on_every_route():
    array = np.frombuffer(bytes(8), dtype="float32")
    ours = minic10.from_dlpack(array)
    assert ours.data_ptr() == array.ctypes.data and not ours.numpy().flags.writeable
    with pytest.raises(RuntimeError, match=r"fill_: .* read-only"):
        ours[1:].fill_(1)
    with pytest.raises(BufferError, match="read-only"):
        ours.__dlpack__(copy=False)
    ours.torch().add_(1)
    torch.from_dlpack(ours).add_(1)
    assert not array.any()


def test_a_write_bumps_torchs_version():
    saved = torch.ones(2)
    loss = (torch.ones(2, requires_grad=True) * saved).sum()
    minic10.from_dlpack(saved)[0] = 5
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_tensors_have_no_version_to_bump():
    with torch.inference_mode():
        theirs = torch.ones(1)
    minic10.from_dlpack(theirs).add_(1)
    assert theirs.item() == 2


def test_numpy_has_no_bfloat16():
    for convert in (minic10.Tensor.numpy, np.asarray):
        with pytest.raises(TypeError, match="NumPy has no bfloat16"):
            convert(minic10.ones(1, dtype=minic10.bfloat16))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: np.ones(1, "uint32"), "no unsigned dtype of 32 bits"),
        (lambda: np.ones(1, ">f4"), "no dtype for NumPy's >f4"),
        (lambda: np.array([None]), "no dtype for NumPy's object"),
        (lambda: np.zeros(9, "uint8")[1:].view("float32"), "not aligned"),
        (lambda: np.zeros(2, "i4,i1")["f0"], "not a whole number of elements"),
        (lambda: torch.ones(1, device="meta"), "is on meta"),
        (lambda: torch.ones(1).to_sparse(), "only strided"),
        (lambda: [1], "a list has no __dlpack__"),
    ],
)
def test_what_cannot_be_shared_says_why(make, message):
    with pytest.raises(RuntimeError, match=message):
        minic10.from_dlpack(make())


def test_a_tensor_on_a_gpu_is_refused(probe):
    class OnGpu:
        def __dlpack_device__(self):
            return 2, 1

        def __dlpack__(self, **options):
            raise AssertionError("the device is known without exporting")

    with pytest.raises(RuntimeError, match="on cuda:1, but minic10 runs on the CPU only"):
        probe.clone(OnGpu())

    # torch's exchange API reports the device in the tensor itself, as this capsule now does.
    capsule = np.ones(1).__dlpack__()
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    ctypes.c_int32.from_address(pointer_of(capsule, b"dltensor") + 8).value = 2
    with pytest.raises(RuntimeError, match="on cuda:0"):
        minic10.from_dlpack(capsule)
