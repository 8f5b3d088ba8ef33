// The entries of composites.txt that only move elements.
#include "ops/Composites.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {

Tensor with_rank(const Tensor& self, int64_t rank) {
  Tensor result = self;
  while (result.dim() < std::min<int64_t>(rank, 2)) result = result.unsqueeze(0);
  if (result.dim() < rank) result = result.unsqueeze(-1);
  return result;
}

std::vector<Tensor> each_with_rank(TensorList tensors, int64_t rank) {
  std::vector<Tensor> results;
  for (const Tensor& tensor : tensors) results.push_back(with_rank(tensor, rank));
  return results;
}

DimVector reversed_dims(int64_t rank) {
  DimVector dims = all_dims(rank);
  std::ranges::reverse(dims);
  return dims;
}

Tensor moved_dims(const Tensor& self, IntArrayRef source, IntArrayRef destination) {
  MINIC10_CHECK(source.size() == destination.size(), "cannot move dims ", source, " to ", destination);
  const auto is_moved = dim_mask(source, self.dim()), is_taken = dim_mask(destination, self.dim());
  if (self.dim() == 0) return self.alias();
  DimVector order(self.dim());
  for (size_t i = 0; i < source.size(); ++i)
    order[maybe_wrap_dim(destination[i], self.dim())] = maybe_wrap_dim(source[i], self.dim());
  for (int64_t place = 0, next = 0; place < self.dim(); ++place) {
    if (is_taken[place]) continue;
    while (is_moved[next]) ++next;
    order[place] = next++;
  }
  return self.permute(order);
}

std::vector<Tensor> split_at(const Tensor& self, IntArrayRef indices, int64_t dim) {
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t end : indices) parts.push_back(self.slice(dim, std::exchange(start, end), end));
  parts.push_back(self.slice(dim, start));
  return parts;
}

std::vector<Tensor> split_evenly(const Tensor& self, int64_t sections, int64_t dim) {
  MINIC10_CHECK(sections > 0, "the number of sections must be positive, not ", sections);
  const int64_t size = self.size(dim);
  DimVector ends;
  for (int64_t i = 1; i < sections; ++i) ends.push_back(i * (size / sections) + std::min(i, size % sections));
  return split_at(self, ends, dim);
}

std::vector<Tensor> split_by_tensor(const Tensor& self, const Tensor& where_to_split, int64_t dim) {
  MINIC10_CHECK(where_to_split.scalar_type() == kLong && where_to_split.dim() <= 1,
                "expected a number or a vector of Long, not ", where_to_split.scalar_type(), " of shape ",
                where_to_split.sizes());
  if (where_to_split.dim() == 0) return split_evenly(self, where_to_split.item<int64_t>(), dim);
  const Tensor indices = where_to_split.contiguous();
  return split_at(self, {indices.data_ptr<int64_t>(), size_t(indices.numel())}, dim);
}

Tensor filled_along(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value) {
  return self.masked_fill(self.new_zeros(self.sizes(), kBool).index_fill_(dim, index, true), value);
}

Tensor scattered_sum(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                     std::string_view reduce) {
  MINIC10_CHECK_WITH(NotImplementedError, reduce != "multiply", "the reduction \"multiply\" needs torch");
  MINIC10_CHECK(reduce == "add", "the reduction must be \"add\" or \"multiply\", not \"", reduce, '"');
  return self.scatter_add(dim, index, source);
}

Tensor along_diagonal(TensorList tensors) {
  if (tensors.empty()) return empty({1, 0});
  int64_t width = 0, start = 0;
  for (const Tensor& block : tensors) {
    MINIC10_CHECK(block.dim() <= 2, "a block has shape ", block.sizes(), ", which is no matrix");
    width += with_rank(block, 2).size(1);
  }
  std::vector<Tensor> rows;
  for (const Tensor& block : tensors) {
    const Tensor matrix = with_rank(block, 2);
    rows.push_back(constant_pad_nd(matrix, {start, width - start - matrix.size(1)}));
    start += matrix.size(1);
  }
  return cat(rows);
}

Tensor side_by_side(TensorList tensors) {
  std::vector<Tensor> columns = tensors.vec();
  for (Tensor& column : columns)
    if (column.dim() < 2) column = column.reshape({column.numel(), 1});
  return cat(columns, 1);
}

Tensor stacked_in_depth(TensorList tensors) {
  std::vector<Tensor> layers;
  for (const Tensor& tensor : tensors) layers.push_back(with_rank(tensor, 3));
  return cat(layers, 2);
}

Tensor with_part(const Tensor& self, const Tensor& source, function_ref<Tensor(const Tensor&)> part) {
  Tensor whole = self.clone();
  const Tensor view = part(whole);
  MINIC10_CHECK(view.is_same_size(source), "the source has shape ", source.sizes(), ", and its place ",
                view.sizes());
  view.copy_(source);
  return whole;
}

Tensor differences(const Tensor& self, int64_t order, int64_t dim, const OptionalTensor& before,
                   const OptionalTensor& after) {
  MINIC10_CHECK(order >= 0 && self.dim() > 0, "cannot take differences of order ", order, " in shape ",
                self.sizes());
  if (order == 0) return self.clone();
  Tensor result = self;
  if (Operand(before)) result = cat({*before, result}, dim);
  if (Operand(after)) result = cat({result, *after}, dim);
  for (int64_t i = 0; i < order; ++i) {
    const Tensor later = result.slice(dim, 1), earlier = result.slice(dim, 0, -1);
    result = result.scalar_type() == kBool ? later != earlier : later - earlier;
  }
  return result;
}

Tensor looked_up(const Tensor& table, const Tensor& indices, int64_t padding, bool has_special_gradient) {
  MINIC10_CHECK_WITH(NotImplementedError, !has_special_gradient, "sparse and scaled gradients need torch");
  MINIC10_CHECK(table.dim() == 2, "the weights have shape ", table.sizes(), ", which is no matrix");
  DimVector sizes(indices.sizes());
  sizes.push_back(table.size(1));
  Tensor rows = table.index_select(0, indices.flatten()).view(sizes);
  if (padding < 0) return rows;
  return where((indices == padding).unsqueeze(-1), rows.detach(), rows);
}

Tensor padded(const Tensor& self, IntArrayRef widths, std::string_view mode, std::optional<double> value) {
  MINIC10_CHECK_WITH(NotImplementedError, mode == "constant", "the mode \"", mode, "\" needs torch");
  return constant_pad_nd(self, widths, value.value_or(0));
}

Tensor taken_along(const Tensor& self, const Tensor& indices, std::optional<int64_t> dim) {
  if (!dim) return self.flatten().gather(0, indices.flatten());
  MINIC10_CHECK(self.dim() == indices.dim(), "the indices have shape ", indices.sizes(), ", and the input ",
                self.sizes());
  const int64_t along = maybe_wrap_dim(*dim, self.dim());
  DimVector sizes(self.sizes());
  for (int64_t d = 0; d < self.dim(); ++d)
    if (d != along && sizes[d] == 1) sizes[d] = indices.size(d);
  const Tensor source = self.expand(sizes);
  sizes[along] = indices.size(along);
  return source.gather(along, where(indices < 0, indices + self.size(along), indices).expand(sizes));
}

}  // namespace ops
MINIC10_END_NAMESPACE
