"""The derivative of every operator in minic10's own engine, against finite differences and real PyTorch."""

import warnings
import zlib

import oracle
import pytest
import torch
from linalg_cases import any_shape, tame
from operator_cases import CASES, Draw

import minic10
from minic10 import _names

# Their results depend on more than their arguments' values.
IRREPRODUCIBLE = {*oracle.UNINITIALISED, "resize_", "resize_as_"}
# They read one half of a symmetric matrix, and have a gradient for changes that keep it so.
SYMMETRIC = {"linalg_cholesky", "linalg_cholesky_ex", "linalg_eigh", "linalg_eigvalsh"}
# They read one half of a triangular matrix, and their gradient has both halves.
TRIANGULAR = {"cholesky_inverse": 0, "cholesky_solve": 1}
# As in torch, these have no derivative, or leave the history as it is.
UNDERIVED = {"floor_divide", "bincount", "logical_and", "logical_or", "logical_xor", "logical_not"}
# torch saves other tensors for these, or copies of them in some layouts.
SAVES_OTHERS = {
    "matmul",
    "linalg_matmul",
    "linear",
    "cross",
    "inverse",
    "linalg_lu",
    "linalg_cond",
    "elu_",
    "leaky_relu_",
    "softplus_",
}
# The usual cases read outside their input, write one place twice, cut off singular values, or unpack nothing.
OWN_CASES = {
    "linalg_pinv": [lambda d: [any_shape(d)], lambda d: [tame(d, symmetric=True), {"hermitian": True}]],
    "lu_unpack": [lambda d: [*torch.linalg.lu_factor(any_shape(d))]],
    "as_strided": [lambda d: [d.tensor([30]).clone(), [3, 4], [d.size(), d.size()], d.size()]],
    "index_put_": [lambda d: [x := d.tensor([5, 3]), [d.distinct(5)], d.tensor([3], x.dtype), d.flag()]],
}


class Reals(Draw):
    """Finite, and mostly of a dtype that has gradients."""

    def dtype(self, among=None):
        return (
            torch.float64 if among is None or torch.float64 in among or torch.float32 in among else among[0]
        )

    def values(self, count, dtype, specials):
        values = super().values(count, dtype, False)
        # Each function has one of these ranges in its domain.
        return (
            self.choice([values, values, values.sigmoid(), values.abs() + 1])
            if dtype.is_floating_point
            else values
        )


class Ties(Reals):
    """Whole numbers, which meet the kinks: zeros, equal maxima and the bounds of clamp."""

    def values(self, count, dtype, specials):
        values = super().values(count, dtype, specials)
        return values.round().clamp(-3, 3) if dtype.is_floating_point else values


class Mixed(Reals):
    def dtype(self, among=None):
        return self.choice(
            [d for d in among or [] if d.itemsize > 2] or [torch.float32, torch.float64, torch.int64]
        )


def flattened(value):
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in flattened(item)]
    return [value] if isinstance(value, (torch.Tensor, minic10.Tensor)) else []


class Call:
    """One operator on one set of arguments. Each floating-point tensor is a view of a leaf."""

    def __init__(self, name, arguments, options, widen):
        self.name, self.arguments, self.options, self.widen = name, arguments, options, widen

    def differentiable(self):
        # torch lets some integers and empty tensors require grad, and not others.
        return [t.requires_grad for t in self.results if t.is_floating_point() and t.numel()]

    def run(self, library, shift=0.0):
        self.leaves, self.inputs = [], []

        def prepared(tensor):
            whole = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage()).clone()
            if whole.is_floating_point():
                whole = whole.double() if self.widen else whole
                whole = whole + shift * weights_for(whole, torch, len(self.leaves))
            whole = library.tensor(whole) if library is minic10 else whole
            if whole.is_floating_point():
                self.leaves.append(whole.requires_grad_())
                whole = whole.clone()
            self.inputs.append(
                whole.as_strided(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())
            )
            return self.inputs[-1]

        arguments = oracle.mapped(self.arguments, prepared)
        options = oracle.mapped(
            self.options, lambda tensor: library.tensor(tensor) if library is minic10 else tensor
        )
        if self.name in SYMMETRIC or options.get("hermitian"):
            arguments[0] = (arguments[0] + arguments[0].mT) / 2
        if self.name in TRIANGULAR and self.widen:
            factor = arguments[TRIANGULAR[self.name]]
            arguments[TRIANGULAR[self.name]] = factor.triu() if arguments[-1] else factor.tril()
        as_method = self.name not in _names.FUNCTIONS
        ours = getattr(minic10.Tensor if as_method else minic10, self.name)
        ours = (
            getattr(minic10.linalg, self.name.removeprefix("linalg_"))
            if self.name.startswith("linalg_")
            else ours
        )
        library.manual_seed(5)
        result = (ours if library is minic10 else oracle.torch_callable(self.name, as_method))(
            *arguments, **options
        )
        self.results = flattened(result)
        return flattened(oracle.without_free_signs(self.name, result))


def weights_for(tensor, library, seed):
    weights = (
        torch.rand(tuple(tensor.shape), generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
        + 0.5
    )
    return (minic10.tensor(weights) if library is minic10 else weights).to(tensor.dtype)


def loss_of(tensors, library):
    """Not linear, so that the gradient that reaches an operator has a derivative too."""
    terms = [
        (t.atan() * weights_for(t, library, index)).sum().double()
        for index, t in enumerate(tensors)
        if t is not None and t.requires_grad
    ]
    return sum(terms[1:], terms[0]) if terms else None


def as_torch(tensor, like):
    if tensor is None:
        return torch.zeros(tuple(like.shape), dtype=torch.float64)
    return (tensor.detach() if torch.is_tensor(tensor) else tensor.detach().torch()).double()


def gradients(call, library, order, shift=0.0):
    """The loss and its gradient. For order 2, the loss is one of the first gradient."""
    loss = loss_of(call.run(library, shift), library)
    for level in range(order):
        if loss is None:
            return 0.0, [as_torch(None, leaf) for leaf in call.leaves]
        value = loss.item()
        found = library.autograd.grad(loss, call.leaves, create_graph=level + 1 < order, allow_unused=True)
        loss = loss_of(found, library)
    return value, [as_torch(gradient, leaf) for gradient, leaf in zip(found, call.leaves)]


def outcome(function, *arguments):
    return oracle.attempt(function, arguments, {})


def check_against_torch(call, order):
    theirs, their_error = outcome(gradients, call, torch, order)
    ours, our_error = outcome(gradients, call, minic10, order)
    if our_error:
        assert their_error, f"only minic10 raised: {our_error}"
        return False
    if their_error:
        return True
    tolerance = 1e-8 if call.widen and "dtype" not in call.options else 2e-3
    for mine, reference in zip(ours[1], theirs[1]):
        # Where torch has NaN there is no derivative, and the order of the arithmetic decides what comes out.
        known = reference.isfinite()
        scale = reference[known].abs().max().item() if known.any() else 0
        torch.testing.assert_close(
            mine[known], reference[known], rtol=tolerance, atol=tolerance * (1 + scale)
        )
    return True


def agrees_with_finite_differences(call, order):
    """None if the loss is not smooth here."""
    (middle, found), step = gradients(call, minic10, order), 1e-6
    slope = sum((g * weights_for(g, torch, index)).sum().item() for index, g in enumerate(found))
    above, below = (gradients(call, minic10, order, shift)[0] for shift in (step, -step))
    forward, backward = (above - middle) / step, (middle - below) / step
    if not (abs(forward - backward) < 1e-3 * (1 + abs(forward)) and abs(slope) < 1e6):
        return None
    return slope == pytest.approx((forward + backward) / 2, rel=1e-4, abs=1e-5)


def reach(call, library):
    """Which leaves have a second derivative, be it zeros. Asking for that of another is an error."""
    total = sum(result.sum().double() for result in call.run(library) if result.requires_grad)
    slopes = library.autograd.grad(total, call.leaves, create_graph=True, allow_unused=True)
    sums = [slope.sum() for slope in slopes if slope is not None and slope.requires_grad]
    second = (
        library.autograd.grad(sums, call.leaves, allow_unused=True) if sums else [None] * len(call.leaves)
    )
    return [found is not None for found in second]


def refusals(call, library):
    """For each tensor that goes in or comes out, whether `backward` refuses after a write to it."""
    found = []
    call.run(library)
    for index in range(len(call.inputs) + len(call.results)):
        call.run(library)
        outputs = [result.sum() for result in call.results if result.requires_grad]
        written = [*call.inputs, *call.results][index].detach()
        written.as_strided((0,), (1,)).zero_()
        error = outcome(library.autograd.backward, outputs)[1] if outputs else None
        found.append("modified by an inplace operation" in str(error))
    return found


def calls_of(name, kind, rounds):
    plain = name.rstrip("_")
    for index in range(rounds):
        draw = kind(zlib.crc32(name.encode()) + index)
        arguments = draw.choice(OWN_CASES.get(name, CASES[name]))(draw)
        options = arguments.pop() if isinstance(arguments[-1], dict) else {}
        for form in sorted({name, plain, plain + "_"} & {*_names.METHODS, *_names.FUNCTIONS}):
            call = Call(form, arguments, options, widen=kind is not Mixed)
            if outcome(call.run, torch)[1] or not call.leaves:
                continue
            theirs, error = call.differentiable(), outcome(call.run, minic10)[1]
            if "single memory location" not in str(error):
                described = oracle.mapped(
                    (arguments, options), lambda t: f"{t.dtype}{list(t.shape)}/{t.stride()}"
                )
                label = f"{form}, {kind.__name__} {index}, {described}"
                assert not error, f"{label}: {error}"
                assert call.differentiable() == theirs, label
                if any(theirs):
                    yield label, call


@pytest.mark.parametrize("name", sorted(CASES.keys() - IRREPRODUCIBLE))
def test_the_derivative(name, full):
    warnings.simplefilter("ignore")
    rounds, smooth = 16 if full else 6, []
    calls = [(kind, *found) for kind in (Reals, Ties, Mixed) for found in calls_of(name, kind, rounds)]
    for kind, label, call in calls:
        try:
            for order in (1, 2) if kind is Reals else (1,):
                if check_against_torch(call, order) and kind is Reals and name not in UNDERIVED:
                    smooth.append(agrees_with_finite_differences(call, order))
                    assert smooth[-1] is not False, "finite differences disagree"
            if kind is Reals and all(t.numel() > 1 for t in call.inputs):
                theirs, error = outcome(reach, call, torch)
                assert error or all(
                    mine or not wanted for mine, wanted in zip(reach(call, minic10), theirs)
                ), "reach"
            if kind is Mixed and call.name not in SAVES_OTHERS and all(t.numel() for t in call.inputs):
                assert refusals(call, minic10) == refusals(call, torch)
        except AssertionError as error:
            raise AssertionError(f"{label}, order {order}: {error}") from error
    assert any(smooth) or not calls or name in UNDERIVED


def test_a_missing_derivative_is_an_error_at_backward():
    weights = minic10.ones(2, requires_grad=True)
    counts = minic10.tensor([0, 1]).bincount(weights)
    with pytest.raises(
        NotImplementedError, match="the derivative for bincount is not implemented for its argument 1"
    ):
        counts.sum().backward()


@pytest.mark.parametrize("create_graph", [False, True])
def test_the_determinant_of_a_singular_matrix(create_graph):
    found = []
    for library in (minic10, torch):
        a = library.tensor([[[1.0, 2.0], [2.0, 4.0]], [[1.0, 2.0], [3.0, 4.0]]], requires_grad=True)
        found.append(library.autograd.grad(a.det().sum(), a, create_graph=create_graph)[0].detach())
    oracle.assert_same(*found)
