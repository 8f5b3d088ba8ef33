"""minic10.Tensor as a Python object."""

import ast
import copy
import hashlib
import math
import operator
import pickle
from pathlib import Path

import numpy as np
import oracle
import pytest
import torch
from operator_cases import Draw

import minic10


def random_subscript(draw, shape):
    def one(size):
        return draw.choice(
            [
                draw.randint(-size, size),
                slice(
                    draw.choice([None, draw.randint(-4, 4)]),
                    draw.choice([None, draw.randint(-4, 4)]),
                    draw.randint(1, 2),
                ),
                slice(None),
                draw.indices(draw.choice([[], [2], [1, 2]]), size, -size),
                draw.tensor([size], torch.bool),
                [0, size - 1],
            ]
        )

    items = [one(size) for size in shape[: draw.randint(0, len(shape))]]
    for extra in draw.sample([None, ..., None, True], draw.randint(0, 2)):
        items.insert(draw.randint(0, len(items)), extra)
    return tuple(items)


def test_subscripts_read_and_write_as_in_torch():
    valid = 0
    for seed in range(600):
        draw = Draw(seed)
        theirs = torch.arange(120).view(draw.choice([[120], [10, 12], [4, 5, 6], [2, 3, 4, 5]]))
        ours, key = minic10.tensor(theirs), random_subscript(draw, theirs.shape)
        expected, error = oracle.attempt(operator.getitem, [theirs, key], {})
        if error:
            with pytest.raises(RuntimeError):
                ours[key]
            continue
        valid += 1
        oracle.assert_same(ours[key], expected)
        theirs[key] = ours[key] = draw.choice([-1, expected * 2])
        oracle.assert_same(ours, theirs)
    assert valid > 300


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "eq", "and_", "lshift"]
)
def test_python_operators(name):
    function, integers = getattr(operator, name), torch.tensor([1, 2, 3], dtype=torch.int16)
    for theirs in (integers,) if name in ("and_", "lshift") else (integers, integers.double()):
        ours = minic10.tensor(theirs)
        for other in (2,) if name in ("and_", "lshift") else (2, 1.1):
            oracle.assert_same(function(ours, other), function(theirs, other))
            oracle.assert_same(function(other, ours), function(other, theirs))
        oracle.assert_same(function(ours, ours), function(theirs, theirs))


def test_augmented_assignment_is_in_place():
    x = same = minic10.ones(2, 2)
    x += 1
    x[0] *= x[1] @ x
    assert x is same
    assert x.tolist() == [[16, 16], [2, 2]]


@pytest.mark.parametrize(
    "tensor",
    [
        torch.tensor(2.5),
        torch.tensor([[1.0, -20.0], [math.nan, 0.0]]),
        torch.tensor([1e-6, 1.0, math.inf], dtype=torch.float64),
        torch.tensor([True, False]),
        torch.arange(60, dtype=torch.int32).view(2, 1, 30),
        torch.arange(2000).view(40, 50) / 8 + 1,
        torch.empty(0, 3, dtype=torch.int64),
        torch.empty(0),
    ],
    ids=lambda tensor: str(list(tensor.shape)),
)
def test_repr_is_torchs(tensor):
    assert repr(minic10.from_dlpack(tensor)) == repr(tensor).replace("torch.", "minic10.")


def test_the_buffer_protocol_shares_strided_memory():
    x = minic10.arange(6, dtype=minic10.int32).view(2, 3)
    view = memoryview(x.T)
    assert (view.format, view.shape, view.strides) == ("i", (3, 2), (4, 12))
    view[2, 0] = 9
    assert x[0, 2].item() == 9
    with pytest.raises(BufferError, match="not contiguous"):
        hashlib.sha256(x.T)
    x.resize_(100000).zero_()
    assert view.tolist() == [[0, 3], [1, 4], [9, 5]]


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_pickle_and_deepcopy_make_independent_copies(shape):
    x = minic10.rand(shape, dtype=minic10.bfloat16).T
    for clone in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x)):
        assert clone.dtype is x.dtype and clone.equal(x)
        assert x.numel() == 0 or clone.data_ptr() != x.data_ptr()


def test_tensor_from_nested_data():
    assert minic10.tensor([[1, 2.5], (True, np.float32(4))]).tolist() == [[1, 2.5], [1, 4]]
    assert minic10.tensor([np.arange(2), range(2)], dtype=np.int8).dtype is minic10.int8
    assert minic10.tensor([[], []]).shape == (2, 0)
    endless = []
    endless.append(endless)
    for bad, error in [
        ([[1], [1, 2]], ValueError),
        (endless, ValueError),
        ("ab", TypeError),
        ([2**70], OverflowError),
    ]:
        with pytest.raises(error):
            minic10.tensor(bad)


def test_wrong_arguments_list_the_overloads():
    with pytest.raises(
        TypeError, match=r"aten::flip: the arguments match none of\n  \(Tensor self, int\[\] dims\)"
    ):
        minic10.ones(2).flip("x")
    with pytest.raises(TypeError, match="cannot be called"):
        minic10.Tensor()
    assert minic10.ones(1) != None  # noqa: E711


def test_the_stub_names_exactly_the_public_api():
    def names(body):
        defined = {node.name for node in body if isinstance(node, (ast.FunctionDef, ast.ClassDef))}
        defined |= {
            name.asname or "_" for node in body if isinstance(node, ast.ImportFrom) for name in node.names
        }
        return public(defined | {node.target.id for node in body if isinstance(node, ast.AnnAssign)})

    def public(all_names):
        return {name for name in all_names if not name.startswith("_")}

    stub = ast.parse(Path(minic10.__file__).with_suffix(".pyi").read_text())
    tensor_class = next(node for node in stub.body if getattr(node, "name", "") == "Tensor")
    assert names(tensor_class.body) == public(dir(minic10.Tensor))
    assert names(stub.body) - {"ValuesAndIndices", "NamedTensors"} == public(dir(minic10)) - {
        "Any",
        "annotations",
        "build",
        "cpp_extension",
    }


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "floordiv", "mod"])
@pytest.mark.parametrize(("number", "dtype"), [(-1, torch.uint8), (1000, torch.uint8), (1e5, torch.float16)])
def test_a_number_on_the_left_is_not_narrowed_first(name, number, dtype):
    function = getattr(operator, name)
    theirs = torch.tensor([2, 7] if dtype is torch.uint8 else [0.001, 7], dtype=dtype)
    oracle.assert_same(function(number, minic10.tensor(theirs)), function(number, theirs))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.clamp(max=1),
        lambda x: x.clamp_(max=1),
        lambda x: x.norm(dim=1),
        lambda x: x.norm(keepdim=True),
        lambda x: x.sort(stable=True).indices,
        lambda x: x.argsort(stable=True),
        lambda x: x.to("cpu"),
    ],
)
def test_everyday_calls_as_torch_spells_them(call):
    theirs = torch.tensor([[3.0, 1, 2], [0, 5, 5]])
    oracle.assert_same(call(minic10.tensor(theirs)), call(theirs))


def test_a_copied_input_does_not_undo_a_write_to_its_original():
    array = np.arange(4.0)
    minic10.neg(array[::-1], out=array)
    assert array.tolist() == [-3, -2, -1, 0]
    frozen = array[:]
    frozen.flags.writeable = False
    minic10.neg(frozen, out=array)
    assert array.tolist() == [3, 2, 1, 0]


def test_growing_an_output_that_the_inputs_view():
    x = torch.ones(1 << 24)
    minic10.cat([x[:], x[:]], out=x)
    assert x.sum() == 1 << 25


def test_a_numpy_output_of_another_shape_is_left_unchanged():
    out = np.zeros(10)
    with pytest.raises(RuntimeError, match="only a torch tensor can be resized"):
        minic10.neg(np.ones(3), out=out)
    assert not out.any()
