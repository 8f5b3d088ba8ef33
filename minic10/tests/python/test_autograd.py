"""minic10's own engine from Python: random graphs with views and writes against real PyTorch, and the API."""

import pickle
import random
import threading

import numpy as np
import oracle
import pytest
import torch

import minic10

VIEWS = [
    lambda x, r: x.transpose(0, -1),
    lambda x, r: x[r.randint(-2, 1)],
    lambda x, r: x[..., r.randint(0, 1) :: r.randint(1, 2)],
    lambda x, r: x.reshape(-1),
    lambda x, r: x.unsqueeze(r.randint(-1, 0)),
    lambda x, r: x.diagonal(r.randint(-1, 1)),
    lambda x, r: x.narrow(0, 1, 2),
    lambda x, r: x.unbind(-1)[0],
    lambda x, r: x.chunk(2)[-1],
    lambda x, r: x.detach(),
    lambda x, r: x.data,
]
RESULTS = [
    lambda x, y: x * y,
    lambda x, y: x + y,
    lambda x, y: x.tanh(),
    lambda x, y: x.sin() - y,
    lambda x, y: x.clone(),
    lambda x, y: x.expand(2, *x.shape).sum(0),
]
WRITES = [
    lambda x, y: x.add_(y),
    lambda x, y: x.mul_(y),
    lambda x, y: x.copy_(y),
    lambda x, y: x.tanh_(),
    lambda x, y: x.cos_(),
    lambda x, y: x.zero_(),
    lambda x, y: x.__setitem__(0, y.mean()),
]


def take_step(library, tensors, seed):
    r = random.Random(seed)
    x, other = r.choice(tensors), r.choice(tensors)
    # A partner of x's shape on memory of its own, since torch leaves overlapping writes undefined.
    y = other.clone() if tuple(other.shape) == tuple(x.shape) else other.sum() / 4
    with library.set_grad_enabled(r.random() < 0.93):
        kind = r.random()
        if kind < 0.35:
            tensors.append(r.choice(VIEWS)(x, r))
        elif kind < 0.65:
            tensors.append(r.choice(RESULTS)(x, y))
        elif kind < 0.95:
            r.choice(WRITES)(x, y)
        elif x.requires_grad:
            x.retain_grad()


def finish(library, leaves, tensors):
    loss = sum((t * t).sum() for t in tensors[-4:])
    first = library.autograd.grad(loss, leaves, create_graph=True, allow_unused=True)
    library.autograd.backward(
        [(g * g).sum() for g in [*first, leaves[0]] if g is not None and g.requires_grad]
    )
    return [*first, *(t.grad for t in tensors if t.is_leaf or t.retains_grad)]


def observed(tensor):
    return None if tensor is None else (tensor.requires_grad, tensor.detach())


def run_graph(library, seed):
    """What happened at each step, and the gradients unless something was refused."""
    r = random.Random(seed)
    shape = r.choice([(3, 3), (3, 4), (3, 2, 3)])
    values = torch.randn(3, *shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64) / 2
    a, b, constant = (library.tensor(part.tolist(), dtype=torch.float64) for part in values)
    leaves = [a.requires_grad_(), b.requires_grad_()]
    tensors, trace = [a, a * 1, b + 1, constant], []
    for _ in range(r.randint(3, 14)):
        error = oracle.attempt(take_step, (library, tensors, r.random()), {})[1]
        trace.append(bool(error))
        # torch has written by the time that it refuses some views.
        if error and "leaf Variable" not in str(error):
            return trace, None
    gradients, error = oracle.attempt(finish, (library, leaves, tensors), {})
    return [*trace, bool(error)], gradients and [observed(t) for t in [*gradients, *tensors]]


@pytest.mark.parametrize("batch", range(4))
def test_random_graphs_with_views_and_writes(batch, full):
    count, finished = 1000 if full else 250, 0
    for seed in range(batch * count, (batch + 1) * count):
        (our_trace, ours), (their_trace, theirs) = run_graph(minic10, seed), run_graph(torch, seed)
        try:
            assert our_trace == their_trace
            oracle.assert_same(ours, theirs, scale=True)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
        finished += theirs is not None
    assert finished > count // 3


def test_a_step_of_gradient_descent():
    w = minic10.tensor([1.0, 2.0], requires_grad=True)
    loss = (3 - w * w).sum()
    assert (repr(w), repr(loss)) == (
        "tensor([1., 2.], requires_grad=True)",
        "tensor(1., grad_fn=<SumBackward0>)",
    )
    loss.backward()
    with minic10.no_grad():
        w -= w.grad / 2
    w.grad = None
    assert w.tolist() == [2, 4] and w.is_leaf and w.grad is None and minic10.is_grad_enabled()


def test_hooks_replace_a_gradient_raise_and_can_be_removed():
    x, modes = minic10.ones(1, requires_grad=True), []
    x.register_hook(lambda gradient: modes.append(minic10.is_grad_enabled()))
    x.register_hook(lambda gradient: gradient * 5)
    failing = x.register_hook(lambda gradient: {}["key"])
    with pytest.raises(KeyError):
        x.backward()
    failing.remove()
    x.backward(create_graph=True)
    assert x.grad.tolist() == [5] and modes == [False, True]


def test_the_grad_mode_belongs_to_the_thread_and_not_to_torch():
    x, seen = minic10.ones(1, requires_grad=True), []
    with minic10.no_grad():
        thread = threading.Thread(target=lambda: seen.append((x * 2).requires_grad))
        thread.start()
        thread.join()
        seen += [(x * 2).requires_grad, torch.is_grad_enabled()]
    with torch.no_grad():
        assert [*seen, (x * 2).requires_grad] == [True, False, True, True]


@pytest.mark.parametrize("export", [np.asarray, memoryview, torch.from_dlpack, minic10.Tensor.torch])
def test_an_export_does_not_lose_a_gradient_silently(export):
    x = minic10.ones(1, requires_grad=True)
    with pytest.raises((RuntimeError, BufferError), match="requires grad"):
        export(x)
    assert export(x.detach())[0] == 1


def test_an_extension_is_differentiable_on_minic10s_tensors(probe):
    x = minic10.ones(2, requires_grad=True)
    probe.tail(probe.add(x, x)).sum().backward()
    assert x.grad.tolist() == [0, 2]
    with minic10.no_grad():
        assert not probe.add(x, x).requires_grad
    with pytest.raises(RuntimeError, match="minic10's own autograd, which torch cannot follow"):
        probe.add(x, torch.ones(2))


def test_pickling_keeps_requires_grad():
    assert pickle.loads(pickle.dumps(minic10.ones(2, requires_grad=True))).requires_grad
