"""Uses of tests/fixtures/both_ways.cpp. Each gets one of its builds, and must come out the same for both.

As a program, `both_ways_cases.py MODULE` prints every outcome, for tests of other torch releases.
"""

import contextlib
import importlib
import json
import sys
import threading
import warnings

import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.utils._python_dispatch import TorchDispatchMode

CASES = {}


def case(function=None, *, since="1.13", raises=False):
    """`raises` says that libtorch raises too. Otherwise an error in both builds would pass unnoticed."""
    if function is None:
        return lambda function: case(function, since=since, raises=raises)
    CASES[function.__name__] = function
    function.since, function.raises = since, raises
    return function


def observed(value):
    if isinstance(value, torch.Tensor):
        facts = [
            type(value).__name__,
            str(value.dtype),
            list(value.shape),
            value.requires_grad,
            value.is_inference(),
        ]
        if value.is_meta:
            return facts
        dense = value.dequantize() if value.is_quantized else value.detach().to_dense().resolve_conj()
        numbers = torch.view_as_real(dense) if dense.is_complex() else dense
        return [
            *facts,
            value.is_sparse or list(value.stride()),
            [f"{round(x, 5) + 0:.4g}" for x in numbers.double().flatten().tolist()],
        ]
    if isinstance(value, dict):
        return observed(list(value.items()))
    if isinstance(value, (list, tuple)):
        return [observed(item) for item in value]
    return value if isinstance(value, (bool, int, float, str, type(None))) else str(value)


def outcome(name, extension):
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return observed(CASES[name](extension))
        except (RuntimeError, ValueError, IndexError) as error:
            if not CASES[name].raises:
                raise
            return f"raises {type(error).__module__}.{type(error).__name__}"


def ops(extension):
    return getattr(torch.ops, extension.__name__)


def ramp(*shape):
    return torch.arange(1.0, torch.Size(shape or [3]).numel() + 1).reshape(shape or [3]).clone()


def leaf(*shape):
    return ramp(*shape).requires_grad_()


def with_gradients(result, *leaves):
    return result, torch.autograd.grad(result.sum(), leaves, allow_unused=True)


@contextlib.contextmanager
def switched(get, put, value):
    before = get()
    put(value)
    try:
        yield
    finally:
        put(before)


def compiled(function, **options):
    torch._dynamo.reset()
    return torch.compile(function, backend="aot_eager", **options)


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


# Gradients


@case
def gradient_through_operators(e):
    x = leaf()
    return with_gradients(e.polynomial(x), x), with_gradients(ops(e).polynomial(x), x)


@case
def facts_of_autograd(e):
    with torch.no_grad():
        quiet = e.facts(leaf())
    return e.facts(leaf()), e.facts(leaf() * 2), e.facts(ramp().add_(1)), quiet


@case
def rows_written_into_a_new_tensor(e):
    x = leaf()
    whole, early = e.fill_rows(x)
    return with_gradients(whole.sum() + early.sum() * 10, x)


@case
def a_write_gives_the_aliases_a_gradient(e):
    x, base = leaf(), torch.zeros(6)
    return with_gradients(e.write_then_read(base[:3], x, base[1:]), x)


@case(raises=True)
def a_write_to_a_leaf(e):
    e.add_twice(leaf(), ramp())


@case(raises=True)
def a_write_to_a_saved_tensor(e):
    x, factor = leaf(), ramp()
    y = (x * factor).sum()
    e.add_twice(factor, ramp())
    y.backward()


@case
def version_counters(e):
    operators, raw, declared, data = ramp(), ramp(), ramp(), leaf()
    e.add_twice(operators[1:], ramp(2)), e.raw_fill(raw, 1), e.declared_fill(declared), e.through_data(data)
    return [(x, x._version) for x in (operators, raw, declared, data)]


@case
def a_step_under_a_guard(e):
    x = leaf()
    x.grad = ramp()
    e.descend(x)
    return x, x.grad, x._version, torch.is_grad_enabled()


@case
def guards_in_cpp(e):
    with torch.no_grad():
        enabled = e.with_grad(leaf())
    return enabled, e.in_inference(leaf()), e.in_inference(ramp()), torch.is_inference_mode_enabled()


@case
def inference_tensors(e):
    with torch.inference_mode():
        made = e.new_tensors(ramp()), e.from_start(ramp())
    return made, e.new_tensors(ramp()), e.polynomial(made[1])


@case(raises=True)
def a_write_to_an_inference_tensor(e):
    with torch.inference_mode():
        x = ramp()
    e.add_twice(x, x)


@case
def forward_gradients(e):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(e.polynomial(forward_ad.make_dual(ramp(), ramp()))))


@case
def function_with_several_results(e):
    x, shift = leaf(2, 2), leaf(2, 2)
    y, signs, sums = e.affine(x, 2.0, shift, True)
    sums += 1
    return signs, y.grad_fn.name(), repr(y), with_gradients(y.sum() + sums.sum(), x, shift)


@case
def function_with_an_unused_result(e):
    x = leaf()
    return [with_gradients(e.affine(x, 2.0, None, materialize)[0], x) for materialize in (True, False)]


@case
def function_without_a_graph(e):
    x = ramp()
    with torch.no_grad():
        quiet = e.affine(leaf(), 2.0, None, True)
    return quiet, e.reverse(x, 1) is x, e.double_in_place(x) is x, x, x._version


@case
def function_in_place(e):
    x = leaf()
    y = x * 1
    return e.double_in_place(y) is y, with_gradients(y, x)


@case(raises=True)
def function_in_place_on_a_leaf(e):
    e.double_in_place(leaf())


@case
def function_that_returns_its_input(e):
    x = leaf()
    return with_gradients(e.reverse(x, 1), x), x.is_leaf


@case
def function_of_a_list(e):
    a, b = leaf(), leaf()
    return with_gradients(e.total([a, ramp(), b, a]), a, b)


@case(raises=True)
def function_with_too_few_gradients(e):
    e.reverse(leaf(), 0).sum().backward()


@case(raises=True)
def function_with_a_gradient_for_a_number(e):
    e.reverse(leaf(), 2).sum().backward()


@case(raises=True)
def function_whose_backward_fails(e):
    e.reverse(leaf(), -1).sum().backward()


@case(raises=True)
def function_run_backward_twice(e):
    y = ops(e).exponential(leaf()).sum()
    y.backward(), y.backward()


@case
def autograd_key(e):
    x = leaf().double()
    return [(gradcheck(f, x), gradgradcheck(f, x)) for f in (ops(e).exponential, e.call_exponential)]


@case(since="2.1")
def checkpointing(e):
    x = leaf()
    checkpoint = importlib.import_module("torch.utils.checkpoint").checkpoint
    return with_gradients(checkpoint(ops(e).exponential, x, use_reentrant=False), x)


@case
def backward_in_cpp(e):
    return e.second_derivative(2.0), e.hooks(leaf())


# Identity and memory


@case
def identity_and_aliasing(e):
    x, y = ramp(6), ramp()
    return e.relate(x, x), e.relate(x[2:], x[:1]), e.relate(x, y), e.from_start(x[3:]), e.add_twice(y, y) is y


@case
def results_that_share_memory(e):
    part, whole, again = e.views_of_new(ramp())
    part.zero_()
    return whole, whole is again, part._base is whole, whole._version


@case
def results_can_be_resized_and_shared(e):
    results = e.new_tensors(ramp())
    return [(x.resize_(100).fill_(1).sum(), x.share_memory_().is_shared()) for x in results]


@case
def growing_moves_the_aliases(e):
    x = ramp()
    return e.grow(x, x[1:]), x.shape


@case
def a_view_stays_on_the_old_memory(e):
    x = ramp()
    return e.point_at(x, ramp() * 10), x


@case
def borrowed_memory(e):
    x = leaf(2)
    return e.borrowed(ramp(2)), with_gradients(e.borrowed(x), x)


@case
def a_callback_changes_the_argument(e):
    return e.call_back(ramp(), lambda x: x.resize_(5000).fill_(1))[0], e.call_back(
        ramp(), lambda x: x.mul_(leaf())
    )


@case
def kept_tensors_follow_python(e):
    results = []
    for others in (0, 40):
        shelf, x = e.Shelf(), ramp()
        for tensor in [*(ramp() for _ in range(others)), x]:
            shelf.put(tensor)
        results += [shelf.last is x, shelf.holds(x)]
        for change in (x.share_memory_, lambda x=x: setattr(x, "data", ramp(5) * 2), x.requires_grad_):
            change()
            results += [shelf.raw_first(), shelf.doubled]
    return results


@case
def kept_views_follow_their_storage(e):
    moved, left, x, y = e.Shelf(), e.Shelf(), ramp(2, 2), ramp(2, 2)
    moved.put_row(x), left.put_row(y)
    x.resize_(5000)[:4].mul_(10)
    y.data = torch.zeros(2, 2)
    return moved.raw_first(), moved.last, left.raw_first(), left.last


@case
def kinds_of_tensor(e):
    quantised = torch.quantize_per_tensor(ramp(), 0.5, 1, torch.quint8)
    conjugate = (ramp() * 1j).conj()
    kinds = [ramp().to_sparse(), ramp().to("meta"), quantised, conjugate, conjugate.imag]
    return (
        [e.describe(x) for x in kinds],
        e.polynomial(kinds[0]),
        e.polynomial(conjugate),
        ops(e).successor(quantised),
    )


@case
def raw_complex_elements(e):
    return e.raw_negative(ramp() * (1 + 2j))


@case(since="2.3")
def dtypes_without_kernels(e):
    return [
        e.convert(e.convert(ramp(), dtype), torch.float32) for dtype in (torch.float8_e4m3fn, torch.uint16)
    ]


@case
def sixteen_bit_rounding(e):
    return [e.polynomial((torch.rand(50) * 400).to(dtype)) for dtype in (torch.bfloat16, torch.float16)]


@case(since="2.5")
def strides_and_ties(e):
    permuted = ramp(2, 3, 2, 2).contiguous(memory_format=torch.channels_last)
    return e.layouts(permuted), e.ties(torch.arange(40) % 2)


# torch's state


@case(since="2.10")
def random_numbers(e):
    first = e.random()
    e.seed(2**64 - 3)
    return first, torch.rand(1), e.draw(torch.Generator().manual_seed(3)), e.own_generator()


@case
def one_stream_of_random_numbers(e):
    ours = e.random()[0]
    torch.manual_seed(0)
    return torch.equal(ours, torch.rand(2))


@case
def default_dtype(e):
    shelf = e.Shelf()
    shelf.put(torch.arange(2))
    with switched(torch.get_default_dtype, torch.set_default_dtype, torch.float64):
        return e.factories(torch.arange(1)), shelf.doubled


@case(since="2.1")
def function_modes_see_nothing(e):
    class Record(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function.__name__)
            return function(*args, **(kwargs or {}))

    x, y, seen = leaf(), ramp(), []
    with torch.device("meta"), Record():
        results = e.polynomial(x), e.new_tensors(y), e.random()[0], e.from_start(y), e.add_twice(y, y)
    return results, seen


@case
def dispatch_modes_see_every_operator(e):
    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(str(function).partition(".")[2])
            return function(*args, **(kwargs or {}))

    x, seen = ramp(), []
    with Record():
        results = e.polynomial(x), e.raw_negative(x), e.call_exponential(x)
    return results, seen


@case
def subclasses(e):
    class Loud(torch.Tensor):
        @classmethod
        def __torch_function__(cls, *arguments, **options):
            raise AssertionError("C++ is below __torch_function__")

    x = torch.Tensor._make_subclass(Loud, ramp(), True)
    return e.polynomial(x), e.raw_negative(x)


@case
def autocast(e):
    with torch.autocast("cpu"):
        return e.product(ramp(2, 2), ramp(2, 2)), ops(e).successor(ramp())


@case
def thread_count(e):
    with switched(torch.get_num_threads, torch.set_num_threads, 1):
        return e.thread_count()


@case
def operators_inside_a_parallel_loop(e):
    with switched(torch.get_num_threads, torch.set_num_threads, 2):
        x = leaf(200, 2)
        return [with_gradients(e.rows_in_parallel(x).sum(), x)[1][0].sum() for _ in range(5)]


@case
def operators_on_threads(e):
    x, results = leaf(), []
    own = with_gradients(e.on_a_thread(x), x)
    threads = [
        threading.Thread(target=lambda: results.extend(e.second_derivative(1.0) for _ in range(20)))
        for _ in range(3)
    ]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    return own, results


# Reach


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


# Transforms


@case
def tracing(e):
    functions = (e.polynomial, ops(e).exponential, lambda x: e.affine(x, 2.0, None, True)[0])
    return [torch.jit.trace(lambda x, f=f: f(x), ramp())(ramp(4)) for f in functions]


@case(since="2.1")
def functorch(e):
    return (
        torch.vmap(e.polynomial)(ramp(2, 2)),
        torch.func.jacrev(ops(e).polynomial)(ramp()),
        torch.func.jacfwd(e.polynomial)(ramp()),
        torch.func.functionalize(lambda x: e.add_twice(x.clone(), x))(ramp()),
    )


@case(since="2.1")
def make_fx(e):
    trace = importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx
    graphs = [
        trace(lambda x: e.polynomial(ops(e).pairs(x)), tracing_mode=mode)(ramp()) for mode in ("real", "fake")
    ]
    return [([str(node.target).partition(".")[2] for node in g.graph.nodes], g(ramp())) for g in graphs]


@case(since="2.1")
def constants_under_transforms(e):
    trace = importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx
    shelf, kept = e.Shelf(), ramp(2, 3)
    shelf.put_row(kept)
    return (
        trace(lambda x: e.new_tensors(x)[4] + x[:2], tracing_mode="fake")(ramp())(ramp() * 2),
        torch.func.grad(lambda x: (e.new_tensors(x)[4] * x[:2]).sum() + (shelf.doubled * x).sum())(ramp()),
        trace(lambda x: e.borrowed(x))(ramp(2))(ramp(2)).shape,
    )


@case(since="2.5")
def compile_with_gradients(e):
    x = leaf()
    return with_gradients(
        compiled(lambda t: ops(e).exponential(ops(e).polynomial(t) / 9), fullgraph=True)(x), x
    )


@case(since="2.5")
def compile_around_a_plain_function(e):
    x = leaf()
    return with_gradients(compiled(lambda t: e.affine(e.polynomial(t + 1), 2.0, None, True)[0] * 2)(x), x)


@case(since="2.5")
def export_with_a_dynamic_size(e):
    shapes = [{0: torch.export.Dim("n")}]
    return torch.export.export(
        Calling(e.polynomial), (ramp(),), dynamic_shapes=shapes, strict=False
    ).module()(ramp(7))


@case(since="2.5", raises=True)
def export_of_raw_pointers(e):
    torch.export.export(Calling(e.raw_negative), (ramp(),), strict=False)


@case(since="2.5")
def opcheck(e):
    checks = [(ops(e).exponential, leaf()), (ops(e).pairs, ramp()), (ops(e).polynomial, leaf())]
    return [torch.library.opcheck(op.default, (x,)) for op, x in checks], [
        tag.name for tag in ops(e).pairs.default.tags
    ]


if __name__ == "__main__":
    module = importlib.import_module(sys.argv[1])
    print(
        json.dumps({name: outcome(name, module) for name, f in CASES.items() if torch.__version__ >= f.since})
    )
