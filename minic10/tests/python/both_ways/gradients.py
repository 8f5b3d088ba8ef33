"""Autograd, through operators and through functions written in C++."""

import importlib

import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck

from .support import case, leaf, ops, ramp, with_gradients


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
def references_to_a_gradient(e):
    x = leaf()
    return e.watch_gradient(x), x.grad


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


@case
def a_function_knows_which_gradients_the_pass_wants(e):
    a, b = leaf(), leaf()
    inner = b * 2
    y = e.wanted(a, inner).sum()
    found = [torch.autograd.grad(y, wanted, retain_graph=True) for wanted in ([a], [inner], [b], [a, b])]
    y.backward(inputs=[a], retain_graph=True)
    y.backward()
    return found, a.grad, b.grad, with_gradients(e.wanted(a, ramp()), a)


@case
def function_under_inference_mode(e):
    with torch.inference_mode():
        return ops(e).exponential(ramp()), e.double_in_place(ramp()), e.reverse(ramp(), 1)


@case
def function_in_place_on_a_view(e):
    x = leaf()
    y = x * 1
    e.double_in_place(y[1:])
    return with_gradients(y, x)


@case
def function_under_hooks_for_saved_tensors(e):
    x = leaf()
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach() * 2, lambda t: t):
        return with_gradients(ops(e).exponential(x), x)


@case(since="2.1")
def views_keep_their_base_and_history(e):
    with torch.no_grad():
        quiet = e.views(leaf(2, 2))
    results = []
    for x in (ramp(2, 2), leaf(2, 2)):
        results += [(view, view is x, view._base is x, type(view.grad_fn).__name__) for view in e.views(x)]
    return results, quiet


@case
def the_origin_of_a_view(e):
    x = leaf(3, 2)
    return [(number, base is x) for number, base in map(e.origin, [x[1], x.unbind()[2]])]


@case
def leaves_made_in_cpp(e):
    return [(x.is_leaf, with_gradients(x * x, x)) for x in e.leaves()]
