"""What the extension must do under the recording runtime. test_cuda.py runs this on each build of it."""

import contextlib
import functools
import gc
import os
from pathlib import Path

import pytest
import recording
import torch

# An extension is imported after torch.
# isort: split
import on_gpu

IS_MINIC10 = Path(on_gpu.__file__).parent.name == "ours"
HAS_TORCHS_CUDA = os.environ["TOOLKIT_MAJOR"] == torch.version.cuda.partition(".")[0]


@pytest.fixture(scope="module")
def side():
    """A stream for each device."""
    return [torch.cuda.Stream(0), torch.cuda.Stream(1)]


@pytest.fixture(autouse=True)
def journal(request, side):
    """Gives the new lines on each call. All of them go to the file $JOURNAL, to compare the builds."""
    whole = [f"# {request.node.name}"]

    def take():
        whole.extend(lines := recording.take_journal())
        return lines

    yield take
    take()
    with open(os.environ["JOURNAL"], "a") as file:
        print(*whole, sep="\n", file=file)
    assert (torch.cuda.current_device(), torch.cuda.current_stream()) == (0, torch.cuda.default_stream())


def matrix(device=0, dtype=torch.float32):
    return torch.empty(30, 10, device=device, dtype=dtype)


def affine_into(result, stream=None):
    handle = stream.cuda_stream if stream else 0
    return (
        f"launch affine 3x1x1 128x1x1 0 into {recording.offset_of(result)} on {result.device.index}/{handle}"
    )


def places(lines):
    return [line.rpartition(" on ")[2] for line in lines]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
def test_a_kernel_writes_into_memory_of_torchs_allocator(journal, dtype, mode):
    with mode():
        x = matrix(dtype=dtype)
        before = torch.cuda.memory_allocated()
        result = on_gpu.affine(x, 2, 128)
    assert journal() == [affine_into(result)]
    assert (result.dtype, result.shape, result.is_inference()) == (dtype, x.shape, x.is_inference())
    assert torch.cuda.memory_allocated() - before >= result.nbytes
    del result
    assert torch.cuda.memory_allocated() == before


@pytest.mark.parametrize(
    "call",
    [lambda x: on_gpu.affine(x, 2, 128), torch.ops.on_gpu.affine, on_gpu.without_gil, on_gpu.differentiable],
    ids=["pybind11", "torch.ops", "without the GIL", "Function"],
)
def test_it_runs_on_the_tensors_device_and_that_devices_stream(journal, side, call):
    with torch.cuda.stream(side[1]), torch.cuda.stream(side[0]):
        result = call(matrix(device=1))
        assert torch.cuda.current_device() == 0
    lines = journal()
    assert lines[-1] == affine_into(result, side[1])
    assert set(places(lines)) == {f"1/{side[1].cuda_stream}"}


def test_the_stream_is_read_at_each_use(journal, side):
    with contextlib.ExitStack() as stack:
        on_gpu.around(matrix(), lambda: stack.enter_context(torch.cuda.stream(side[0])))
    assert places(journal()) == ["0/0", f"0/{side[0].cuda_stream}"]


def test_a_new_thread_has_the_default_stream(journal, side):
    with torch.cuda.stream(side[1]):
        result = on_gpu.on_a_thread(matrix(device=1))
    assert journal() == [affine_into(result)]


def test_backward_runs_on_the_stream_of_forward(journal, side):
    x = matrix(device=1).requires_grad_()
    with torch.cuda.stream(side[1]):
        result = on_gpu.differentiable(x)
    journal()
    result.backward(torch.empty_like(result))
    assert places(line for line in journal() if "launch affine" in line) == [f"1/{side[1].cuda_stream}"]
    assert x.grad.device == x.device


def test_the_generic_guard_switches_the_device(journal):
    result = on_gpu.row_maxima(matrix(device=1).t())
    copy, launch = journal()
    assert places([copy]) == ["1/0"]
    assert launch == f"launch row_maxima 10x1x1 32x1x1 0 into {recording.offset_of(result)} on 1/0"


def test_guards_nest_and_restore(side):
    first, second = (stream.cuda_stream for stream in side)
    with torch.cuda.stream(side[0]):
        seen = on_gpu.guards(second)
        assert torch.cuda.current_stream() == side[0]
    start = (0, first)
    assert seen == [start, (1, 0), start, (1, second), (0, 0), start, (1, second), start]


def test_an_exception_undoes_a_guard():
    with pytest.raises(RuntimeError, match="on purpose"):
        on_gpu.throws_under_a_guard()
    assert torch.cuda.current_stream(1) == torch.cuda.default_stream(1)


@pytest.mark.parametrize("is_urgent", [False, True])
def test_a_side_stream_with_events(journal, is_urgent):
    x = matrix(device=1)
    result, stream = on_gpu.on_a_side_stream(x, is_urgent)
    main, other = "1/0", f"1/{stream}"
    lines = journal()
    assert [line.split()[0] for line in lines] == ["record", "wait", "launch", "launch", "record", "wait"]
    assert places(lines) == [main, other, other, other, other, main]
    # The allocator learns when the streams that it was told of are done.
    del x, result
    assert journal() == [f"record an event on {other}", f"record an event on {main}"]


@pytest.mark.parametrize("dtype", ["float16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats(journal, dtype):
    result = on_gpu.narrowed(torch.empty(4, 50, 6, device=1)[:, :, :3], getattr(torch, dtype))
    assert journal() == [f"launch narrow 2x1x1 512x1x1 0 into {recording.offset_of(result)} on 1/0"]


def test_the_host_reads_device_memory_only_through_copies():
    text = on_gpu.read_on_the_host(torch.tensor([[1.0, 2.0], [3.0, 4.0]]).cuda())
    assert text.split()[:7] == ["2", "2.5", "cuda:0", "1", "2", "3", "4"]
    assert text.endswith("[ CUDAFloatType{2,2} ][4]1Strided0")


@pytest.mark.parametrize(
    "view", [lambda x: x, lambda x: x.transpose(1, 3), lambda x: x[:, ::2], lambda x: x.conj()]
)
def test_new_tensors_are_as_torch_makes_them(view):
    def facts(tensors):
        return [(t.shape, t.stride(), t.dtype, t.device, t.requires_grad, t.is_conj()) for t in tensors]

    for dtype in (torch.float64, torch.complex64):
        x, last = view(torch.empty(2, 3, 1, 5, device=1, dtype=dtype)), torch.channels_last
        like = functools.partial(torch.empty_like, x)
        expected = [
            like(),
            like(dtype=torch.half),
            like(device="cpu"),
            like(memory_format=last),
            like(memory_format=torch.contiguous_format),
            x.new_empty(2, 1),
            x.new_empty((), dtype=torch.long),
            x.new_empty(2, 0, 3),
            torch.empty(3, device="cuda"),
            torch.empty(x.shape, device=1, dtype=dtype, memory_format=last),
            x.new_empty(2).requires_grad_(),
        ]
        assert facts(on_gpu.allocations(x)) == facts(expected)


def test_properties():
    assert [on_gpu.properties(device) for device in (1, 0)] == [(101, 9, 2), (100, 9, 2)]


def test_scratch_memory_is_counted_and_given_back():
    before, seen = torch.cuda.memory_allocated(), []
    on_gpu.scratch(4096, lambda: seen.append(torch.cuda.memory_allocated() - before))
    assert (seen, torch.cuda.memory_allocated()) == ([4096, 8192, 4096], before)


def test_borrowed_device_memory():
    owner = torch.arange(4.0).to(1)
    result = on_gpu.borrowed(owner.data_ptr(), torch.device("cuda"))
    assert (result.device, result.data_ptr(), on_gpu.returned_blobs()) == (owner.device, owner.data_ptr(), 0)
    assert result.t().tolist() == [[0, 1], [2, 3]]
    del result
    gc.collect()
    assert on_gpu.returned_blobs() == 1
    with pytest.raises((RuntimeError, ValueError), match="cuda:1"):
        on_gpu.borrowed(owner.data_ptr(), torch.device("cuda:0"))
    with pytest.raises((RuntimeError, ValueError), match="host"):
        on_gpu.borrowed(torch.ones(4).data_ptr(), torch.device("cuda"))


def test_random_numbers_are_set_aside_in_torchs_generator():
    torch.cuda.manual_seed(2**63 + 5)
    assert [on_gpu.philox_state(count, None)[1:] for count in (5, 4)] == [(2**63 + 5, 0), (2**63 + 5, 8)]
    assert torch.cuda.default_generators[0].get_offset() == 12
    assert on_gpu.philox_state(1, torch.Generator("cuda").manual_seed(3))[1:] == (3, 0)
    with pytest.raises(RuntimeError, match="cpu"):
        on_gpu.philox_state(1, torch.Generator())


def test_the_cublas_handle_has_the_current_stream_or_is_refused(journal, side):
    if not HAS_TORCHS_CUDA:
        with pytest.raises(RuntimeError, match=r"built for cuBLAS \d+, and cannot use the handle"):
            on_gpu.blas_scale(matrix(), 2)
        return
    with torch.cuda.stream(side[1]):
        on_gpu.blas_scale(matrix(device=1), 2)
    assert journal() == [f"cublasSscal of 300 on 1/{side[1].cuda_stream}"]


def test_a_failed_launch_is_reported_once():
    with pytest.raises(RuntimeError, match="CUDA error: invalid configuration argument"):
        on_gpu.affine(matrix(), 2, 2048)
    on_gpu.affine(matrix(), 2, 128)


def test_running_out_of_memory_can_be_caught():
    assert on_gpu.too_much()


def test_a_cpu_tensor_and_two_devices_are_refused(journal):
    def refused(call, *arguments):
        with pytest.raises((RuntimeError, NotImplementedError)) as caught:
            call(*arguments)
        return str(caught.value)

    index = torch.empty(300, dtype=torch.int64, device=0)
    messages = [
        refused(on_gpu.affine, matrix(device="cpu"), 2, 128),
        refused(on_gpu.scatter_into, matrix(), matrix(device="cpu"), index, 0),
        refused(on_gpu.scatter_into, matrix(), matrix(device=1), index, 0),
    ]
    assert "CPU" in refused(torch.ops.on_gpu.affine, matrix(device="cpu"))
    assert journal() == []
    if IS_MINIC10:
        assert messages == [
            "CUDAGuard: expected a CUDA device, not cpu; was a tensor left on the CPU?",
            "scatter_into: expected argument #2 'values' to be on a GPU, and it is on the CPU",
            "scatter_into: expected argument #1 'result' and argument #2 'values' to have the same device, "
            "not cuda:0 and cuda:1",
        ]
