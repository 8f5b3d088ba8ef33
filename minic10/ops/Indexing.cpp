// Operators that take indices or masks.
//
// All of them first turn their indices into a Selection. That checks every index before the first write, and
// leaves one loop for reading and one for writing.
#include <algorithm>

#include "cpu/Copy.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

/// Element i of the selection is `offsets[i]` elements after `base[i]`. `offsets` broadcasts to `base`.
struct Selection {
  Tensor base;
  Tensor offsets;
};

enum class Negative { Wraps, IsError };

Tensor offsets_along(const Tensor& self, int64_t dim, const Tensor& index, Negative negative) {
  MINIC10_CHECK_INDEX(index.scalar_type() == kLong || index.scalar_type() == kInt || index.numel() == 0,
                      "indices must be Long or Int, not ", index.scalar_type());
  const int64_t size = self.size(dim), stride = self.stride(dim),
                lowest = negative == Negative::Wraps ? -size : 0;
  Tensor offsets = allocate(index.sizes(), kLong);
  cpu::copy(offsets, index);
  int64_t* values = offsets.data_ptr<int64_t>();
  for (int64_t i = 0, count = offsets.numel(); i < count; ++i) {
    MINIC10_CHECK_INDEX(values[i] >= lowest && values[i] < size, "index ", values[i],
                        " is out of range for dimension ", dim, " of shape ", self.sizes());
    values[i] = (values[i] < 0 ? values[i] + size : values[i]) * stride;
  }
  return offsets;
}

Tensor base_with_dim_fixed(const Tensor& self, int64_t dim, IntArrayRef sizes) {
  DimVector strides(self.strides());
  strides[dim] = 0;
  checked_numel(sizes);
  return strided_view(self, sizes, strides, self.storage_offset());
}

/// self[..., index[i], ...] for a vector of indices.
Selection select_slices(const Tensor& tensor, int64_t dim, const Tensor& index, Negative negative) {
  MINIC10_CHECK_INDEX(index.dim() <= 1, "the index must be a vector, not of shape ", index.sizes());
  const Tensor self = at_least_1d(tensor);
  dim = maybe_wrap_dim(dim, self.dim());
  DimVector sizes(self.sizes()), index_sizes(self.dim() - dim, 1);
  sizes[dim] = index_sizes[0] = index.numel();
  return {base_with_dim_fixed(self, dim, sizes), offsets_along(self, dim, index, negative).view(index_sizes)};
}

/// self[i][index[i][j]], for dim 1.
Selection select_elements(const Tensor& tensor, int64_t dim, const Tensor& indices) {
  const Tensor self = at_least_1d(tensor), index = at_least_1d(indices);
  dim = maybe_wrap_dim(dim, self.dim());
  if (index.numel() == 0) return {self.new_empty(index.sizes()), allocate(index.sizes(), kLong)};
  bool fits = index.dim() == self.dim();
  for (int64_t d = 0; fits && d < self.dim(); ++d) fits = d == dim || index.size(d) <= self.size(d);
  MINIC10_CHECK(fits, "an index of shape ", index.sizes(), " does not fit shape ", self.sizes(),
                " outside dimension ", dim);
  return {base_with_dim_fixed(self, dim, index.sizes()), offsets_along(self, dim, index, Negative::IsError)};
}

/// For each dimension of `self` an integer index, or an undefined tensor.
std::vector<Tensor> integer_indices(const Tensor& self, const List<std::optional<Tensor>>& indices) {
  std::vector<Tensor> expanded;
  for (const auto& index : indices) {
    if (!index || !is_mask(*index)) {
      expanded.push_back(index.value_or(Tensor()));
      continue;
    }
    const size_t first = expanded.size(), rank = index->dim();
    MINIC10_CHECK_INDEX(
        rank > 0 && first + rank <= size_t(self.dim()) && self.sizes().slice(first, rank) == index->sizes(),
        "a mask of shape ", index->sizes(), " does not match shape ", self.sizes(), " at dimension ", first);
    for (const Tensor& coordinate : index->nonzero().unbind(1)) expanded.push_back(coordinate);
  }
  MINIC10_CHECK_INDEX(int64_t(expanded.size()) <= self.dim(), expanded.size(),
                      " indices are too many for shape ", self.sizes());
  expanded.resize(self.dim());
  return expanded;
}

/// NumPy's advanced indexing. The indices broadcast together; their shape replaces the indexed dimensions if
/// those are adjacent, and otherwise comes first.
Selection select_advanced(const Tensor& self, const List<std::optional<Tensor>>& indices) {
  const std::vector<Tensor> index = integer_indices(self, indices);
  Tensor offsets;
  DimVector sizes, strides;
  size_t position = 0;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (!index[d].defined()) {
      sizes.push_back(self.size(d));
      strides.push_back(self.stride(d));
      continue;
    }
    position = !offsets.defined() || position == sizes.size() ? sizes.size() : 0;
    const Tensor along = offsets_along(self, d, index[d], Negative::Wraps);
    offsets = offsets.defined() ? offsets + along : along;
  }
  MINIC10_CHECK_INDEX(offsets.defined(), "at least one index is needed");
  DimVector offset_sizes(offsets.sizes());
  offset_sizes.resize(offsets.dim() + sizes.size() - position, 1);
  for (int64_t d = 0; d < offsets.dim(); ++d) {
    sizes.insert(sizes.begin() + position + d, offsets.size(d));
    strides.insert(strides.begin() + position + d, 0);
  }
  checked_numel(sizes);
  return {strided_view(self, sizes, strides, self.storage_offset()), offsets.view(offset_sizes)};
}

Tensor read(const Selection& selection) {
  Tensor result = allocate(selection.base.sizes(), selection.base.scalar_type());
  cpu::gather(result, selection.base, selection.offsets);
  return result;
}

void write(const Tensor& self, const Selection& selection, const Tensor& values, bool accumulate) {
  require_same_dtype(self, values);
  check_writable(self);
  const Tensor source = (may_overlap(self, values) ? values.clone() : values).expand(selection.base.sizes());
  cpu::scatter(selection.base, selection.offsets, source, accumulate);
  mark_written(self);
}

void write_slices(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                  bool accumulate) {
  const Selection selection = select_slices(self, dim, index, Negative::IsError);
  MINIC10_CHECK(at_least_1d(source).is_same_size(selection.base), "the source has shape ", source.sizes(),
                " but the indices select ", selection.base.sizes());
  write(self, selection, source, accumulate);
}

Selection select_masked(const Tensor& self, const Tensor& mask) {
  MINIC10_CHECK(mask.scalar_type() == kBool, "the mask must be Bool, not ", mask.scalar_type());
  return select_advanced(at_least_1d(self), {at_least_1d(mask.expand_as(self))});
}

}  // namespace

Tensor index_impl(const Tensor& self, const List<std::optional<Tensor>>& indices) {
  return read(select_advanced(self, indices));
}

void index_put_impl(const Tensor& self, const List<std::optional<Tensor>>& indices, const Tensor& values,
                    bool accumulate) {
  write(self, select_advanced(self, indices), values, accumulate);
}

Tensor index_select_impl(const Tensor& self, int64_t dim, const Tensor& index) {
  const Tensor result = read(select_slices(self, dim, index, Negative::IsError));
  return self.dim() == 0 ? result.view(IntArrayRef()) : result;
}

void index_add_impl(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                    const Scalar& alpha) {
  write_slices(self, dim, index, alpha.equal(1) ? source : source * source.new_full({}, alpha), true);
}

void index_copy_impl(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  write_slices(self, dim, index, source, false);
}

void index_fill_impl(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  write(self, select_slices(self, dim, index, Negative::Wraps), self.new_full({}, value), false);
}

Tensor gather_impl(const Tensor& self, int64_t dim, const Tensor& index) {
  const Tensor result = read(select_elements(self, dim, index));
  return index.dim() == 0 ? result.view(IntArrayRef()) : result;
}

void scatter_along(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                   bool accumulate) {
  // As in libtorch, sums of 16-bit floats are rounded once.
  if (accumulate && isReducedFloatingType(self.scalar_type()) && index.numel() > 0) {
    require_same_dtype(self, source);
    const Tensor wide = self.to(kFloat);
    scatter_along(wide, dim, index, source.to(kFloat), true);
    self.copy_(wide);
    return;
  }
  const Selection selection = select_elements(self, dim, index);
  if (index.numel() == 0) return check_writable(self);
  Tensor used = at_least_1d(source);
  MINIC10_CHECK(used.dim() == selection.base.dim(), "the index has shape ", index.sizes(), " but the source ",
                source.sizes());
  for (int64_t d = 0; d < used.dim(); ++d) used = used.narrow(d, 0, selection.base.size(d));
  write(self, selection, used, accumulate);
}

Tensor take_impl(const Tensor& self, const Tensor& index) {
  return read(select_slices(self.flatten(), 0, index.flatten(), Negative::Wraps)).view(index.sizes());
}

Tensor masked_select_impl(const Tensor& self, const Tensor& mask) {
  return read(select_masked(self.expand(infer_size_dimvector(self.sizes(), mask.sizes())), mask));
}

void masked_scatter_impl(const Tensor& self, const Tensor& mask, const Tensor& source) {
  const Selection selection = select_masked(self, mask);
  write(self, selection, source.flatten().narrow(0, 0, selection.base.numel()), false);
}

Tensor nonzero_impl(const Tensor& self) {
  const Tensor mask = dense(self, kBool);
  const auto* flag = static_cast<const uint8_t*>(mask.data_ptr());
  const int64_t count = mask.numel(), rank = self.dim();
  Tensor result = allocate({count - std::count(flag, flag + count, 0), rank}, kLong);
  int64_t* next = result.data_ptr<int64_t>();
  DimVector position(rank);
  for (int64_t i = 0; i < count; ++i) {
    if (flag[i])
      for (int64_t coordinate : position) *next++ = coordinate;
    for (int64_t d = rank - 1; d >= 0 && ++position[d] == self.sizes()[d]; --d) position[d] = 0;
  }
  return result;
}

Tensor one_hot_impl(const Tensor& self, int64_t num_classes) {
  MINIC10_CHECK(self.scalar_type() == kLong, "the classes must be Long, not ", self.scalar_type());
  DimVector sizes(self.sizes());
  sizes.push_back(num_classes == -1 ? self.max().item<int64_t>() + 1 : num_classes);
  return self.new_zeros(sizes).scatter_(-1, self.unsqueeze(-1), 1);
}

Tensor bincount_impl(const Tensor& self, const std::optional<Tensor>& weights, int64_t minlength) {
  MINIC10_CHECK(self.dim() == 1 && isIntegralType(self.scalar_type()) && minlength >= 0,
                "expected a vector of integers and minlength >= 0, not ", self.scalar_type(), " of shape ",
                self.sizes(), " and ", minlength);
  if (self.numel() == 0) return zeros({minlength}, kLong);
  const Tensor amounts = Operand(weights) ? weights->to(weights->scalar_type() == kFloat ? kFloat : kDouble)
                                          : ones({1}, kLong).expand_as(self);
  return amounts.new_zeros({std::max(minlength, self.max().item<int64_t>() + 1)})
      .index_add_(0, self.to(kLong), amounts);
}

}  // namespace ops
MINIC10_END_NAMESPACE
