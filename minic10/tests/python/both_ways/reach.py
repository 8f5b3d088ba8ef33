"""The API beyond minic10's kernels."""

import torch

from .support import case, leaf, ops, ramp, with_gradients


@case(since="2.1")
def operators_without_kernels(e):
    x = leaf(2, 3)
    results = e.without_kernels(x)
    return results, with_gradients(results[0].sum() + results[1].sum(), x), e.without_kernels(ramp(2, 3))


@case
def errors_arrive_as_c10_errors(e):
    return e.caught(ramp()), e.caught(leaf())


@case(since="2.14")
def errors_are_torchs(e):
    try:
        e.product(ramp(2, 3), ramp(2, 3))
    except RuntimeError as error:
        return str(error)


@case
def small_helpers(e):
    return e.logs()


@case
def registered_operators(e):
    x = ramp()
    ops(e).raw_fill(x)
    return x, ops(e).scaled_entries({"b": ramp(), "a": leaf()}, [[], [2]])


@case(since="2.1")
def a_kernel_for_a_schema_from_python(e):
    library = torch.library.Library(e.__name__, "FRAGMENT")
    library.define("from_python(Tensor x) -> Tensor")
    return ops(e).from_python(ramp()), e.call_from_python(ramp())


@case(since="2.1")
def nn_functional(e):
    x = leaf(1, 2, 3, 4)
    results = e.functional(x)
    return results, with_gradients(sum(y.sum() for y in results), x), e.functional(ramp(1, 2, 3, 4))


@case(since="2.1")
def interpolation(e):
    return e.interpolations(ramp(1, 1, 3, 3))


@case(since="2.1")
def names_with_symint(e):
    return e.symint(ramp(2, 3))


@case
def helpers_for_kernels(e):
    return e.helpers(ramp(2, 3)), e.more_helpers(ramp(2, 3)), e.broadcasting(ramp(2, 1), ramp())


@case
def dispatch_macros(e):
    return [e.dispatched(ramp().to(dtype)) for dtype in (torch.int16, torch.bool, torch.half, torch.cfloat)]


@case(raises=True)
def a_dtype_that_a_macro_does_not_list(e):
    e.dispatched(ramp().bfloat16())


@case(raises=True)
def a_failed_comparison(e):
    e.helpers(ramp())


@case
def printed_tensors(e):
    return [e.printed(x) for x in (ramp(2, 2), leaf(), torch.arange(3), ramp().half())]


@case(since="2.1")
def values_through_the_dispatcher(e):
    given = (
        1,
        True,
        [1, 2],
        [0.5],
        "text",
        None,
        torch.int16,
        torch.device("cpu"),
        torch.channels_last,
        [None, ramp()],
    )
    return ops(e).echo(*given), ops(e).echo(2.5, False, 7, [], "", ramp(), *given[6:])


@case(since="2.1")
def standard_exceptions_through_the_dispatcher(e):
    kinds = []
    for kind in range(6):
        try:
            ops(e).throws(kind)
        except Exception as error:
            kinds.append((type(error).__name__, str(error).splitlines()[0]))
    return kinds


@case
def inferred_schemas(e):
    return [str(op.default._schema).partition("::")[2] for op in (ops(e).polynomial, ops(e).throws)]


@case
def only_functions_honour_requires_grad_in_their_options(e):
    return e.requires_grad_options(leaf())


@case
def a_slice_of_channels_last_suggests_that_format(e):
    x = ramp(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    return [e.suggested_format(view) for view in (x, x[:, :2], x[..., ::2], x.transpose(2, 3))]


@case
def a_singular_matrix_is_a_linalg_error(e):
    return e.is_invertible(ramp(2, 2)), e.is_invertible(torch.ones(2, 2))


@case
def losses_take_the_mean_by_default(e):
    return e.losses(leaf(2, 3) / 8, ramp(2, 3) / 7)
