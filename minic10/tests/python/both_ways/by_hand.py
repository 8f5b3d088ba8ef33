"""Code that runs outside pybind11's calls."""

import torch

from .support import case, leaf, ops, ramp, switched


@case
def tensors_made_while_loading(e):
    return e.table, e.made_on_import


@case
def a_function_bound_by_hand_has_torchs_generator_and_switches(e):
    with switched(torch.get_default_dtype, torch.set_default_dtype, torch.float64):
        wide = e.under_a_guard(torch.arange(3))
    with torch.inference_mode():
        inferred = e.under_a_guard(ramp())
    return wide, inferred, e.under_a_guard(leaf()), torch.is_grad_enabled(), e.under_a_guard(ramp().numpy())


@case
def a_function_bound_by_hand_follows_a_kept_tensor(e):
    x = ramp()
    e.keep(x)
    before = e.sum_of_kept()
    x.resize_(5000).fill_(1)
    return before, e.sum_of_kept()


@case
def a_boxed_kernel(e):
    return ops(e).boxed_product(ramp(), 3)


@case
def dtypes_and_devices_from_objects(e):
    return e.dtype_and_device(torch.int16, torch.device("meta"))
