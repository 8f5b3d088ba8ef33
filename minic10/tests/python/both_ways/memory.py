"""Identity, aliasing and the kinds of tensor."""

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from .support import case, leaf, ops, ramp, with_gradients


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


@case
def geometry_set_through_the_impl(e):
    x = ramp(6)
    return e.restride(x), x, x._version


@case
def copies_of_a_list_share_their_elements(e):
    return e.lists(ramp())


@case
def an_address_does_not_make_an_alias(e):
    array, empty, meta = ramp().numpy(), torch.empty(0), ramp().to("meta")
    pairs = [
        map(torch.from_numpy, (array, array)),
        (empty, empty.view(0, 1)),
        (meta, meta[1:]),
        (meta, meta + 1),
    ]
    return [e.relate(*pair)[1] for pair in pairs]


@case(since="2.14")
def an_operator_reads_what_it_writes(e):
    x, square = ramp(6), ramp(2, 2)
    return e.add_twice(x, x[:1].expand(6)), e.square_into(square, square)


@case
def a_resized_output_follows_a_transposed_input(e):
    out = torch.empty(0)
    return e.double_into(out, ramp(2, 3).T), out


@case
def what_a_subclass_overrides_is_not_seen(e):
    return e.describe(torch.nn.UninitializedParameter())


@case
def nothing_outlives_its_last_user(e):
    def is_freed(make):
        tensor = make()
        storage = StorageWeakRef(getattr(tensor, "untyped_storage", tensor.storage)())
        del tensor
        return storage.expired()

    def argument():
        x = ramp(3, 3)
        e.product(x, x)
        return x

    return [
        is_freed(argument),
        is_freed(lambda: e.product(ramp(2, 3), ramp(3, 2))),
        is_freed(lambda: e.product(ramp(200, 3), ramp(3, 200))),
        is_freed(lambda: e.product(leaf(2, 3), ramp(3, 2))),
    ]
