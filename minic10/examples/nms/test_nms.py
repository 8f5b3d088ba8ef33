"""The example's own tests. They run with NumPy, and with whichever torch is installed."""

import importlib.util

import nms
import numpy as np
import pytest

torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
needs_torch = pytest.mark.skipif(torch is None, reason="torch is not installed")


@pytest.fixture(params=["numpy", pytest.param("torch", marks=needs_torch)])
def convert(request):
    return np.asarray if request.param == "numpy" else torch.from_numpy


def random_boxes(count, dtype="float32"):
    random = np.random.default_rng(count)
    corners = random.uniform(0, 50, (count, 2))
    return np.hstack([corners, corners + random.uniform(5, 30, (count, 2))]).astype(dtype), random.random(
        count
    )


def reference_iou(a, b):
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared = sides.clip(0).prod(2)
    return shared / ((a[:, 2:] - a[:, :2]).prod(1)[:, None] + (b[:, 2:] - b[:, :2]).prod(1) - shared)


def reference_nms(boxes, scores, threshold):
    iou, kept = reference_iou(boxes, boxes), []
    for index in np.argsort(-scores):
        if (iou[index, kept] <= threshold).all():
            kept.append(index)
    return kept


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("count", [0, 1, 300])
def test_nms_keeps_the_best_of_overlapping_boxes(convert, count, dtype):
    boxes, scores = random_boxes(count, dtype)
    kept = nms.nms(convert(boxes), convert(scores), threshold=0.3)
    assert type(kept) is type(convert(boxes))
    assert kept.tolist() == reference_nms(boxes, scores, 0.3)


def test_box_iou_reads_any_layout(convert):
    a, b = random_boxes(200)[0], np.asfortranarray(random_boxes(30)[0])[::2]
    np.testing.assert_allclose(nms.box_iou(convert(a), convert(b)), reference_iou(a, b), atol=1e-6)


def test_clipping_reaches_the_caller(convert):
    boxes = random_boxes(20)[0]
    expected = boxes.clip(0, [40, 30, 40, 30])
    nms.clip_boxes_(convert(boxes), 40, 30)
    np.testing.assert_array_equal(boxes, expected)


def test_bad_arguments_raise(convert):
    boxes, scores = random_boxes(3)
    with pytest.raises(RuntimeError, match=r"\[N, 4\], not \[3, 2\]"):
        nms.nms(convert(boxes[:, :2]), convert(scores))
    with pytest.raises(RuntimeError, match="\"nms\" not implemented for 'Int'"):
        nms.nms(convert(boxes.astype("int32")), convert(scores))


@needs_torch
def test_the_operators_are_in_torch_ops():
    boxes, scores = random_boxes(50)
    kept = torch.ops.boxes.nms(torch.from_numpy(boxes), torch.from_numpy(scores))
    assert kept.tolist() == reference_nms(boxes, scores, 0.5)


@needs_torch
@pytest.mark.parametrize("through_ops", [False, True])
def test_autograd_notices_a_write_to_a_saved_tensor(through_ops):
    boxes = torch.from_numpy(random_boxes(5)[0])
    loss = (torch.ones(4, requires_grad=True) * boxes).sum()
    (torch.ops.boxes if through_ops else nms).clip_boxes_(boxes, 10.0, 10.0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
