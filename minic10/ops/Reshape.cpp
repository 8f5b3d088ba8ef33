// Views that keep the elements in their order and change only how they are grouped.
#include <algorithm>

#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

/// `wanted`, with its -1 replaced by the size that makes `count` elements.
DimVector resolve_shape(IntArrayRef wanted, int64_t count) {
  DimVector sizes(wanted);
  int64_t* unknown = std::find(sizes.begin(), sizes.end(), -1);
  if (unknown != sizes.end()) *unknown = 1;
  MINIC10_CHECK(std::all_of(sizes.begin(), sizes.end(), [](int64_t size) { return size >= 0; }), "shape ",
                wanted, " is invalid: only one size may be negative, as -1");
  const int64_t known = checked_numel(sizes);
  MINIC10_CHECK(unknown == sizes.end() ? known == count : known > 0 && count % known == 0, "shape ", wanted,
                " is invalid for ", count, " elements");
  if (unknown != sizes.end()) *unknown = count / known;
  return sizes;
}

/// The strides that show `self` with shape `sizes`, if there are any. The old dimensions fall into runs that
/// are evenly spaced in memory, and no new dimension may straddle two runs.
std::optional<DimVector> view_strides(const Tensor& self, IntArrayRef sizes) {
  if (self.sizes() == sizes && self.numel() == 0) return DimVector(self.strides());
  if (self.numel() == 0 || self.dim() == 0) return contiguous_strides(sizes);
  DimVector strides(sizes.size());
  auto unplaced = int64_t(sizes.size());
  for (int64_t old = self.dim(); old > 0;) {
    const int64_t spacing = self.strides()[old - 1];
    int64_t run = self.sizes()[--old], placed = 1;
    while (old > 0 && (self.sizes()[old - 1] == 1 || self.strides()[old - 1] == run * spacing))
      run *= self.sizes()[--old];
    while (unplaced > 0 && (placed < run || sizes[unplaced - 1] == 1)) {
      strides[--unplaced] = placed * spacing;
      placed *= sizes[unplaced];
    }
    if (placed != run) return std::nullopt;
  }
  return strides;
}

DimVector with_dims_replaced(IntArrayRef sizes, int64_t first, int64_t last, IntArrayRef replacement) {
  DimVector result(sizes.begin(), sizes.begin() + first);
  result.append(replacement.begin(), replacement.end());
  result.append(sizes.begin() + last + 1, sizes.end());
  return result;
}

}  // namespace

Tensor view_impl(const Tensor& self, IntArrayRef size) {
  const DimVector sizes = resolve_shape(size, self.numel());
  const auto strides = view_strides(self, sizes);
  MINIC10_CHECK(strides, "shape ", self.sizes(), " with strides ", self.strides(), " has no view of shape ",
                size, "; use reshape()");
  return strided_view(self, sizes, *strides, self.storage_offset());
}

Tensor view_impl(const Tensor& self, ScalarType dtype) {
  const int64_t from = self.element_size(), to = int64_t(elementSize(dtype));
  DimVector sizes(self.sizes()), strides(self.strides());
  int64_t offset = self.storage_offset();
  if (from != to) {
    bool fits = to > 0 && self.dim() > 0 && strides.back() == 1;
    const auto rescale = [&](int64_t& count) {
      fits = fits && count * from % to == 0;
      if (fits) count = count * from / to;
    };
    rescale(offset);
    for (int64_t d = 0; d < self.dim(); ++d) rescale(d + 1 < self.dim() ? strides[d] : sizes[d]);
    MINIC10_CHECK(fits && reinterpret_cast<uintptr_t>(self.data_ptr()) % to == 0, self.scalar_type(),
                  " of shape ", self.sizes(), ", strides ", self.strides(), " and offset ",
                  self.storage_offset(), " has no view as ", dtype);
  }
  return strided_view(Tensor(TensorImplPtr::make(self.storage(), dtype, IntArrayRef())), sizes, strides,
                      offset);
}

Tensor reshape_impl(const Tensor& self, IntArrayRef shape) {
  const DimVector sizes = resolve_shape(shape, self.numel());
  if (const auto strides = view_strides(self, sizes))
    return strided_view(self, sizes, *strides, self.storage_offset());
  return self.contiguous().view(sizes);
}

Tensor flatten_impl(const Tensor& self, int64_t start_dim, int64_t end_dim) {
  const int64_t first = maybe_wrap_dim(start_dim, self.dim()), last = maybe_wrap_dim(end_dim, self.dim());
  MINIC10_CHECK(first <= last, "start_dim ", start_dim, " comes after end_dim ", end_dim);
  if (first == last) return at_least_1d(self);
  const int64_t merged = checked_numel(self.sizes().slice(first, last - first + 1));
  return self.reshape(with_dims_replaced(self.sizes(), first, last, merged));
}

Tensor unflatten_impl(const Tensor& self, int64_t dim, IntArrayRef sizes) {
  dim = maybe_wrap_dim(dim, self.dim(), false);
  MINIC10_CHECK(!sizes.empty(), "the list of sizes is empty");
  return self.view(with_dims_replaced(self.sizes(), dim, dim, resolve_shape(sizes, self.size(dim))));
}

Tensor squeeze_impl(const Tensor& self, IntArrayRef dim) {
  const auto named = dim_mask(dim, self.dim());
  DimVector sizes, strides;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (named[d] && self.sizes()[d] == 1) continue;
    sizes.push_back(self.sizes()[d]);
    strides.push_back(self.strides()[d]);
  }
  return strided_view(self, sizes, strides, self.storage_offset());
}

Tensor unsqueeze_impl(const Tensor& self, int64_t dim) {
  dim = maybe_wrap_dim(dim, self.dim() + 1);
  DimVector sizes(self.sizes()), strides(self.strides());
  strides.insert(strides.begin() + dim, dim < self.dim() ? sizes[dim] * strides[dim] : 1);
  sizes.insert(sizes.begin() + dim, 1);
  return strided_view(self, sizes, strides, self.storage_offset());
}

}  // namespace ops
MINIC10_END_NAMESPACE
