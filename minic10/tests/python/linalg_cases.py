"""Random arguments for the operators of linalg. test_linalg.py has the large and the ill-conditioned ones."""

import math

import torch


def matrices(d, rows, columns, stack=None, dtype=None):
    stack = d.shape(d.choice([0, 0, 1, 2])) if stack is None else stack
    stack = [min(size, 3) for size in stack]
    return d.tensor([*stack, rows, columns], dtype or d.choice([torch.float32, torch.float64]), False)


def laid_out(d, x):
    return d.choice([x.contiguous(), x.mT.contiguous().mT, torch.stack([x, x], -1)[..., 1]])


def tame(d, rows=None, columns=None, symmetric=False):
    """The singular values are 1 and above, and well apart."""
    rows = d.size() if rows is None else rows
    columns = rows if columns is None else columns
    model = matrices(d, rows, columns)
    size = min(rows, columns)
    left, right = (
        torch.linalg.qr(torch.randn(*model.shape[:-2], n, size, generator=d.generator, dtype=torch.float64)).Q
        for n in (rows, columns)
    )
    return laid_out(
        d, ((left * (1 + torch.arange(size) / 2)) @ (left if symmetric else right).mT).to(model.dtype)
    )


def any_shape(d):
    return tame(d, d.size(), d.size())


def now_and_then_singular(d):
    a = tame(d)
    return a if d.random() < 0.9 else a * 0


def targets(d, a, left=True):
    shape = [a.shape[-1], d.size()]
    return matrices(d, *(shape if left else shape[::-1]), d.broadcastable(a.shape[:-2]), a.dtype)


def vectors(d, a):
    return d.tensor(d.choice([a.shape[-2:-1], a.shape[:-1]]), a.dtype, False)


def triangular(d):
    a = tame(d)
    return laid_out(d, a / 8 + torch.eye(a.shape[-1]))


def triangular_system(d):
    a, left = triangular(d), d.flag()
    return [a, targets(d, a, left), {"upper": d.flag(), "left": left, "unitriangular": d.flag()}]


def factored_system(d):
    a, left = tame(d), d.flag()
    return [*torch.linalg.lu_factor(a), targets(d, a, left), {"left": left, "adjoint": d.flag()}]


def system(d):
    a, left = now_and_then_singular(d), d.flag()
    return [a, targets(d, a, left), {"left": left}]


def root(d):
    upper = d.flag()
    return torch.linalg.cholesky(tame(d, symmetric=True), upper=upper), upper


def cholesky_system(d):
    factor, upper = root(d)
    return [targets(d, factor), factor, upper]


def least_squares(d):
    a = tame(d, d.randint(1, 5), d.randint(1, 5))
    b = matrices(d, a.shape[-2], d.randint(1, 3), a.shape[:-2], a.dtype)
    return [a, d.choice([b, b[..., 0]]), d.maybe(driver=d.choice(["gels", "gelsd", "gelss"]))]


def tolerances(d):
    cut = torch.tensor(0.45, dtype=torch.float64)
    return d.choice([[], [], [{"atol": 1.2}], [{"rtol": 0.45}], [{"rtol": cut}], [0.45], [cut]])


def chain(d):
    sides = [d.randint(1, 6) for _ in range(d.randint(3, 6))]
    factors = [matrices(d, *pair, [], torch.float64) for pair in zip(sides, sides[1:])]
    return [
        [
            factors[0][0] if d.flag() else factors[0],
            *factors[1:-1],
            factors[-1][:, 0] if d.flag() else factors[-1],
        ]
    ]


def vector_norm(d):
    x = d.tensor(dtype=d.choice([torch.float32, torch.float64]))
    order = d.choice([0, 1, 2, 2, 3, 1.5, 0.5, -1, math.inf, -math.inf])
    return [x, order, d.choice([None, d.dims(x)]), d.flag(), d.maybe(dtype=torch.float64)]


def matrix_order(d):
    return d.choice([1, -1, 2, -2, math.inf, -math.inf, "fro", "nuc", 3])


def add_cases(factory):
    factory("linalg_matmul", lambda d: [a := tame(d), targets(d, a)])
    factory("linalg_vecdot", lambda d: [a := any_shape(d), d.like(a, specials=False), d.maybe(dim=0)])
    factory("linalg_multi_dot", chain)
    factory("linalg_matrix_power matrix_power", lambda d: [tame(d) / 2, d.randint(-3, 5)])
    factory("linalg_diagonal", lambda d: [any_shape(d), d.maybe(offset=d.randint(-2, 2))])

    factory(
        "linalg_cholesky", lambda d: [tame(d, symmetric=True) * d.choice([1, 1, 1, -1]), {"upper": d.flag()}]
    )
    factory("linalg_cholesky_ex", lambda d: [tame(d, symmetric=True), {"upper": d.flag()}])
    factory("inverse linalg_inv", lambda d: [now_and_then_singular(d)])
    factory("linalg_inv_ex det linalg_det slogdet linalg_slogdet logdet", lambda d: [tame(d)])
    factory("linalg_solve", system)
    factory("linalg_solve linalg_solve_ex", lambda d: [a := tame(d), vectors(d, a)])
    factory("linalg_solve_triangular", triangular_system)
    factory("linalg_lu_factor linalg_lu_factor_ex linalg_lu", lambda d: [any_shape(d)])
    factory("lu_unpack", lambda d: [*torch.linalg.lu_factor(any_shape(d)), d.random() < 0.8, d.flag()])
    factory("linalg_lu_solve", factored_system)
    factory("cholesky_solve", cholesky_system)
    factory("cholesky_inverse", lambda d: [*root(d)])

    factory("linalg_qr", lambda d: [any_shape(d), d.choice(["reduced", "reduced", "complete", "r"])])
    factory("linalg_eigh linalg_eigvalsh", lambda d: [tame(d, symmetric=True), d.choice("LU")])
    factory("linalg_svd", lambda d: d.choice([[any_shape(d), False], [tame(d)]]))
    factory("linalg_svdvals pinverse", lambda d: [any_shape(d)])
    factory("linalg_lstsq", least_squares)
    factory("linalg_pinv linalg_matrix_rank", lambda d: [any_shape(d), *tolerances(d)])
    factory("linalg_pinv linalg_matrix_rank", lambda d: [-tame(d, symmetric=True), {"hermitian": True}])

    factory("linalg_vector_norm", vector_norm)
    factory(
        "linalg_matrix_norm linalg_norm",
        lambda d: [any_shape(d), matrix_order(d), d.choice([[-2, -1], [-1, -2]]), d.flag()],
    )
    factory(
        "linalg_norm", lambda d: [any_shape(d), *d.choice([[], [matrix_order(d)], [3, -1], [None, [0, 1]]])]
    )
    factory("linalg_cond", lambda d: [tame(d), *d.choice([[], [matrix_order(d)]])])
