"""Calls of an extension, tests/fixtures/probe.cpp. These also run under every torch release of the matrix."""

import gc
import sys
import time
import weakref

import numpy as np
import pytest
import torch

import minic10

KINDS = pytest.mark.parametrize(
    "make", [torch.tensor, np.array, minic10.tensor], ids=["torch", "numpy", "minic10"]
)


@KINDS
def test_results_are_of_the_callers_kind(probe, make):
    x = make([1.0, 2.0])
    assert probe.same(x) is x
    assert type(probe.add(x, x)) is type(x) and probe.add(x, x).tolist() == [2, 4]
    assert probe.dtype(x) == x.dtype


def test_torch_wins_among_mixed_arguments(probe):
    assert isinstance(probe.add(np.ones(1), torch.ones(1)), torch.Tensor)
    assert isinstance(probe.add(np.ones(1), minic10.ones(1)), np.ndarray)


def test_arguments_are_not_copied(probe):
    x = torch.ones(4, 4)[1:, 2]
    assert probe.address(x) == probe.address(x.numpy()) == x.data_ptr()
    assert probe.clone(torch.tensor([True, False])).tolist() == [True, False]
    assert probe.clone(torch.empty(0, 3)).shape == (0, 3) and probe.clone(np.array(2.0)).shape == ()


@KINDS
def test_optionals_vectors_and_tuples(probe, make):
    x = make([1.0])
    absent, (joined, scaled), count = probe.containers([x, x + 1], None, (x, 3.0))
    assert (absent, joined.tolist(), scaled.tolist(), count) == (None, [1, 2], [3], 2)
    assert type(probe.containers((x,), x, (x, 0))[0]) is type(x)


def test_sizes_numbers_dtypes_and_devices(probe):
    result = probe.values(torch.Size([2]), 2**60 + 1, torch.int64, torch.device("cpu"))
    assert isinstance(result, torch.Tensor) and result.tolist() == [2**60 + 1] * 2
    with pytest.raises(TypeError, match="incompatible function arguments"):
        probe.clone([1.0])


def test_a_nested_call_has_its_own_kind(probe):
    def callback(x):
        assert isinstance(x, torch.Tensor) and isinstance(probe.clone(x.numpy()), np.ndarray)
        return x + 10

    assert torch.equal(probe.apply(torch.zeros(1), callback), torch.tensor([22.0]))


def test_errors_keep_their_class_and_earlier_writes_still_count(probe):
    x = torch.zeros(2)
    with pytest.raises(ValueError, match=r"^bad shape \[2\]$") as caught:
        probe.fail_after_writing(x)
    assert caught.type is ValueError and x._version > 0
    with pytest.raises(RuntimeError, match="bad shape") as caught:
        probe.fail_after_writing(np.zeros(2))
    assert isinstance(caught.value, ValueError)
    with pytest.raises(RuntimeError, match="plain"):
        probe.throw_standard()
    with pytest.raises(RuntimeError, match="NumPy has no bfloat16"):
        probe.to_bfloat16(np.ones(1))


def test_a_warning_is_a_python_warning(probe):
    with pytest.warns(UserWarning, match="careful 1"):
        probe.warn()


def test_the_thread_count_follows_torchs(probe):
    for count in (2, 1):
        torch.set_num_threads(count)
        assert probe.threads(torch.empty(5000)) == torch.get_num_threads()


WRITES = pytest.mark.parametrize(
    "write",
    [lambda p, x: p.increment(x), lambda p, x: p.write_raw(x, 0), lambda p, x: p.write_from_workers(x)],
    ids=["operator", "pointer", "workers"],
)


@WRITES
@pytest.mark.parametrize("size", [3, 100000])
def test_a_write_reaches_the_caller_and_an_operators_the_version_counter(probe, write, size, request):
    x = torch.zeros(size)
    write(probe, x)
    assert x[0] == 1 and (x._version > 0) == ("pointer" not in request.node.name)


@WRITES
def test_a_write_through_negative_strides_is_carried_back(probe, write):
    array = np.zeros(3, "float32")
    write(probe, array[::-1])
    assert array[2] == 1


@WRITES
def test_a_read_only_array_can_be_read_but_not_written(probe, write):
    array = np.frombuffer(bytes(8), dtype="float32")
    assert probe.clone(array).tolist() == [0, 0]
    with pytest.raises(RuntimeError, match="read-only"):
        write(probe, array)
    assert not array.any()


def test_a_returned_view_shares_memory_and_version(probe):
    x = torch.arange(5.0)[1:]
    probe.tail(x).zero_()
    assert x.tolist() == [1, 0, 0, 0] and x._version > 0


def test_changes_of_shape_reach_a_torch_caller(probe):
    x = torch.empty(0)
    probe.resize(x, 3)
    probe.resize(x, 2)
    probe.unsqueeze(x)
    assert x.tolist() == [[7, 7]]
    with pytest.raises(RuntimeError, match="not resizable"):
        probe.resize(np.ones(1), 2)
    with pytest.raises(RuntimeError, match="only a plain torch tensor allows"):
        probe.unsqueeze(np.ones(1))


def test_an_array_beside_a_tensor_that_requires_grad(probe):
    x, array = torch.ones(2, requires_grad=True), np.ones(2, "float32")
    (probe.add(x, array) * 3).sum().backward()
    assert x.grad.tolist() == [3, 3]
    with pytest.raises(RuntimeError, match="only a torch tensor can be given a gradient"):
        probe.copy(array, x)
    negated = torch.tensor([1 + 2j]).conj().imag  # so that torch runs the copy
    assert probe.copy(array, negated) is array and array.tolist() == [-2, -2]
    with pytest.raises(RuntimeError, match="read-only"):
        probe.copy(np.frombuffer(bytes(8), dtype="float32"), negated)


def test_minic10s_own_functions_refuse_to_lose_a_gradient():
    with pytest.raises(RuntimeError, match="requires grad"):
        minic10.add(torch.ones(2, requires_grad=True), 1)


def test_plain_tensors_use_minic10s_kernels_and_others_torchs(probe):
    def operators_run(x):
        with torch.autograd.profiler.profile() as profile:
            probe.add(x, x), probe.tail(x).shape
            # torch 2.1 excludes a dispatch key around such a kernel, which counts as a mode.
            if not torch.__version__.startswith("2.1."):
                torch.ops.probe.square(x)
        return {event.name for event in profile.function_events} & {"aten::add", "aten::slice", "aten::mul"}

    with torch.inference_mode():
        assert not operators_run(torch.ones(3))
    assert not operators_run(torch.ones(3))
    assert operators_run(torch.ones(3, requires_grad=True)) >= {"aten::add", "aten::slice"}


def test_a_thread_that_cannot_get_the_gil_gets_an_error(probe, full):
    x = torch.ones(2, requires_grad=True)
    assert probe.add_on_a_thread(x.detach()) == "done"
    if not full:
        pytest.skip("the error comes after 10 s, so this runs with --full")
    assert "release the GIL" in probe.add_on_a_thread(x)


def test_an_extensions_own_thread_gets_torchs_ties_or_a_warning(probe):
    x = torch.zeros(40)
    expected = x.topk(20).indices
    assert torch.equal(probe.ties_on_a_free_thread(x), expected)
    with pytest.warns(UserWarning, match="could not get the GIL"):
        own = probe.ties_on_a_thread(x)
        time.sleep(0)  # Python runs what other threads have left for it
    assert own.tolist() == list(range(20)) != expected.tolist()


def test_a_thread_that_takes_the_gil_has_torchs_generator_and_its_own_guards(probe):
    torch.manual_seed(1)
    drawn = probe.draw_on_a_thread_with_the_gil(torch.ones(2, requires_grad=True))
    torch.manual_seed(1)
    assert torch.equal(drawn, torch.rand(2)) and not drawn.requires_grad


def test_a_gradient_is_freed_with_its_graph(probe):
    x = torch.ones(2, requires_grad=True)
    y = probe.add(x, x)
    watchers = [weakref.ref(x), weakref.ref(y)]
    del x, y
    assert [watcher() for watcher in watchers] == [None, None]


def test_a_function_in_python_supplies_the_gradient(probe):
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda context, x: probe.add(x, x))
        backward = staticmethod(lambda context, gradient: probe.add(gradient, gradient))

    assert torch.autograd.gradcheck(Double.apply, torch.ones(3, dtype=torch.float64, requires_grad=True))


def test_a_kept_tensor_follows_its_owner_and_reports_later_writes(probe):
    keeper, x = probe.Keeper(), torch.ones(1 << 20)
    keeper.keep(x)
    keeper.increment()
    assert x._version > 0
    x.data = torch.zeros(1)
    keeper.increment()
    assert keeper.get() is x and x.tolist() == [1]


def test_a_thread_without_the_gil_can_drop_the_last_reference(probe):
    keeper, array = probe.Keeper(), np.ones(1)
    watcher = weakref.ref(array)
    keeper.keep(array)
    del array
    keeper.drop_on_a_thread()
    for _ in range(100):
        if watcher() is not None:
            time.sleep(0.01)
    assert watcher() is None


@KINDS
def test_calls_leak_no_references(probe, make):
    x = make([1.0, 2.0])
    before = sys.getrefcount(x)
    for _ in range(10):
        probe.same(x), probe.tail(x), probe.add(x, x), minic10.ops.probe.square(x)
        with pytest.raises(ValueError):
            probe.fail_after_writing(x)
    gc.collect()
    assert sys.getrefcount(x) == before


@pytest.mark.parametrize("ops", [torch.ops, minic10.ops], ids=["torch.ops", "minic10.ops"])
def test_registered_operators_take_every_kind_of_argument(probe, ops):
    x = torch.tensor([1.0, 2.0])
    result, text = ops.probe.everything([x, x], x, [2, 2], dtype=torch.float64, negate=True)
    assert (result.dtype, result.tolist(), text) == (torch.float64, [[0, 0], [0, 0]], "hi!")
    assert ops.probe.everything([x], None, [2], "a")[1] == "a!"
    assert ops.probe.inferred(x).tolist() == [1, 4]


@pytest.mark.skipif(torch.__version__ < "2", reason="torch 1 cannot call a custom operator's meta kernel")
def test_a_meta_kernel_in_cpp(probe):
    result = torch.ops.probe.doubled(torch.empty(3, device="meta", dtype=torch.int8))
    assert (result.device.type, result.shape, result.dtype) == ("meta", (6,), torch.int8)


@pytest.mark.skipif(not hasattr(torch.library, "register_autograd"), reason="this torch is older than 2.4")
def test_autograd_and_fake_kernels_from_python(probe):
    torch.library.register_fake("probe::square")(lambda x: torch.empty_like(x))
    torch.library.register_autograd(
        "probe::square",
        lambda context, gradient: 2 * context.saved_tensors[0] * gradient,
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    )
    x = torch.tensor([1.0, 3.0], requires_grad=True)
    torch.library.opcheck(torch.ops.probe.square.default, (x,))
    torch.compile(lambda t: torch.ops.probe.square(t).sum(), backend="aot_eager", fullgraph=True)(
        x
    ).backward()
    assert x.grad.tolist() == [2, 6]


def test_set_leaves_the_old_memory_alone(probe):
    base = torch.zeros(4)
    view = base[:]
    probe.set(view)
    assert (base.tolist(), view.tolist()) == ([0] * 4, [1] * 4)


def test_a_kept_parameter_can_be_stepped_later(probe):
    keeper, x = probe.Keeper(), torch.ones(2, requires_grad=True)
    keeper.keep(x)
    with torch.no_grad():
        keeper.increment()
    assert x.tolist() == [2, 2] and x._version > 0
