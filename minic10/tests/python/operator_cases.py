"""Random arguments for every operator, as torch tensors."""

import math
import random

import linalg_cases
import torch

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
DTYPES = [*FLOATS, *INTEGERS, torch.bool]
SPECIALS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 200.0, -200.0]


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.generator = torch.Generator().manual_seed(self.getrandbits(32))

    def flag(self):
        return self.random() < 0.5

    def dtype(self, among=DTYPES):
        return self.choice([*among, among[0], among[0]])

    def size(self):
        return self.choices([0, 1, 2, 3, 4, 5], [1, 4, 6, 6, 4, 3])[0]

    def shape(self, rank=None):
        rank = self.choices(range(8), [2, 4, 6, 5, 2, 1, 1, 0.5])[0] if rank is None else rank
        shape = [self.size() if rank < 5 else self.randint(1, 2) for _ in range(rank)]
        if 0 < rank < 4 and self.random() < 0.3:
            shape[self.randrange(rank)] = self.randint(6, 70)  # long enough for whole vectors and a tail
        return shape

    def broadcastable(self, shape):
        if self.flag():
            return list(shape)
        return [1 if self.random() < 0.3 else size for size in shape[self.randint(0, len(shape)) :]]

    def values(self, count, dtype, specials):
        if not dtype.is_floating_point:
            low, high = (0, 2) if dtype == torch.bool else (0, 12) if dtype == torch.uint8 else (-9, 10)
            return torch.randint(low, high, (count,), generator=self.generator).to(dtype)
        values = torch.randn(count, generator=self.generator, dtype=torch.float64) * self.choice([0.5, 3])
        if specials and count and self.random() < 0.3:
            for _ in range(3):
                values[self.randrange(count)] = self.choice(SPECIALS)
        return values.to(dtype)

    def tensor(self, shape=None, dtype=None, specials=True):
        """Contiguous, or with permuted dimensions, gaps, an offset or a broadcast dimension."""
        shape = self.shape() if shape is None else list(shape)
        order, scattered = list(range(len(shape))), self.flag()
        if scattered:
            self.shuffle(order)
        strides, step = [0] * len(shape), 1
        for dim in reversed(order):
            step *= 2 if scattered and self.random() < 0.2 else 1
            strides[dim] = 0 if scattered and self.random() < 0.05 else step
            step *= max(shape[dim], 1)
        offset = self.choice([0, 0, 3])
        return self.values(step + offset, dtype or self.dtype(), specials).as_strided(shape, strides, offset)

    def like(self, tensor, **options):
        return self.tensor(self.broadcastable(tensor.shape), tensor.dtype, **options)

    def number(self):
        return self.choice([2, 3, -3, 0, 1, 0.5, -1.5, 2.0, True])

    def operand(self, tensor):
        if self.random() < 0.3:
            return self.number()
        return self.partner(tensor)

    def partner(self, tensor):
        return self.like(tensor) if self.flag() else self.tensor(self.broadcastable(tensor.shape))

    def dim(self, tensor, extra=0):
        rank = max(tensor.dim() + extra, 1)
        return rank if self.random() < 0.03 else self.randrange(-rank, rank)

    def dims(self, tensor):
        rank = max(tensor.dim(), 1)
        return [dim - rank * self.flag() for dim in self.sample(range(rank), self.randint(1, rank))]

    def indices(self, shape, bound, low=0):
        return torch.randint(low, max(bound, 1), shape, generator=self.generator)

    def distinct(self, bound):
        return torch.randperm(bound, generator=self.generator)[: self.randint(0, bound)]

    def mask(self, tensor):
        return self.tensor(self.broadcastable(tensor.shape), torch.bool)

    def maybe(self, **options):
        return options if self.flag() else {}


CASES = {}


def case(names, make, **first):
    """`make(draw, x)` gives the arguments after a random tensor x, with keywords as a last dict."""

    def arguments(draw):
        x = draw.tensor(
            draw.shape(draw.choice(first["ranks"])) if "ranks" in first else None,
            draw.dtype(first.get("dtypes", DTYPES)),
            first.get("specials", True),
        )
        return [x, *make(draw, x)]

    factory(names, arguments)


def factory(names, make):
    for name in names.split():
        CASES.setdefault(name, []).append(make)


def regrouped(d, x):
    sizes = list(x.shape)
    if len(sizes) > 1 and d.flag():
        at = d.randrange(len(sizes) - 1)
        sizes[at : at + 2] = [sizes[at] * sizes[at + 1]]
    sizes.insert(d.randint(0, len(sizes)), d.choice([1, 1, 1, 2]))
    if d.flag():
        sizes[d.randrange(len(sizes))] = -1
    return sizes


def widened(d, x):
    return d.shape(d.randint(0, 1)) + [d.size() if size == 1 else size for size in x.shape]


def along(d, x, size):
    dim = d.randrange(x.dim())
    return dim, [size(x.shape[dim]) if i == dim else n for i, n in enumerate(x.shape)]


def gathering(d, x):
    dim, shape = along(d, x, lambda _: d.size())
    return [dim, d.indices(shape, x.shape[dim] + (d.random() < 0.05))]


def scattering(d, x):
    dim = d.randrange(x.dim())
    index = d.tensor(x.shape, torch.float32).argsort(dim).narrow(dim, 0, d.randint(0, x.shape[dim]))
    return [dim, index, d.tensor(x.shape, x.dtype)]


def slices(d, x):
    dim = d.randrange(x.dim())
    index = d.distinct(x.shape[dim])
    return [dim, index, d.tensor([len(index) if i == dim else n for i, n in enumerate(x.shape)], x.dtype)]


def joinable(d):
    first = d.tensor(d.shape(d.randint(1, 4)))
    dim, shape = along(d, first, lambda _: d.size())
    return [[first, d.tensor(shape, d.choice([first.dtype, None])), first], dim]


def product(ranks_a, ranks_b, addend=False):
    def make(d):
        dtype = d.dtype([torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.int16])
        rank_a, rank_b = d.choice(ranks_a), d.choice(ranks_b)
        # torch's addmv gives the wrong shape for an empty matrix.
        rows, depth, columns = (max(d.choice([d.size(), d.randint(1, 40)]), int(addend)) for _ in range(3))
        batch = d.shape(2)
        a = d.tensor([*batch, rows, depth][-rank_a:], dtype, specials=False)
        b = d.tensor([*batch, depth, columns][-rank_b:] if rank_b > 1 else [depth], dtype, specials=False)
        return (
            [d.like(a @ b, specials=False), a, b, d.maybe(beta=d.randint(0, 2), alpha=2)]
            if addend
            else [a, b]
        )

    return make


def with_dtype(d):
    return d.maybe(dtype=d.dtype())


factory("empty zeros ones", lambda d: [d.shape(), with_dtype(d)])
factory("empty_strided", lambda d: [d.shape(2), [d.size(), d.size()]])
factory("full", lambda d: [d.shape(), d.number(), with_dtype(d)])
factory("scalar_tensor", lambda d: [d.number(), with_dtype(d)])
factory("arange", lambda d: [*(d.choice([0, 1, 7, -2, 20, 2.5, 0.25]) for _ in range(d.randint(1, 3)))])
factory("arange", lambda d: [d.size(), 30, 1 + d.size(), with_dtype(d)])
factory("linspace", lambda d: [d.choice([0, -2.5]), 10, d.randint(-1, 20), d.maybe(dtype=d.dtype(FLOATS))])
factory("eye", lambda d: [*d.shape(d.randint(1, 2)), with_dtype(d)])
case("empty_like zeros_like ones_like", lambda d, x: [with_dtype(d)])
case("full_like", lambda d, x: [d.number(), with_dtype(d)])
case("new_empty new_zeros new_ones", lambda d, x: [d.shape(), with_dtype(d)])
case("new_full", lambda d, x: [d.shape(), d.number(), with_dtype(d)])

factory("rand randn", lambda d: [d.shape(), d.maybe(dtype=torch.float64)])
factory("randint", lambda d: [*[d.randint(-5, 5)] * d.flag(), d.choice([4, 100, 2**40]), d.shape()])
factory("randperm", lambda d: [d.randint(0, 40)])
factory("rand_like randn_like", lambda d: [d.tensor(dtype=d.choice(FLOATS[:2])).contiguous()])
factory("uniform_ normal_", lambda d: [d.tensor(dtype=d.choice(FLOATS[:2])).contiguous(), -1.0, 2.0])
factory("random_", lambda d: [d.tensor(dtype=d.choice(INTEGERS)).contiguous(), *[2] * d.flag(), 9])

case("t squeeze detach flatten clone contiguous cpu zero_ nonzero item is_nonzero", lambda d, x: [])
case("view reshape", lambda d, x: [regrouped(d, x)])
case("view", lambda d, x: [d.dtype(INTEGERS)], dtypes=FLOATS)
case("view_as reshape_as", lambda d, x: [torch.empty([abs(size) for size in regrouped(d, x)])])
case("expand broadcast_to", lambda d, x: [widened(d, x)])
case("expand_as", lambda d, x: [torch.empty(widened(d, x))])
case("unfold", lambda d, x: [d.dim(x), d.randint(0, 3), d.randint(1, 3)])
case("as_strided", lambda d, x: [d.shape(2), [d.size(), d.size()], d.size()])
case("transpose movedim flatten", lambda d, x: [d.dim(x), d.dim(x)])
case("squeeze unbind", lambda d, x: [d.dim(x)])
case("squeeze flip", lambda d, x: [d.dims(x)])
case("unsqueeze", lambda d, x: [d.dim(x, 1)])
case("permute", lambda d, x: [d.sample(range(x.dim()), x.dim())])
case("slice", lambda d, x: [d.dim(x), d.choice([None, d.randint(-6, 6)]), d.randint(-6, 9), d.randint(1, 3)])
case("select", lambda d, x: [d.dim(x), d.randint(-3, 3)])
case("narrow", lambda d, x: [d.dim(x), d.randint(-2, 2), d.randint(0, 2)])
case("unflatten", lambda d, x: [d.dim(x), d.choice([[1, -1], [-1, 2]])])
case("diagonal", lambda d, x: [d.randint(-3, 3), d.dim(x), d.dim(x)], ranks=[2, 3, 4])
case("split chunk", lambda d, x: [d.randint(0, 4), d.dim(x)])
case("split split_with_sizes", lambda d, x: [[1, max(x.shape[0] - 1, 0)]], ranks=[1, 2])
factory("broadcast_tensors", lambda d: [[x := d.tensor(), d.like(x)]])
factory(
    "meshgrid",
    lambda d: [[d.tensor(d.shape(1), torch.int32) for _ in range(3)], {"indexing": d.choice(["ij", "xy"])}],
)

case("copy_", lambda d, x: [d.tensor(d.broadcastable(x.shape), specials=False)])
case("fill_", lambda d, x: [d.choice([d.number(), 300, d.tensor([], x.dtype)])])
case("to", lambda d, x: [d.dtype()], specials=False)
case("type_as", lambda d, x: [d.tensor()], specials=False)
case(
    "clone contiguous",
    lambda d, x: [{"memory_format": d.choice([torch.channels_last, torch.contiguous_format])}],
    ranks=[4],
)
case("resize_", lambda d, x: [[min(x.numel(), 2)]])
case("resize_as_", lambda d, x: [x.new_empty(min(x.numel(), 2))])
case("set_", lambda d, x: [d.tensor(dtype=x.dtype)])
case("repeat", lambda d, x: [[d.randint(0, 2) for _ in range(x.dim() + 1)]], ranks=[0, 1, 2, 3])
factory("cat concat", joinable)
factory("stack", lambda d: [[x := d.tensor(), d.tensor(x.shape)], d.dim(x, 1)])
case("constant_pad_nd", lambda d, x: [[d.randint(-1, 2) for _ in range(4)], 1], ranks=[2, 3])
case("roll", lambda d, x: [d.randint(-7, 7), *[d.randrange(x.dim())] * d.flag()], ranks=[1, 2, 3])
case("diag tril triu", lambda d, x: [d.randint(-3, 3)], ranks=[1, 2, 2, 3])
case("repeat_interleave", lambda d, x: [d.choice([2, d.indices(x.shape[:1], 3)]), 0], ranks=[1, 2])

RANKED = {"ranks": [1, 2, 3, 4]}
case("index", lambda d, x: [[None, d.indices(d.shape(2), x.shape[1], -x.shape[1])]], ranks=[2, 3])
case("index_put_", lambda d, x: [[d.indices([4], x.shape[0])], d.tensor([], x.dtype), d.flag()], **RANKED)
case("index_select", lambda d, x: [0, d.indices(d.shape(1), x.shape[0] + (d.random() < 0.1))], **RANKED)
case("gather", gathering, **RANKED)
case("take", lambda d, x: [d.indices(d.shape(2), x.numel(), -x.numel())])
case("scatter_ scatter_add_", scattering, **RANKED)
case("scatter_", lambda d, x: [*gathering(d, x), 1], **RANKED)
case("index_add_ index_copy_", slices, **RANKED)
case("index_add_", lambda d, x: [*slices(d, x), {"alpha": 2}], **RANKED)
case("index_fill_", lambda d, x: [*slices(d, x)[:2], 1], **RANKED)
case("masked_select", lambda d, x: [d.mask(x)])
case("masked_scatter_", lambda d, x: [d.mask(x), d.tensor(x.shape, x.dtype)])
case("masked_fill", lambda d, x: [d.mask(x), d.choice([d.number(), d.tensor([], x.dtype)])])
factory("where", lambda d: [d.mask(x := d.tensor()), d.operand(x), d.operand(x)])
factory("where", lambda d: [d.tensor(d.shape(2))])
factory("one_hot", lambda d: [d.indices(d.shape(), 4), d.choice([-1, 3, 6])])
factory(
    "searchsorted",
    lambda d: [
        d.tensor([3, 9], specials=False).sort()[0].contiguous(),
        d.tensor([3, 4]).contiguous(),
        {"right": d.flag()},
    ],
)
factory(
    "bucketize",
    lambda d: [
        d.tensor().contiguous(),
        torch.tensor([-2, 0, 0, 3]),
        {"right": d.flag(), "out_int32": d.flag()},
    ],
)
factory("bincount", lambda d: [d.indices([7], 5), d.choice([None, d.tensor([7])]), d.size()])

case("add sub subtract rsub", lambda d, x: [d.operand(x), d.maybe(alpha=d.choice([2, -1, 0.5]))])
case("mul multiply div divide true_divide floor_divide remainder fmod pow", lambda d, x: [d.operand(x)])
case("eq ne lt le gt ge clamp_min clamp_max", lambda d, x: [d.operand(x)])
case("div", lambda d, x: [d.operand(x), {"rounding_mode": d.choice([None, "floor", "trunc"])}])
factory("pow remainder", lambda d: [d.number(), d.tensor()])
case(
    "atan2 hypot copysign maximum minimum max min fmax fmin logaddexp logical_and logical_or logical_xor",
    lambda d, x: [d.partner(x)],
)
case(
    "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift",
    lambda d, x: [d.operand(x)],
    dtypes=[*INTEGERS, torch.bool],
)
case("addcmul addcdiv", lambda d, x: [d.like(x), d.like(x), d.maybe(value=2)])
case(
    "lerp",
    lambda d, x: [d.like(x, specials=False), d.choice([0.25, 0.75, d.like(x, specials=False)])],
    specials=False,
)
case("clamp clip", lambda d, x: [d.choice([None, d.number()]), d.choice([None, d.number()])])
case("clamp clip", lambda d, x: [d.choice([None, d.partner(x)]), d.like(x)])
case("isclose allclose", lambda d, x: [d.choice([x.clone(), d.like(x)]), 0.125, 0.5, d.flag()])
case("equal", lambda d, x: [d.choice([x.clone(), d.like(x)])])
case(
    "neg abs sign ceil floor round trunc frac reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p "
    "sin cos tan "
    "asin acos atan sinh cosh tanh asinh acosh atanh erf erfc lgamma sigmoid relu square nan_to_num silu "
    "logical_not bitwise_not isnan isinf isfinite leaky_relu elu softplus",
    lambda d, x: [],
)
case("gelu", lambda d, x: [{"approximate": d.choice(["none", "tanh"])}], specials=False)
case("nan_to_num", lambda d, x: [1.0, 2.0, -3.0])

case("sum mean max min any all count_nonzero norm var std argmax argmin amax amin", lambda d, x: [])
case("prod", lambda d, x: [], dtypes=[*FLOATS[:2], *INTEGERS])  # torch rounds a 16-bit product at each step
case("median", lambda d, x: [], dtypes=FLOATS)
factory(
    "median", lambda d: [torch.randperm(15, generator=d.generator).view(5, 3), d.randint(-2, 1), d.flag()]
)
factory("median", lambda d: [torch.tensor([[1, math.nan, 3, math.nan], [4, 2, 1, 3]]), 1])
case("copysign", lambda d, x: [d.choice([-0.0, 2, -1.5])])
factory("median", lambda d: [d.tensor([d.randint(1, 9), 3])])
case("sum mean amax amin any all logsumexp", lambda d, x: [d.dims(x), d.flag()])
case("sum mean prod max min argmax argmin any all", lambda d, x: [d.dim(x), d.flag()])
case(
    "sum prod cumsum",
    lambda d, x: [d.dim(x), {"dtype": d.choice([torch.float64, torch.int32])}],
    specials=False,
)
case("count_nonzero", lambda d, x: [d.dims(x)])
case("norm", lambda d, x: [d.choice([0, 1, 2, 3, 0.5, math.inf, -math.inf]), d.dims(x), d.flag()])
case("var std", lambda d, x: [d.dims(x), d.flag(), d.flag()])
case("softmax log_softmax cumsum cumprod", lambda d, x: [d.dim(x)])
case("sort argsort", lambda d, x: [{"stable": True, "dim": d.dim(x), "descending": d.flag()}])
factory(
    "topk kthvalue",
    lambda d: [
        x := torch.randperm(120, generator=d.generator).view(3, 40).to(d.dtype(DTYPES[:-1])),
        d.randint(0, 4),
        d.dim(x),
        d.flag(),
    ],
)

factory("matmul", product([1, 2, 3, 4], [1, 2, 3, 4]))
factory("mm", product([2], [2, 2, 2, 1]))
factory("bmm", product([3], [3]))
factory("mv", product([2], [1]))
factory("dot", product([1], [1]))
factory("addmm", product([2], [2], addend=True))
factory("addmv", product([2], [1], addend=True))
factory("baddbmm", product([3], [3], addend=True))
factory(
    "linear",
    lambda d: [
        d.tensor(shape, torch.float32, False) for shape in ([2, 3, 4], [5, 4], [5])[: d.randint(2, 3)]
    ],
)
case("outer", lambda d, x: [d.tensor(d.shape(1))], ranks=[1])
factory(
    "cross",
    lambda d: [
        x := d.tensor([d.size(), 3], d.dtype(FLOATS[:2]), False),
        d.tensor(x.shape, x.dtype, False),
        1,
    ],
)
case("trace", lambda d, x: [], ranks=[2, 2, 1], dtypes=[*FLOATS[:2], *INTEGERS])
case("tile", lambda d, x: [d.shape(2)], ranks=[0, 1, 3])
factory("hstack vstack", lambda d: [[x := d.tensor(), d.tensor(x.shape)]])
case("alias", lambda d, x: [])
case("diag_embed", lambda d, x: [d.randint(-2, 2), d.dim(x, 1), d.dim(x, 1)], ranks=[1, 2, 3])
case("sum_to_size", lambda d, x: [d.broadcastable(x.shape)], dtypes=FLOATS[:2], specials=False)
case("mse_loss", lambda d, x: [d.tensor(x.shape, x.dtype), d.randint(0, 2)], dtypes=FLOATS[:2])
factory("detach_", lambda d: [d.tensor().clone()])
linalg_cases.add_cases(factory)
