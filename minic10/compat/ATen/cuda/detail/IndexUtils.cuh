// A tensor's geometry as an argument of a kernel, and the way from a flat index to an element.
#pragma once

#include <ATen/ATen.h>

#define MAX_TENSORINFO_DIMS 25

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda_detail {

template <class T, class Index>
struct TensorInfo {
  TensorInfo() = default;
  template <class Source>
  TensorInfo(T* first, int rank, const Source* given_sizes, const Source* given_strides)
      : data(first), dims(rank) {
    MINIC10_CHECK(rank < MAX_TENSORINFO_DIMS, "TensorInfo: ", rank, " dims are too many");
    std::copy_n(given_sizes, rank, sizes);
    std::copy_n(given_strides, rank, strides);
  }

  void reduceDim(int dim) {
    MINIC10_CHECK_INDEX(dim >= 0 && dim < dims, "reduceDim: there is no dim ", dim, " among ", dims);
    sizes[dim] = 1;
  }

  /// Drops dimensions of size 1 and joins those that follow each other in memory. `kept` takes no part, and
  /// its new place is returned.
  int collapseDims(int kept = -1) {
    MINIC10_CHECK_INDEX(kept >= -1 && kept < dims, "collapseDims: there is no dim ", kept, " among ", dims);
    int rank = 0, new_place = -1;
    for (int d = 0; d < dims; ++d) {
      if (d != kept && sizes[d] == 1) continue;
      const int outer = rank - 1;
      if (d != kept && outer != new_place && strides[outer] == sizes[d] * strides[d]) {
        sizes[outer] *= sizes[d];
        strides[outer] = strides[d];
        continue;
      }
      if (d == kept) new_place = rank;
      sizes[rank] = sizes[d];
      strides[rank++] = strides[d];
    }
    if (rank == 0 || (rank == 1 && sizes[0] == 1)) {
      dims = 1;
      sizes[0] = strides[0] = 1;
      return 0;
    }
    dims = rank;
    return new_place;
  }

  MINIC10_HOST_DEVICE bool isContiguous() const { return dims == 1 && strides[0] == 1; }

  T* data = nullptr;
  Index sizes[MAX_TENSORINFO_DIMS];
  Index strides[MAX_TENSORINFO_DIMS];
  int dims = 0;
};

/// A `kRank` of -1 is read from the tensor.
template <class T, class Index, int kRank>
struct IndexToOffset {
  MINIC10_HOST_DEVICE static Index get(Index flat, const TensorInfo<T, Index>& info) {
    Index offset = 0;
    for (int d = (kRank == -1 ? info.dims : kRank) - 1; d > 0; flat /= info.sizes[d--])
      offset += flat % info.sizes[d] * info.strides[d];
    return offset + flat * info.strides[0];
  }
};

template <class T, class Index>
TensorInfo<T, Index> getTensorInfo(const TensorBase& tensor) {
  return {tensor.data_ptr<T>(), int(tensor.dim()), tensor.sizes().data(), tensor.strides().data()};
}

inline bool canUse32BitIndexMath(const TensorBase& tensor, int64_t limit = INT32_MAX) {
  int64_t last_offset = 0;
  for (int64_t d = 0; d < tensor.dim() && tensor.numel() > 0; ++d)
    last_offset += (tensor.size(d) - 1) * tensor.stride(d);
  return tensor.numel() < limit && last_offset < limit;
}

}  // namespace torch_cuda_detail
MINIC10_END_NAMESPACE

namespace at::cuda::detail {
using namespace minic10::torch_cuda_detail;
}
namespace at::native {
using minic10::torch_cuda_detail::canUse32BitIndexMath;
}
