// Non-maximum suppression, as an ordinary PyTorch C++ extension. Nothing here knows of minic10: the same file
// compiles against libtorch. Boxes are rows of (x1, y1, x2, y2).
#include <torch/extension.h>

#include <algorithm>
#include <vector>

namespace {

template <class T>
struct Box {
  T x1, y1, x2, y2;

  static Box from(const torch::TensorAccessor<T, 1>& row) { return {row[0], row[1], row[2], row[3]}; }
  T area() const { return std::max<T>(x2 - x1, 0) * std::max<T>(y2 - y1, 0); }
};

template <class T>
T overlap(const Box<T>& a, const Box<T>& b) {
  const T shared =
      Box<T>{std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2)}.area();
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

void check_boxes(const torch::Tensor& boxes) {
  TORCH_CHECK(boxes.dim() == 2 && boxes.size(1) == 4, "boxes must have shape [N, 4], not ", boxes.sizes());
}

/// The indices of the boxes that no better box overlaps by more than `threshold`, best first.
torch::Tensor nms(const torch::Tensor& boxes, const torch::Tensor& scores, double threshold) {
  check_boxes(boxes);
  TORCH_CHECK(scores.dim() == 1 && scores.size(0) == boxes.size(0),
              "expected one score for each box, not shape ", scores.sizes());
  const torch::Tensor order = scores.argsort(/*stable=*/true, /*dim=*/0, /*descending=*/true);
  int64_t* indices = order.data_ptr<int64_t>();
  int64_t count = 0;
  AT_DISPATCH_FLOATING_TYPES(boxes.scalar_type(), "nms", [&] {
    const auto rows = boxes.accessor<scalar_t, 2>();
    std::vector<Box<scalar_t>> kept;
    for (const auto rank : c10::irange(order.numel())) {
      const auto box = Box<scalar_t>::from(rows[indices[rank]]);
      if (std::any_of(kept.begin(), kept.end(),
                      [&](const auto& better) { return overlap(better, box) > threshold; }))
        continue;
      kept.push_back(box);
      indices[count++] = indices[rank];
    }
  });
  return order.narrow(0, 0, count);
}

/// The intersection over union of every box in `a` with every box in `b`.
torch::Tensor box_iou(const torch::Tensor& a, const torch::Tensor& b) {
  check_boxes(a);
  check_boxes(b);
  torch::Tensor result = torch::empty({a.size(0), b.size(0)}, a.options());
  AT_DISPATCH_FLOATING_TYPES(a.scalar_type(), "box_iou", [&] {
    const auto rows_a = a.accessor<scalar_t, 2>(), rows_b = b.accessor<scalar_t, 2>();
    auto out = result.accessor<scalar_t, 2>();
    at::parallel_for(0, a.size(0), /*grain_size=*/64, [&](int64_t first, int64_t last) {
      for (const auto i : c10::irange(first, last))
        for (const auto j : c10::irange(b.size(0)))
          out[i][j] = overlap(Box<scalar_t>::from(rows_a[i]), Box<scalar_t>::from(rows_b[j]));
    });
  });
  return result;
}

/// Moves the corners that lie outside an image onto its border.
void clip_boxes_(const torch::Tensor& boxes, double width, double height) {
  using torch::indexing::None, torch::indexing::Slice;
  check_boxes(boxes);
  boxes.index({Slice(), Slice(0, None, 2)}).clamp_(0, width);
  boxes.index({Slice(), Slice(1, None, 2)}).clamp_(0, height);
}

}  // namespace

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("nms", &nms, py::arg("boxes"), py::arg("scores"), py::arg("threshold") = 0.5);
  m.def("box_iou", &box_iou);
  m.def("clip_boxes_", &clip_boxes_);
}

TORCH_LIBRARY(boxes, m) {
  m.def("nms(Tensor boxes, Tensor scores, float threshold=0.5) -> Tensor");
  m.def("box_iou(Tensor a, Tensor b) -> Tensor");
  m.def("clip_boxes_(Tensor(a!) boxes, float width, float height) -> ()");
}

TORCH_LIBRARY_IMPL(boxes, CPU, m) {
  m.impl("nms", &nms);
  m.impl("box_iou", &box_iou);
  m.impl("clip_boxes_", &clip_boxes_);
}
