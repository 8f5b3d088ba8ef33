// Operators that build a new tensor from copies of whole pieces.
#include <algorithm>

#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {

Tensor cat_impl(TensorList tensors, int64_t dim) {
  MINIC10_CHECK(!tensors.empty(), "the list of tensors is empty");
  // libtorch lets a tensor of shape [0] join tensors of any shape.
  std::vector<Tensor> parts;
  ScalarType dtype = tensors[0].scalar_type();
  for (const Tensor& tensor : tensors) {
    MINIC10_CHECK(tensor.dim() > 0, "a 0-d tensor cannot be concatenated");
    dtype = promoteTypes(dtype, tensor.scalar_type());
    if (tensor.sizes() != IntArrayRef{0}) parts.push_back(tensor);
  }
  const TensorOptions options = tensors[0].options().dtype(dtype);
  if (parts.empty()) return empty({0}, options);

  dim = maybe_wrap_dim(dim, parts[0].dim());
  DimVector sizes(parts[0].sizes());
  MemoryFormat format = parts[0].suggest_memory_format();
  int64_t total = 0;
  for (const Tensor& part : parts) {
    if (part.dim() == parts[0].dim()) sizes[dim] = part.size(dim);
    MINIC10_CHECK(part.sizes() == sizes, "shapes ", parts[0].sizes(), " and ", part.sizes(),
                  " differ outside dimension ", dim);
    MINIC10_CHECK(!__builtin_add_overflow(total, sizes[dim], &total), "the size of dimension ", dim,
                  " overflows");
    if (part.suggest_memory_format() != format) format = MemoryFormat::Contiguous;
  }
  sizes[dim] = total;
  Tensor result = empty(sizes, options, format);
  int64_t start = 0;
  for (const Tensor& part : parts) {
    initialise(result.narrow(dim, start, part.size(dim)), part);
    start += part.size(dim);
  }
  return result;
}

Tensor stack_impl(TensorList tensors, int64_t dim) {
  std::vector<Tensor> layers;
  for (const Tensor& tensor : tensors) {
    MINIC10_CHECK(tensor.is_same_size(tensors[0]), "shapes ", tensors[0].sizes(), " and ", tensor.sizes(),
                  " differ");
    layers.push_back(tensor.unsqueeze(dim));
  }
  return cat_impl(layers, dim);
}

Tensor hstack_impl(TensorList tensors) {
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors) parts.push_back(at_least_1d(tensor));
  return cat(parts, !parts.empty() && parts[0].dim() > 1);
}

Tensor vstack_impl(TensorList tensors) {
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors)
    parts.push_back(tensor.dim() < 2 ? at_least_1d(tensor).unsqueeze(0) : tensor);
  return cat(parts, 0);
}

Tensor tile_impl(const Tensor& self, IntArrayRef dims) {
  DimVector repeats(std::max<int64_t>(self.dim() - int64_t(dims.size()), 0), 1);
  repeats.append(dims.begin(), dims.end());
  return self.repeat(repeats);
}

Tensor repeat_impl(const Tensor& self, IntArrayRef repeats) {
  const int64_t added = int64_t(repeats.size()) - self.dim();
  MINIC10_CHECK(added >= 0, "repeats ", repeats, " are too few for shape ", self.sizes());
  // Each dimension becomes two, of which the outer one has stride 0.
  DimVector sizes, split_sizes, split_strides;
  for (int64_t d = 0; d < int64_t(repeats.size()); ++d) {
    const int64_t size = d < added ? 1 : self.size(d - added);
    sizes.push_back(checked_numel({repeats[d], size}));
    for (int64_t value : {repeats[d], size}) split_sizes.push_back(value);
    for (int64_t value : {int64_t{0}, d < added ? 0 : self.stride(d - added)}) split_strides.push_back(value);
  }
  Tensor result = self.new_empty(sizes);
  initialise(result.view(split_sizes), self.as_strided(split_sizes, split_strides));
  return result;
}

Tensor repeat_interleave_impl(const Tensor& self, const Tensor& repeats, std::optional<int64_t> dim) {
  const Tensor input = dim ? self : self.flatten();
  const int64_t length = input.size(dim.value_or(0));
  MINIC10_CHECK(repeats.dim() <= 1 && isIntegralType(repeats.scalar_type()),
                "repeats must be a vector of integers, not ", repeats.scalar_type(), " of shape ",
                repeats.sizes());
  const Tensor counts = dense(repeats.expand({length}), kLong);
  const int64_t* count = counts.data_ptr<int64_t>();
  int64_t total = 0;
  for (int64_t i = 0; i < length; ++i)
    MINIC10_CHECK(count[i] >= 0 && !__builtin_add_overflow(total, count[i], &total), "cannot repeat ",
                  count[i], " times");
  const Tensor index = allocate({total}, kLong);
  int64_t* next = index.data_ptr<int64_t>();
  for (int64_t i = 0; i < length; ++i) next = std::fill_n(next, count[i], i);
  return input.index_select(dim.value_or(0), index);
}

Tensor repeat_interleave_impl(const Tensor& self, int64_t repeats, std::optional<int64_t> dim) {
  MINIC10_CHECK(repeats >= 0, "cannot repeat ", repeats, " times");
  const Tensor input = dim ? self : self.flatten();
  const int64_t along = maybe_wrap_dim(dim.value_or(0), input.dim());
  const Tensor once = input.unsqueeze(along + 1);
  DimVector sizes(once.sizes());
  sizes[along + 1] = repeats;
  return once.expand(sizes).clone(MemoryFormat::Contiguous).flatten(along, along + 1);
}

Tensor constant_pad_nd_impl(const Tensor& self, IntArrayRef pad, const Scalar& value) {
  MINIC10_CHECK(pad.size() % 2 == 0 && int64_t(pad.size()) <= 2 * self.dim(), "padding ", pad,
                " does not suit shape ", self.sizes());
  DimVector sizes(self.sizes());
  for (size_t i = 0; i < pad.size(); ++i) sizes[sizes.size() - 1 - i / 2] += pad[i];
  Tensor result = self.new_full(sizes, value), inside = result, kept = self;
  for (size_t i = 0; i < pad.size(); ++i) {
    // Padding cuts into the result, and negative padding into the input.
    Tensor& cut = pad[i] > 0 ? inside : kept;
    const int64_t dim = -1 - int64_t(i / 2), amount = std::abs(pad[i]);
    cut = cut.narrow(dim, i % 2 == 0 ? amount : 0, cut.size(dim) - amount);
  }
  initialise(inside, kept);
  return result;
}

Tensor flip_impl(const Tensor& self, IntArrayRef dims) {
  const auto flipped = dim_mask(dims, self.dim());
  DimVector strides(self.strides());
  int64_t offset = self.storage_offset();
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (!flipped[d]) continue;
    offset += (self.size(d) - 1) * strides[d];
    strides[d] = -strides[d];
  }
  // The iterator copes with negative strides, though no tensor that a caller sees may have them.
  Tensor result = empty_like(self);
  initialise(result, strided_view(self, self.sizes(), strides, offset));
  return result;
}

Tensor roll_impl(const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  if (dims.empty() && shifts.size() == 1) return self.flatten().roll(shifts, 0).view(self.sizes());
  MINIC10_CHECK(!dims.empty() && shifts.size() == dims.size(), "shifts ", shifts, " do not match dims ",
                dims);
  if (self.numel() == 0) return self.clone();
  Tensor result = self;
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t size = self.size(dims[i]), start = (size - shifts[i] % size) % size;
    result = cat({result.slice(dims[i], start), result.slice(dims[i], 0, start)}, dims[i]);
  }
  return result;
}

Tensor diag_impl(const Tensor& self, int64_t diagonal) {
  MINIC10_CHECK(self.dim() == 1 || self.dim() == 2, "expected a vector or a matrix, not shape ",
                self.sizes());
  if (self.dim() == 2) return self.diagonal(diagonal).clone();
  const int64_t size = self.size(0) + std::abs(diagonal);
  Tensor result = self.new_zeros({size, size});
  initialise(result.diagonal(diagonal), self);
  return result;
}

Tensor diag_embed_impl(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  const int64_t side = self.size(-1) + std::abs(offset), rank = self.dim() + 1;
  const auto crossed = dim_mask({dim1, dim2}, rank);
  DimVector sizes;
  for (int64_t d = 0, kept = 0; d < rank; ++d) sizes.push_back(crossed[d] ? side : self.size(kept++));
  Tensor result = self.new_zeros(sizes);
  initialise(result.diagonal(offset, dim1, dim2), self);
  return result;
}

Tensor triangle(const Tensor& self, int64_t diagonal, bool upper) {
  MINIC10_CHECK(self.dim() >= 2, "expected at least 2 dimensions, not shape ", self.sizes());
  const Tensor distance = arange(self.size(-1)) - arange(self.size(-2)).unsqueeze(1);
  return self.masked_fill(upper ? distance < diagonal : distance > diagonal, 0);
}

}  // namespace ops
MINIC10_END_NAMESPACE
