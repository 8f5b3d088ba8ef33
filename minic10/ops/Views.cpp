// Views that pick or reorder elements. Reshape.cpp has those that regroup them.
#include <algorithm>
#include <numeric>

#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {

Tensor detached(const Tensor& self) {
  return Tensor(TensorImplPtr::make(TensorImpl::SameView(), *self.unsafeGetTensorImpl()));
}

Tensor same_view(const Tensor& self) {
  return Tensor(TensorImplPtr::unsafe_steal_from_new(TensorImpl::new_view_of(*self.unsafeGetTensorImpl())));
}

Tensor strided_view(const Tensor& self, IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  Tensor view = same_view(self);
  view.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
  view.unsafeGetTensorImpl()->set_storage_offset(offset);
  return view;
}

void adopt_view(const Tensor& self, const Tensor& view) {
  require_same_dtype(self, view);
  MINIC10_CHECK(self.device() == view.device(), "the devices differ: ", self.device(), " and ",
                view.device());
  TensorImpl& impl = *self.unsafeGetTensorImpl();
  impl.set_sizes_and_strides(view.sizes(), view.strides());
  impl.set_storage_offset(view.storage_offset());
  if (impl.storage().unsafeGetStorageImpl() != view.storage().unsafeGetStorageImpl()) {
    // Whatever has saved this tensor must go on seeing its writes.
    if (!self.has_trait(StorageImpl::kAttached)) impl.use_own_counter(impl.version());
    impl.forget_base();
    impl.set_storage_keep_dtype(view.storage());
  }
}

void restride(const Tensor& self, const Tensor& view) {
  adopt_view(self, view);
  mark_written(self);
}

DimVector all_dims(int64_t rank) {
  DimVector dims(rank);
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

InlineVector<bool, 8> dim_mask(IntArrayRef dims, int64_t rank) {
  InlineVector<bool, 8> named(std::max<int64_t>(rank, 1));
  for (int64_t dim : dims)
    MINIC10_CHECK(!std::exchange(named[maybe_wrap_dim(dim, rank)], true), "dimension ", dim,
                  " appears twice in ", dims);
  return named;
}

Tensor at_least_1d(const Tensor& self) { return self.dim() == 0 ? self.unsqueeze(0) : self; }

Tensor as_strided_impl(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                       std::optional<int64_t> storage_offset) {
  const int64_t offset = storage_offset.value_or(self.storage_offset());
  const size_t needed = storage_nbytes(size, stride, offset, self.itemsize());
  MINIC10_CHECK(needed <= self.storage().nbytes(), "shape ", size, ", strides ", stride, " and offset ",
                offset, " need ", needed, " bytes, but the storage has ", self.storage().nbytes());
  return strided_view(self, size, stride, offset);
}

MINIC10_INLINE_CALLEES Tensor transpose_impl(const Tensor& self, int64_t dim0, int64_t dim1) {
  dim0 = maybe_wrap_dim(dim0, self.dim());
  dim1 = maybe_wrap_dim(dim1, self.dim());
  Tensor view = same_view(self);
  if (dim0 != dim1) view.unsafeGetTensorImpl()->swap_dims(dim0, dim1);
  return view;
}

Tensor t_impl(const Tensor& self) {
  MINIC10_CHECK(self.dim() <= 2, "expected at most 2 dimensions, not shape ", self.sizes());
  return transpose_impl(self, 0, -1);
}

Tensor permute_impl(const Tensor& self, IntArrayRef dims) {
  MINIC10_CHECK(int64_t(dims.size()) == self.dim(), dims, " is not an order of the dimensions of shape ",
                self.sizes());
  dim_mask(dims, self.dim());
  DimVector sizes, strides;
  for (int64_t dim : dims) {
    sizes.push_back(self.size(dim));
    strides.push_back(self.stride(dim));
  }
  return strided_view(self, sizes, strides, self.storage_offset());
}

Tensor movedim_impl(const Tensor& self, int64_t source, int64_t destination) {
  source = maybe_wrap_dim(source, self.dim());
  destination = maybe_wrap_dim(destination, self.dim());
  Tensor view = same_view(self);
  for (const int step = source < destination ? 1 : -1; source != destination; source += step)
    view.unsafeGetTensorImpl()->swap_dims(source, source + step);
  return view;
}

MINIC10_INLINE_CALLEES Tensor slice_impl(const Tensor& self, int64_t dim, std::optional<int64_t> start,
                                         std::optional<int64_t> end, int64_t step) {
  dim = maybe_wrap_dim(dim, self.dim(), false);
  MINIC10_CHECK(step > 0, "the step must be positive, not ", step);
  const int64_t size = self.sizes()[dim], stride = self.strides()[dim];
  const auto bound = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const int64_t first = bound(start.value_or(0)),
                span = std::max<int64_t>(bound(end.value_or(size)) - first, 0);
  int64_t new_stride = 0;
  // A step that overflows leaves at most one element, whose stride does not matter.
  if (__builtin_mul_overflow(stride, step, &new_stride)) new_stride = stride;
  int64_t length = span;
  if (MINIC10_UNLIKELY(step > 1 && span > 0)) length = (span - 1) / step + 1;
  Tensor view = same_view(self);
  view.unsafeGetTensorImpl()->set_size_and_stride(dim, length, new_stride);
  view.unsafeGetTensorImpl()->set_storage_offset(self.storage_offset() + first * stride);
  return view;
}

Tensor select_impl(const Tensor& self, int64_t dim, int64_t index) {
  dim = maybe_wrap_dim(dim, self.dim(), false);
  DimVector sizes(self.sizes()), strides(self.strides());
  MINIC10_CHECK_INDEX(index >= -sizes[dim] && index < sizes[dim], "index ", index,
                      " is out of range for dimension ", dim, " of shape ", sizes);
  const int64_t offset = self.storage_offset() + (index < 0 ? index + sizes[dim] : index) * strides[dim];
  sizes.erase(&sizes[dim]);
  strides.erase(&strides[dim]);
  return strided_view(self, sizes, strides, offset);
}

Tensor narrow_impl(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  const int64_t size = self.size(dim), first = start < 0 ? start + size : start;
  MINIC10_CHECK(first >= 0 && length >= 0 && length <= size - first, length, " elements from ", start,
                " do not fit dimension ", dim, " of shape ", self.sizes());
  return slice_impl(self, dim, first, first + length, 1);
}

Tensor expand_impl(const Tensor& self, IntArrayRef size) {
  const int64_t added = int64_t(size.size()) - self.dim();
  MINIC10_CHECK(added >= 0, "cannot expand shape ", self.sizes(), " to ", size);
  DimVector sizes(size), strides(size.size());
  for (int64_t d = int64_t(size.size()) - 1; d >= 0; --d) {
    const int64_t old_size = d < added ? 1 : self.sizes()[d - added];
    if (sizes[d] == -1 && d >= added) sizes[d] = old_size;
    MINIC10_CHECK(sizes[d] == old_size || old_size == 1, "cannot expand shape ", self.sizes(), " to ", size);
    if (sizes[d] != old_size || self.dim() == 0) continue;
    strides[d] = d < added ? sizes[d + 1] * strides[d + 1] : self.strides()[d - added];
  }
  checked_numel(sizes);
  return strided_view(self, sizes, strides, self.storage_offset());
}

Tensor diagonal_impl(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  const auto crossed = dim_mask({dim1, dim2}, self.dim());
  const int64_t rows = self.size(dim1), columns = self.size(dim2);
  const int64_t length =
      std::max<int64_t>(offset >= 0 ? std::min(rows, columns - offset) : std::min(rows + offset, columns), 0);
  DimVector sizes, strides;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (crossed[d]) continue;
    sizes.push_back(self.size(d));
    strides.push_back(self.stride(d));
  }
  sizes.push_back(length);
  strides.push_back(self.stride(dim1) + self.stride(dim2));
  const int64_t skipped = length == 0 ? 0 : offset * (offset >= 0 ? self.stride(dim2) : -self.stride(dim1));
  return strided_view(self, sizes, strides, self.storage_offset() + skipped);
}

Tensor unfold_impl(const Tensor& self, int64_t dimension, int64_t size, int64_t step) {
  const int64_t dim = maybe_wrap_dim(dimension, self.dim());
  const Tensor base = at_least_1d(self);
  MINIC10_CHECK(size >= 0 && size <= base.size(dim) && step > 0, "windows of ", size, " in steps of ", step,
                " do not fit dimension ", dim, " of shape ", self.sizes());
  DimVector sizes(self.sizes()), strides(self.strides());
  if (self.dim() > 0) {
    sizes[dim] = (sizes[dim] - size) / step + 1;
    strides[dim] *= step;
  }
  sizes.push_back(size);
  strides.push_back(base.stride(dim));
  return self.as_strided(sizes, strides);
}

static std::vector<Tensor> as_siblings(std::vector<Tensor> views) {
  for (const Tensor& view : views) {
    TensorImpl& impl = *view.unsafeGetTensorImpl();
    if (impl.base() && impl.view_kind() == TensorImpl::ViewKind::Ordinary)
      impl.set_view_kind(TensorImpl::ViewKind::OneOfSeveral);
  }
  return views;
}

std::vector<Tensor> split_with_sizes_impl(const Tensor& self, IntArrayRef split_sizes, int64_t dim) {
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (int64_t length : split_sizes)
    parts.push_back(self.narrow(dim, std::exchange(start, start + length), length));
  MINIC10_CHECK(start == self.size(dim), split_sizes, " does not add up to dimension ", dim, " of shape ",
                self.sizes());
  return as_siblings(std::move(parts));
}

std::vector<Tensor> split_impl(const Tensor& self, int64_t split_size, int64_t dim) {
  const int64_t size = self.size(dim);
  MINIC10_CHECK(split_size > 0 || (split_size == 0 && size == 0), "cannot split ", size, " into parts of ",
                split_size);
  DimVector lengths(size == 0 ? 1 : (size - 1) / split_size + 1, split_size);
  lengths.back() = size - split_size * int64_t(lengths.size() - 1);
  return self.split_with_sizes(lengths, dim);
}

std::vector<Tensor> chunk_impl(const Tensor& self, int64_t chunks, int64_t dim) {
  MINIC10_CHECK(chunks > 0, "the number of chunks must be positive, not ", chunks);
  if (self.size(dim) == 0) return self.split_with_sizes(DimVector(chunks, 0), dim);
  return self.split((self.size(dim) - 1) / chunks + 1, dim);
}

std::vector<Tensor> unbind_impl(const Tensor& self, int64_t dim) {
  std::vector<Tensor> parts(self.size(dim));
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = self.select(dim, int64_t(i));
  return as_siblings(std::move(parts));
}

std::vector<Tensor> broadcast_tensors_impl(TensorList tensors) {
  DimVector sizes;
  for (const Tensor& tensor : tensors) sizes = infer_size_dimvector(sizes, tensor.sizes());
  std::vector<Tensor> expanded;
  for (const Tensor& tensor : tensors) expanded.push_back(tensor.expand(sizes));
  return expanded;
}

std::vector<Tensor> meshgrid_impl(TensorList tensors, std::string_view indexing) {
  MINIC10_CHECK(indexing == "ij" || indexing == "xy", "indexing must be \"ij\" or \"xy\", not ", indexing);
  std::vector<Tensor> axes;
  for (const Tensor& tensor : tensors) {
    MINIC10_CHECK(tensor.dim() <= 1, "expected vectors, not shape ", tensor.sizes());
    require_same_dtype(tensors[0], tensor);
    const bool swapped = indexing == "xy" && tensors.size() > 1 && axes.size() < 2;
    DimVector sizes(tensors.size(), 1);
    sizes[swapped ? 1 - axes.size() : axes.size()] = tensor.numel();
    axes.push_back(tensor.view(sizes));
  }
  return broadcast_tensors(axes);
}

}  // namespace ops
MINIC10_END_NAMESPACE
