"""Runs an operator in torch and in minic10 on the same bytes and layout, and compares everything observable.

As a program it sweeps every operator, which is how the tests reach the other SIMD levels.
"""

import sys
import warnings
import zlib

import torch
from operator_cases import CASES, Draw

import minic10
from minic10 import _names

# Idle OpenMP threads spin, which starves the other test processes.
torch.set_num_threads(1)

UNINITIALISED = {"empty", "empty_like", "empty_strided", "new_empty"}
TOLERANCES = {torch.float64: 1e-11, torch.float32: 2e-5, torch.float16: 1e-2, torch.bfloat16: 6e-2}
# Sums whose rounding depends on their order, so that the error follows the largest value, not each result.
CANCELLING = {"sum", "mean", "cumsum", "matmul", "mm", "bmm", "mv", "dot", "addmm", "addmv", "baddbmm"}

# Where torch refuses what minic10 computes. Any other error of torch's must be one in minic10 too.
TORCH_LIMITS = ("not implemented for", "does not support bool input", "Bad in-place call")


def on_own_storage(tensor):
    whole = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage()).clone()
    return whole.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def to_minic10(tensor):
    whole = minic10.tensor(torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage()))
    return whole.as_strided(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())


def mapped(value, convert):
    if isinstance(value, (list, tuple)):
        return type(value)(mapped(item, convert) for item in value)
    if isinstance(value, dict):
        return {key: mapped(item, convert) for key, item in value.items()}
    return convert(value) if isinstance(value, torch.Tensor) else value


def assert_same(ours, theirs, *, values=True, scale=False):
    if isinstance(theirs, (list, tuple)):
        assert len(ours) == len(theirs)
        for mine, reference in zip(ours, theirs):
            assert_same(mine, reference, values=values, scale=scale)
    elif not isinstance(theirs, torch.Tensor):
        assert type(ours) is type(theirs) and (ours == theirs or (ours != ours and theirs != theirs)), (
            ours,
            theirs,
        )
    else:
        ours = ours if torch.is_tensor(ours) else ours.torch()
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), (
            ours.dtype,
            ours.shape,
            theirs.dtype,
            theirs.shape,
        )
        tolerance = TOLERANCES.get(theirs.dtype, 0)
        if values and theirs.numel():
            largest = theirs.double().nan_to_num(0, 0, 0).abs().max().item() if scale else 0
            torch.testing.assert_close(
                ours, theirs, rtol=tolerance, atol=tolerance * (1 + largest), equal_nan=True
            )


def without_free_signs(name, result):
    """Each eigenvector and each pair of singular vectors may have either sign."""
    if name == "linalg_eigh":
        return result[0], result[1] * result[1].sum(-2, True)
    if name == "linalg_svd":
        return result[0].unsqueeze(-1) * result[2].unsqueeze(-3), result[1]
    return result


def assert_same_result(name, ours, theirs):
    assert_same(
        without_free_signs(name, ours),
        without_free_signs(name, theirs),
        values=name not in UNINITIALISED,
        scale=name.rstrip("_") in CANCELLING or name.startswith("linalg_"),
    )


def torch_callable(name, as_method):
    if name in ("broadcast_tensors", "meshgrid"):
        return lambda tensors, **options: getattr(torch, name)(*tensors, **options)
    homes = [torch.Tensor] * (as_method and name != "index") + [
        torch,
        torch._C._nn,
        torch._C._linalg,
        torch.ops.aten,
    ]
    found = [getattr(home, name) for home in homes if callable(getattr(home, name, None))]
    # torch has no in-place softplus.
    return found[0] if found else lambda x, *rest: x.copy_(torch_callable(name[:-1], False)(x, *rest))


def attempt(function, arguments, options):
    try:
        return function(*arguments, **options), None
    except (RuntimeError, IndexError, ValueError, TypeError) as error:
        return None, error


def steps(tensor):
    return [stride for size, stride in zip(tensor.shape, tensor.stride()) if size > 1]


def compare(name, arguments, options, as_method):
    """Returns torch's result, or None if it raised."""
    their_arguments, their_options = mapped((arguments, options), on_own_storage)
    our_arguments, our_options = mapped((arguments, options), to_minic10)
    torch.manual_seed(5)
    minic10.manual_seed(5)
    theirs, their_error = attempt(torch_callable(name, as_method), their_arguments, their_options)
    ours, our_error = attempt(
        getattr(minic10.Tensor if as_method else minic10, name), our_arguments, our_options
    )

    if our_error:
        # torch lets some operators write to a broadcast tensor, with results that depend on their order.
        assert their_error or "single memory location" in str(our_error), f"only minic10 raised: {our_error}"
        assert name.rstrip("_") in str(our_error).partition(": ")[0], our_error
        assert_same(
            [a for a in our_arguments if isinstance(a, minic10.Tensor)],
            [a for a in arguments if torch.is_tensor(a)],
        )
        return None
    if their_error:
        assert any(limit in str(their_error) for limit in TORCH_LIMITS), f"only torch raised: {their_error}"
        return None

    assert_same_result(name, ours, theirs)
    if torch.is_tensor(theirs) and theirs.numel() and torch.is_tensor(arguments[0]) and arguments[0].numel():
        shares = theirs.untyped_storage().data_ptr() == their_arguments[0].untyped_storage().data_ptr()
        base = [t.data_ptr() - t.storage_offset() * t.element_size() for t in (ours, our_arguments[0])]
        assert shares == (base[0] == base[1]), "one returns a view and the other a copy"
        if shares:
            assert (steps(ours), ours.storage_offset()) == (steps(theirs), theirs.storage_offset())
    return theirs


def empty_like_result(result):
    return tuple(map(empty_like_result, result)) if isinstance(result, tuple) else result.new_empty(0)


def has_out_form(name):
    overloads = str(attempt(getattr(minic10, name), [], {"no_such_argument": 0})[1])
    return "Tensor(a!)" in overloads


def check_forms(name, arguments, options):
    """Returns how many forms gave a result."""
    plain = name.rstrip("_")
    results = []
    for form in dict.fromkeys([plain, name, plain + "_"]):
        takes_self = bool(arguments) and torch.is_tensor(arguments[0]) and form != "where"
        if form in _names.METHODS and takes_self:
            results.append(compare(form, arguments, options, True))
        if form in _names.FUNCTIONS:
            results.append(result := compare(form, arguments, options, False))
            if form == plain and result is not None and has_out_form(form):
                check_out(form, arguments, options, result)
    return sum(result is not None for result in results)


def check_out(name, arguments, options, expected):
    out = mapped(empty_like_result(expected), to_minic10)
    options = {
        key: value for key, value in options.items() if key != "dtype" or torch.is_tensor(arguments[0])
    }
    minic10.manual_seed(5)
    returned, error = attempt(
        getattr(minic10, name), mapped(arguments, to_minic10), {**mapped(options, to_minic10), "out": out}
    )
    if (
        isinstance(error, TypeError)
        and len(arguments) <= 2
        and (len(arguments) == 1 or not torch.is_tensor(arguments[0]))
    ):
        return  # as in torch, whole-tensor reductions and number-first overloads have no out form
    assert error is None, error
    assert all(a is b for a, b in zip(returned, out)) if isinstance(out, tuple) else returned is out
    assert_same_result(name, out, expected)


def check_operator(name, rounds):
    succeeded = 0
    for index in range(rounds):
        draw = Draw(zlib.crc32(name.encode()) + index)
        arguments = draw.choice(CASES[name])(draw)
        options = arguments.pop() if isinstance(arguments[-1], dict) else {}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                succeeded += bool(check_forms(name, arguments, options))
        except AssertionError as error:
            described = mapped((arguments, options), lambda t: f"{t.dtype}{list(t.shape)}/{t.stride()}")
            raise AssertionError(f"{name}, round {index}, {described}: {error}") from error
    assert succeeded > rounds // 20, f"{name}: only {succeeded} of {rounds} cases were valid"


if __name__ == "__main__":
    for operator in CASES:
        check_operator(operator, int(sys.argv[1]))
    print(minic10.simd_level(), len(CASES))
