"""torch's generator, defaults, modes and threads."""

import threading

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .support import case, leaf, ops, ramp, switched, with_gradients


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


@case(since="2.5")
def workers_of_a_parallel_loop_give_what_the_caller_would(e):
    with switched(torch.get_num_threads, torch.set_num_threads, 2):
        results = e.on_each_worker(torch.arange(40) % 2)
    return [x.clone() for x in results], [x.resize_(100).shape for x in results]


@case
def functions_without_a_name_have_torchs_generator(e):
    return [
        torch.equal((torch.manual_seed(1), f(2))[1], (torch.manual_seed(1), torch.rand(2))[1])
        for f in e.unnamed()
    ]


@case
def determinism_and_gpus(e):
    with switched(torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms, True):
        return e.context()


@case(raises=True)
def an_operator_that_is_not_deterministic(e):
    e.alert()
    with switched(torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms, True):
        e.alert()


@case(since="2.1")
def guards_of_whole_features(e):
    with torch.autocast("cpu"):
        return e.without_features(leaf(2, 2)), e.product(ramp(2, 2), ramp(2, 2))
