"""Every operator against real PyTorch."""

import math
import re
import sys
from pathlib import Path

import oracle
import pytest
import torch
from operator_cases import CASES, DTYPES, Draw

import minic10
from minic10 import _names

LEVELS = ["avx512", "avx2", "sse4", "neon", "scalar"]


@pytest.mark.parametrize("name", CASES)
def test_random_shapes_strides_and_dtypes(name, full):
    oracle.check_operator(name, 300 if full else 40)


def test_every_operator_has_cases_and_is_documented(source):
    operators = {name.rstrip("_") for name in (*_names.METHODS, *_names.FUNCTIONS)}
    assert operators == {name.rstrip("_") for name in CASES}
    listed = (
        (source.parent / "docs/minic10-operators.md")
        .read_text()
        .partition("## Operators")[2]
        .partition("\n## ")[0]
    )
    assert operators == {name.rstrip("_") for name in re.findall(r"`(\w+)`", listed)}


def test_every_composite_is_compared_with_libtorch_and_documented(source):
    heads = re.findall(r"^(\w[\w., ]*) = ", (source / "ops/composites.txt").read_text(), re.MULTILINE)
    composites = {name.partition(".")[0].rstrip("_") for head in heads for name in head.split(", ")}
    called = re.findall(r"[.:](\w+)\(", (source / "tests/fixtures/parity_composites.h").read_text())
    entries = [entry.partition(".") for head in heads for entry in head.split(", ")]
    spellings = {name.rstrip("_") + "_out" * overload.endswith("out") for name, _, overload in entries}
    assert composites and spellings <= set(called)
    page = (source.parent / "docs/minic10-operators.md").read_text()
    table = page.partition("## Composite operators")[2].partition("\n## ")[0]
    assert composites == set(re.findall(r"`(\w+)`", table))


@pytest.mark.parametrize("level", LEVELS)
def test_each_lower_simd_level(level, run, full):
    ask = "import minic10; print(minic10.simd_level())"
    if run(sys.executable, "-c", ask, MINIC10_SIMD=level).strip() != level:
        pytest.skip(f"this CPU has no {level}")
    if level != minic10.simd_level():
        assert (
            run(sys.executable, oracle.__file__, 40 if full else 12, MINIC10_SIMD=level).split()[0] == level
        )
        linalg = Path(__file__).with_name("test_linalg.py")
        run(
            sys.executable, "-m", "pytest", "-q", __file__, linalg, "-k", "large or edges", MINIC10_SIMD=level
        )


def test_an_unknown_simd_level_is_an_error(run):
    error = run(
        sys.executable, "-c", "import minic10; minic10.ones(1).exp()", MINIC10_SIMD="avx3", fails=True
    )
    assert "MINIC10_SIMD is 'avx3', not one of" in error


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", ["exp", "log", "tanh", "sigmoid", "sqrt", "sin", "cos"])
def test_vector_math_is_accurate_to_its_edges(name, dtype):
    info = torch.finfo(dtype)
    edges = [
        0,
        info.tiny,
        info.tiny / 64,
        info.max,
        math.inf,
        math.nan,
        1,
        88.72,
        88.73,
        103.9,
        709.78,
        709.79,
        745,
    ]
    magnitudes = torch.cat([torch.tensor(edges, dtype=dtype), torch.logspace(-30, 3, 5000, dtype=dtype)])
    x = torch.cat([magnitudes, -magnitudes])
    ours = getattr(minic10, name)(x)
    torch.testing.assert_close(ours, getattr(x, name)(), rtol=4 * info.eps, atol=info.tiny, equal_nan=True)


def test_softmax_at_its_edges():
    rows = torch.tensor([[-math.inf, -math.inf], [math.inf, 0], [math.nan, 0], [-math.inf, 0], [1e30, -1e30]])
    for x in (rows, rows.repeat(1, 19)):
        oracle.assert_same(minic10.from_dlpack(x).softmax(1), x.softmax(1))
        oracle.assert_same(minic10.from_dlpack(x).log_softmax(1), x.log_softmax(1))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_sixteen_bit_floats_convert_exactly(dtype):
    every = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    wide = every.float()
    torch.testing.assert_close(
        minic10.from_dlpack(every).float().torch(), wide, rtol=0, atol=0, equal_nan=True
    )
    ties = wide[:-1] / 2 + wide[1:] / 2
    for x in (wide, ties, ties.nextafter(wide[1:]), wide * 1.0003):
        torch.testing.assert_close(
            minic10.from_dlpack(x).to(dtype).torch(), x.to(dtype), rtol=0, atol=0, equal_nan=True
        )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "div", "floor_divide", "remainder", "fmod", "pow", "lt"]
)
def test_a_number_is_rounded_to_sixteen_bits_where_torch_rounds_it(name, dtype):
    x = torch.tensor([-2, -1, 0, 0.1, 1, 3, 257, 3000], dtype=dtype)
    for number in (0.1, 1.0003, -3.3, 257, 1e-8):
        for other in (number, torch.tensor(number)):
            found, expected = getattr(minic10, name)(x, other), getattr(torch, name)(x, other)
            torch.testing.assert_close(found, expected, rtol=torch.finfo(dtype).eps, atol=0, equal_nan=True)


def test_a_scaled_product_is_rounded_once():
    large, zero = torch.full((1, 64), 40, dtype=torch.float16), torch.zeros(1, dtype=torch.float16)
    row, column, bias = (
        torch.tensor(v, dtype=torch.bfloat16) for v in ([[16, 16.125]], [[17], [17]], [-544])
    )
    ones, nans = torch.ones(2, 2), torch.full((2, 2), math.nan)
    for name, arguments, options in [
        ("addmm", [zero, large, large.T], {"alpha": 0.125}),
        ("addmv", [zero, large, large[0]], {"alpha": 0.125}),
        ("baddbmm", [zero, large[None], large.T[None]], {"beta": 0, "alpha": 0.125}),
        ("addmm", [bias, row, column], {}),
        *(("linear", [x, column.T, bias], {}) for x in (row[0], row, row.repeat(2, 3, 1))),
        ("addmm", [ones, nans, nans], {"alpha": 0}),
        ("addmm", [4 * ones.long(), ones.long(), ones.long()], {"beta": 2.5, "alpha": 1.5}),
    ]:
        assert oracle.compare(name, arguments, options, False) is not None


def test_lerp_mixes_dtypes_only_where_torch_does():
    x = torch.arange(3.0)
    for end, weight in [(x.double(), 0.5), (x, x.double())]:
        assert oracle.compare("lerp", [x, end, weight], {}, False) is None
    assert oracle.compare("lerp", [x, 2 * x, x[1].double()], {}, False) is not None


def test_the_strides_of_results_and_of_resized_outputs():
    # Of full rank, or the last column of Q would be anyone's choice.
    x = (torch.arange(12.0) ** 2 % 7).view(3, 4).T
    assert torch.linalg.matrix_rank(x) == 3
    for name, arguments in [
        ("pow", [2, x]),
        ("masked_fill", [x, x > 3, 0]),
        ("tril", [x]),
        ("where", [x > 3]),
        ("exp", [x]),
    ]:
        found = getattr(minic10, name)(*oracle.mapped(arguments, oracle.to_minic10))
        expected = getattr(torch, name)(*arguments)
        for mine, reference in zip(found, expected) if name == "where" else [(found, expected)]:
            assert mine.stride() == reference.stride(), name
    own = oracle.to_minic10(x)
    found = [
        minic10.add(own, own, out=minic10.empty(0)),
        *minic10.linalg_qr(own, out=(minic10.empty(0), minic10.empty(0))),
    ]
    expected = [
        torch.add(x, x, out=torch.empty(0)),
        *torch.linalg.qr(x, out=(torch.empty(0), torch.empty(0))),
    ]
    assert [t.stride() for t in found] == [t.stride() for t in expected]
    oracle.assert_same(found, expected)


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.int64])
def test_extreme_integers_wrap_and_do_not_trap(dtype):
    info = torch.iinfo(dtype)
    x = torch.tensor([info.min, info.max, info.max - 1], dtype=dtype)
    for name, arguments in [
        ("neg", []),
        ("abs", []),
        ("add", [x]),
        ("mul", [3]),
        ("remainder", [-1]),
        ("sort", []),
    ]:
        oracle.compare(name, [x, *arguments], {}, True)
    assert minic10.floor_divide(x, -1).tolist() == (-x).tolist()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("seed", range(8))
def test_large_tensors_span_tiles_and_threads(seed, threads):
    minic10.set_num_threads(threads)
    draw = Draw(seed)
    shape = draw.choice([[3, 157, 211], [2, 9001], [70001], [4099, 3], [300, 1100]])
    x, y = (
        draw.tensor(shape, [*DTYPES[:3], torch.int32][seed % 4], specials=False),
        draw.tensor(shape, specials=False),
    )
    across = draw.tensor(shape[::-1], x.dtype, specials=False).permute(*reversed(range(len(shape))))
    calls = [
        ("add", [y]),
        ("mul", [across]),
        ("lt", [x[..., :1]]),
        ("copy_", [across]),
        ("exp", []),
        ("flip", [[-1]]),
    ]
    calls += [(name, [dim]) for name in ("sum", "max", "softmax") for dim in (0, -1)] + [("sum", [])]
    for name, arguments in calls:
        oracle.compare(name, [x, *arguments], {}, True)
    oracle.compare("contiguous", [across], {}, True)
    oracle.compare("sort", [x], {"stable": True, "dim": -1, "descending": bool(seed % 2)}, True)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("dtype", [torch.int32, torch.float64])
@pytest.mark.parametrize("shape", [(2048, 1040), (1541, 1543), (129, 16400), (16400, 131), (3, 700, 1025)])
def test_large_transpositions_write_their_own_elements_alone(shape, dtype, threads):
    minic10.set_num_threads(threads)
    *stack, rows, columns = shape
    source = torch.arange(math.prod(shape), dtype=dtype).view(*stack, columns, rows).mT
    assert torch.equal(minic10.from_dlpack(source).contiguous().torch(), source)
    for margin in (3, 16):
        found, expected = torch.full((2, *stack, rows + 2, columns + 2 * margin), -1, dtype=dtype)
        minic10.from_dlpack(found[..., 1:-1, margin:-margin]).copy_(minic10.from_dlpack(source))
        expected[..., 1:-1, margin:-margin] = source
        assert torch.equal(found, expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "sizes", [(151, 530, 37), (7, 300, 2100), (1, 700, 300), (300, 700, 1), (145, 1, 17)]
)
def test_large_products_span_blocks(sizes, dtype):
    rows, depth, columns = sizes
    for seed in range(4):
        draw = Draw(seed)
        oracle.compare(
            "matmul",
            [draw.tensor([rows, depth], dtype, False), draw.tensor([depth, columns], dtype, False)],
            {},
            True,
        )


def test_large_sums_keep_their_precision():
    tenths = minic10.full((2**21, 2), 0.1)
    assert tenths.sum().item() == pytest.approx(2**22 * 0.1, rel=1e-5)
    assert tenths.sum(0).tolist() == pytest.approx([2**21 * 0.1] * 2, rel=1e-5)
