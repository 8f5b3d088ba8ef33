"""What the extension must compute on a real GPU. It is held to torch on the CPU. test_cuda.py runs this."""

import pytest
import torch
from torch.testing import assert_close

# An extension is imported after torch.
# isort: split
import on_gpu

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
REDUCTIONS = ["sum", "prod", "amax", "amin"]  # in the order of kernels.h


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", FLOATS)
def test_accessors_and_arithmetic(dtype):
    x = torch.randn(70, 33).to(dtype).t()
    assert_close(on_gpu.affine(x.cuda(), 1.5, 128).cpu(), x * 1.5 + 1)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_atomics_under_contention(dtype, reduction):
    """Neighbours share a word, and every partial result is exact in every dtype."""
    places = torch.arange(7 * 100) % 7
    values = torch.randint(0, 2, places.shape) if reduction == "sum" else torch.randint(0, 100, places.shape)
    if reduction == "prod":
        values = 1 + (torch.randperm(700) < 6).long()
    start = torch.full((9,), 50 if reduction in ("amax", "amin") else 1)
    result = start.to("cuda", dtype)
    on_gpu.scatter_into(result, values.to("cuda", dtype), places.cuda(), REDUCTIONS.index(reduction))
    assert result.tolist() == start.scatter_reduce(0, places, values, reduction).tolist()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("reduction", ["amax", "amin"])
def test_a_nan_wins_an_atomic_comparison(dtype, reduction):
    result = torch.tensor([torch.nan, 1, 1], dtype=dtype).cuda()
    values = torch.tensor([2, torch.nan, 1], dtype=dtype).cuda()
    on_gpu.scatter_into(result, values, torch.arange(3).cuda(), REDUCTIONS.index(reduction))
    assert result.cpu().isnan().tolist() == [True, True, False]


@pytest.mark.parametrize("dtype", FLOATS[:3])
def test_shuffles_and_limits(dtype):
    x = (torch.randn(5, 20) - 9).to(dtype)
    assert_close(on_gpu.row_maxima(x.cuda()).cpu(), x.amax(1), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_rounding_to_narrow_floats(dtype):
    dtype = getattr(torch, dtype)
    x = (torch.randn(8, 50, 6) * 2.0 ** torch.randint(-12, 6, (8, 50, 6))).clamp(-400, 400)
    found = on_gpu.narrowed(x.cuda()[:, :, :3], dtype)
    assert_close(found.cpu().float(), x[:, :, :3].to(dtype).float(), rtol=0, atol=0)


def test_complex_numbers():
    z = torch.rand(200, dtype=torch.complex64)
    assert_close(
        on_gpu.complex_sum(z.cuda()).cpu(), (z.exp() * z.conj() / (z + 2) + z.real).sum(), rtol=1e-4, atol=0
    )


def test_cudas_own_16_bit_types():
    x, y = torch.randn(64).half(), torch.randn(64).bfloat16()
    assert_close(on_gpu.native_halves(x.cuda(), y.cuda()).cpu(), (2 * x.float() + y.float()).half())


def test_the_kernel_gets_the_generators_state():
    torch.cuda.manual_seed(7)
    on_gpu.philox_state(5, None)
    assert on_gpu.philox_state(1, None)[0].tolist() == [7, 8]


def test_cublas():
    x = torch.randn(100)
    scaled = x.cuda()
    on_gpu.blas_scale(scaled, 3)
    assert_close(scaled.cpu(), 3 * x)


def test_gradients():
    x = torch.randn(4, 3, dtype=torch.float64).cuda().requires_grad_()
    assert torch.autograd.gradcheck(on_gpu.differentiable, x, raise_exception=False)


def test_a_side_stream_waits_for_slow_work():
    x = torch.zeros(100, 100, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.current_stream().wait_stream(torch.cuda.default_stream())
        torch.cuda._sleep(100_000_000)
        x.fill_(3)
        assert on_gpu.on_a_side_stream(x, False)[0].cpu().unique().tolist() == [-7]


def test_a_cuda_graph_replays_the_kernel():
    x, graph = torch.zeros(4, 4, device="cuda"), torch.cuda.CUDAGraph()
    on_gpu.affine(x, 2, 128)
    with torch.cuda.graph(graph):
        result = on_gpu.affine(x, 2, 128)
    x.fill_(3)
    graph.replay()
    assert result.cpu().unique().tolist() == [7]
