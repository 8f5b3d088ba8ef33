"""Tracing, functorch, torch.compile and torch.export."""

import importlib

import torch

from .support import case, leaf, ops, ramp, with_gradients


def compiled(function, **options):
    torch._dynamo.reset()
    return torch.compile(function, backend="aot_eager", **options)


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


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


@case(since="2.5")
def compile_with_sizes_that_change(e):
    f = compiled(lambda t: ops(e).pairs(ops(e).polynomial(t)) * t[:, None], dynamic=True)
    return [f(ramp(n)) for n in (3, 5, 3)]


@case
def scripting(e):
    x, text = leaf(), f"def f(x):\n  return torch.ops.{e.__name__}.exponential(x) + 1\n"
    f = torch.jit.CompilationUnit(text).f
    return [with_gradients(f(x), x) for _ in range(3)]
