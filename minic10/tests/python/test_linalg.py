"""The decompositions against PyTorch on large, ill-conditioned, rank-deficient and non-finite matrices."""

import itertools
import math

import oracle
import pytest
import torch

import minic10

DTYPES = [torch.float32, torch.float64]
SHAPES = [(7, 7), (33, 33), (101, 101), (130, 70), (50, 117), (200, 3), (1, 40)]


def spectra(size, eps):
    ramp = torch.linspace(0, 1, size, dtype=torch.float64)
    return {
        "tame": 1 + ramp,
        "graded": eps**ramp,
        "rising": eps ** (2 - 2 * ramp),
        "deficient": (ramp < 0.4) * (1 + ramp),
        "clustered": 1 + (ramp * 3).floor(),
        "huge": (1 + ramp) * (1e30 if eps > 1e-10 else 1e200),
        "tiny": (1 + ramp) * (1e-30 if eps > 1e-10 else 1e-200),
    }


def hard_matrices(rows, columns, dtype, symmetric=False):
    generator = torch.Generator().manual_seed(rows)
    size = min(rows, columns)
    left, right = (
        torch.linalg.qr(torch.randn(n, size, generator=generator, dtype=torch.float64)).Q
        for n in (rows, columns)
    )
    found = {
        name: (left * values) @ (left if symmetric else right).T
        for name, values in spectra(size, torch.finfo(dtype).eps).items()
    }
    shift = torch.eye(rows, columns).roll(1, 1).triu()
    found |= {"zeros": 0 * shift, "ones": 1 + 0 * shift, "band": shift + shift.T if symmetric else shift}
    return {name: matrix.to(dtype) for name, matrix in found.items()}


def ours(name, *arguments, **options):
    result = getattr(minic10.linalg, name)(*oracle.mapped(arguments, minic10.from_dlpack), **options)
    return tuple(t.torch() for t in result) if isinstance(result, tuple) else result.torch()


def assert_near(found, expected, label, condition=1.0):
    """To a small multiple of what rounding the largest element does."""
    bound = 100 * torch.finfo(expected.dtype).eps * condition * expected.abs().max().item()
    assert found.shape == expected.shape and (found - expected).abs().max().item() <= bound, label


def assert_orthonormal(columns, label):
    assert_near(columns.T @ columns, torch.eye(columns.shape[1], dtype=columns.dtype), label)


@pytest.fixture(params=[1, 3], autouse=True)
def threads(request):
    minic10.set_num_threads(request.param)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_large_svd_qr_and_lu(shape, dtype):
    for label, a in hard_matrices(*shape, dtype).items():
        u, s, vh = ours("svd", a)
        assert_near(s, torch.linalg.svdvals(a), label)
        assert_near(ours("svdvals", a), s, label)
        assert_near((u[:, : len(s)] * s) @ vh[: len(s)], a, label, 10)
        q, r = ours("qr", a, "complete")
        assert_near(q @ r, a, label, 10)
        assert torch.equal(r, r.triu())
        for columns in (u, vh, q):
            assert_orthonormal(columns, label)
        p, lower, upper = ours("lu", a)
        assert_near(p @ lower @ upper, a, label)
        assert lower.abs().max() <= 1
        if label == "tame":
            for name in ("qr", "lu_factor"):
                for mine, reference in zip(ours(name, a), getattr(torch.linalg, name)(a)):
                    assert_near(mine.to(dtype), reference.to(dtype), name, 30)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("size", [2, 7, 33, 101])
def test_large_eigh(size, dtype):
    for label, a in hard_matrices(size, size, dtype, symmetric=True).items():
        for half, stored in (("L", a.tril()), ("U", -a.triu())):
            values, vectors = ours("eigh", stored, half)
            assert_near(values, torch.linalg.eigvalsh(stored, half), label)
            assert_near(ours("eigvalsh", stored, half), values, label)
            assert_near((vectors * values) @ vectors.T, a if half == "L" else -a, label, 10)
            assert_orthonormal(vectors, label)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_large_problems_of_any_rank(shape, dtype):
    b = torch.randn(shape[0], 5, generator=torch.Generator().manual_seed(0), dtype=dtype)
    for label, a in hard_matrices(*shape, dtype).items():
        if label in ("graded", "rising"):
            continue  # a singular value next to the tolerance may fall on either side
        assert ours("matrix_rank", a) == torch.linalg.matrix_rank(a), label
        assert_near(ours("pinv", a), torch.linalg.pinv(a), label, 10)
        expected = torch.linalg.lstsq(a, b, driver="gelsd")
        solution, residuals, rank, _ = ours("lstsq", a, b, driver="gelsd")
        assert (rank, residuals.shape) == (expected.rank, expected.residuals.shape), label
        for found in (solution, ours("lstsq", a, b)[0]):
            assert_near(found, expected.solution, label, 30)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("size", [17, 33, 101, 300])
def test_large_solves(size, dtype):
    generator = torch.Generator().manual_seed(size)
    condition = torch.finfo(dtype).eps ** -0.5
    left, right, b = (
        torch.linalg.qr(torch.randn(size, size, generator=generator, dtype=dtype)).Q for _ in range(3)
    )
    values = condition ** -torch.linspace(0, 1, size, dtype=dtype)
    general, positive = (left * values) @ right, (left * values) @ left.T
    calls = [("inv", [a], {}) for a in (general, general.T)] + [("slogdet", [general], {})]
    for flag in (False, True):
        calls += [("cholesky", [positive], {"upper": flag}), ("solve", [general, b], {"left": flag})]
        factor = torch.linalg.cholesky(positive, upper=flag)
        for side in (False, True):
            calls.append(("solve_triangular", [factor, b], {"upper": flag, "left": side}))
            calls.append(("lu_solve", [*torch.linalg.lu_factor(general), b], {"adjoint": flag, "left": side}))
    for name, arguments, options in calls:
        found, expected = (
            ours(name, *arguments, **options),
            getattr(torch.linalg, name)(*arguments, **options),
        )
        if name == "slogdet":
            assert found[0] == expected.sign
            found, expected = found[1], expected.logabsdet
        assert_near(found, expected, (name, options), condition / 10)
        assert found.stride() == expected.stride(), (name, options)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 6, 11, 12, 13, 25, 256, 257, 513])
def test_solves_at_the_edges_of_their_tiles(size, dtype):
    generator = torch.Generator().manual_seed(size)
    tame = torch.randn(size, size, generator=generator, dtype=dtype) / size + 3 * torch.eye(size)
    shuffled = tame[torch.randperm(size, generator=generator)]
    for columns in (1, 2, 33, 70):
        by_rows = torch.randn(size, columns, generator=generator, dtype=dtype)
        for b in (by_rows, by_rows.T.contiguous().T):
            before = b.clone()
            for adjoint in (False, True):
                expected = torch.linalg.solve(shuffled.T if adjoint else shuffled, b)
                assert_near(
                    ours("lu_solve", *ours("lu_factor", shuffled), b, adjoint=adjoint), expected, columns
                )
            for upper, unit in itertools.product((False, True), repeat=2):
                used = torch.ones(size, size, dtype=torch.bool).triu(int(unit))
                a = tame.where(used if upper else used.T, math.nan)
                options = {"upper": upper, "unitriangular": unit}
                expected = torch.linalg.solve_triangular(tame, b, **options)
                for stored in (a, a.T.contiguous().T):
                    assert_near(ours("solve_triangular", stored, b, **options), expected, (columns, options))
            assert torch.equal(b, before)


def test_only_the_triangular_solve_converts_its_right_hand_side():
    a, b = torch.tensor([[2.0, 0.0], [1.0, 3.0]]), torch.ones(2, 2, dtype=torch.float64)
    assert oracle.compare("linalg_solve_triangular", [a, b], {"upper": False}, False) is not None
    assert oracle.compare("linalg_solve", [a, b], {}, False) is None
    assert oracle.compare("cholesky_solve", [b, a], {}, False) is None


@pytest.mark.parametrize("size", [3, 40, 100])
def test_large_failures_say_where(size):
    a = torch.eye(size).repeat(2, 1, 1)
    a[1, size - 2, size - 2] = 0
    for name in ("cholesky_ex", "inv_ex", "lu_factor_ex"):
        assert torch.equal(ours(name, a)[-1], getattr(torch.linalg, name)(a).info)
    with pytest.raises(RuntimeError, match=f"linalg_solve: matrix 1 is singular: pivot {size - 1} is zero"):
        ours("solve", a, a)
    with pytest.raises(
        RuntimeError, match=f"matrix 1 is not positive-definite: its leading minor of order {size - 1}"
    ):
        ours("cholesky", a)
    assert ours("det", a).tolist() == [1, 0] and ours("slogdet", a)[1].tolist() == [0, -math.inf]


@pytest.mark.parametrize("dtype", DTYPES)
def test_rounding_does_not_hide_that_a_small_matrix_of_integers_is_singular(dtype):
    left, right = torch.randint(-4, 5, (2, 500, 2, 1), generator=torch.Generator().manual_seed(0)).to(dtype)
    assert ours("inv_ex", left @ right.mT)[1].all()


NAMES = "cholesky inv det slogdet lu_factor qr eigh eigvalsh svd svdvals pinv matrix_rank lstsq"


@pytest.mark.parametrize("name", NAMES.split())
@pytest.mark.parametrize("size", [1, 2, 3, 30])
def test_nan_gives_an_error_or_nan_where_it_does_in_torch(name, size):
    a = torch.eye(size) * 3 + 0.5
    a[-1, 0] = math.nan
    arguments = [a, torch.ones(size, 1)] if name == "lstsq" else [a]
    found, our_error = oracle.attempt(ours, [name, *arguments], {})
    expected, their_error = oracle.attempt(getattr(torch.linalg, name), arguments, {})
    assert bool(our_error) == bool(their_error)
    if not their_error:
        found, expected = (r if isinstance(r, tuple) else (r,) for r in (found, expected))
        assert [t.isnan().any() for t in found] == [t.isnan().any() for t in expected]


@pytest.mark.parametrize("driver", ["gels", "gelsy", "gelsd", "gelss"])
def test_lstsq_refuses_nan_on_the_right_as_torch_does(driver):
    arguments = [torch.eye(2), torch.tensor([1, math.nan])]
    assert oracle.attempt(torch.linalg.lstsq, arguments, {"driver": driver})[1]
    with pytest.raises(RuntimeError, match="right-hand side has NaN"):
        ours("lstsq", *arguments, driver=driver)


@pytest.mark.parametrize("name", NAMES.split())
@pytest.mark.parametrize("column", [0, 2])
def test_infinity_gives_an_error_where_it_does_in_torch(name, column):
    a = torch.eye(3) * 3 + 0.5
    a[2, column] = math.inf
    arguments = [a, torch.ones(3, 1)] if name == "lstsq" else [a]
    errors = [
        oracle.attempt(f, arguments, {})[1] for f in (lambda *x: ours(name, *x), getattr(torch.linalg, name))
    ]
    assert bool(errors[0]) == bool(errors[1])


def test_the_strides_are_torchs_except_under_the_released_names():
    a = torch.eye(3) + torch.ones(2, 3, 3)
    for name in ("cholesky", "inv", "lu_factor", "lu", "qr", "eigh", "svd", "pinv"):
        found, expected = (
            r if isinstance(r, tuple) else (r,) for r in (ours(name, a), getattr(torch.linalg, name)(a))
        )
        assert [t.stride() for t in found] == [t.stride() for t in expected], name
    own = minic10.from_dlpack(a)
    assert all(
        t.is_contiguous()
        for t in (own.inverse(), minic10.linalg_cholesky(own), minic10.linalg_solve(own, own))
    )
