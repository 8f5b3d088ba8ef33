#include "cpu/StridedIterator.h"

#include <minic10/core/Parallel.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "cpu/Types.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {

char* tile_buffer(int index) {
  struct alignas(kCpuAlignment) Buffers {
    // The extra lines keep the buffers from competing for the same cache sets.
    char bytes[kMaxOperands][kTileElements * sizeof(double) + 5 * kCpuAlignment];
  };
  thread_local const std::unique_ptr<Buffers> buffers(new Buffers);
  return buffers->bytes[index];
}

StridedIterator::StridedIterator(IntArrayRef sizes) {
  for (size_t d = sizes.size(); d-- > 0;) dims_.push_back({sizes[d], {}});
}

StridedIterator& StridedIterator::add(const TensorBase& tensor) {
  for (int64_t d = 0, rank = tensor.dim(); d < rank; ++d)
    if (tensor.sizes()[d] != 1)
      dims_[rank - 1 - d].steps[operands_] = tensor.strides()[d] * tensor.element_size();
  return add_constant(tensor.data_ptr());
}

StridedIterator& StridedIterator::add_constant(const void* value) {
  data_[operands_++] = static_cast<char*>(const_cast<void*>(value));
  return *this;
}

void StridedIterator::sort_and_merge() {
  dims_.resize(std::remove_if(dims_.begin(), dims_.end(), [](const Dimension& d) { return d.size == 1; }) -
               dims_.begin());
  for (size_t next = 1; next < dims_.size(); ++next)
    for (size_t d = next; d > 0 && dims_[d].steps[0] < dims_[d - 1].steps[0]; --d)
      std::swap(dims_[d], dims_[d - 1]);

  for (size_t d = dims_.size(); d-- > 1;) {
    Dimension& inner = dims_[d - 1];
    bool even = true;
    for (int i = 0; i < operands_; ++i) even &= dims_[d].steps[i] == inner.steps[i] * inner.size;
    if (!even) continue;
    inner.size *= dims_[d].size;
    dims_.erase(&dims_[d]);
  }
  while (dims_.size() < 2) dims_.push_back({1, {}});
}

bool StridedIterator::pair_with_transposed_dimension() {
  for (int i = 1; i < operands_; ++i) {
    size_t fastest = 0;
    for (size_t d = 1; d < dims_.size(); ++d)
      if (dims_[d].steps[i] != 0 && std::abs(dims_[d].steps[i]) < std::abs(dims_[fastest].steps[i]))
        fastest = d;
    if (fastest == 0) continue;
    std::rotate(&dims_[1], &dims_[fastest], &dims_[fastest] + 1);
    return true;
  }
  return false;
}

Tile StridedIterator::first_plane() {
  sort_and_merge();
  pair_with_transposed_dimension();
  Tile plane{.planes = {}, .extent = {dims_[0].size, dims_[1].size}};
  for (int i = 0; i < operands_; ++i) plane.planes[i] = {data_[i], dims_[0].steps[i], dims_[1].steps[i]};
  return plane;
}

void StridedIterator::for_each(function_ref<void(const Tile&)> visit, Order order) {
  if (std::any_of(dims_.begin(), dims_.end(), [](const Dimension& d) { return d.size == 0; })) return;
  sort_and_merge();
  const int64_t least_rows = pair_with_transposed_dimension() ? std::min(dims_[1].size, transposed_rows_) : 1;
  const int64_t columns = std::min(dims_[0].size, tile_elements_ / least_rows);
  const int64_t rows = std::min(dims_[1].size, tile_elements_ / columns);
  const int64_t across = divup(dims_[0].size, columns), down = divup(dims_[1].size, rows);
  int64_t count = across * down;
  for (size_t d = 2; d < dims_.size(); ++d) count *= dims_[d].size;

  parallel_for(
      0, count, order == Order::Serial ? count : grain_for(columns * rows), [&](int64_t first, int64_t last) {
        for (int64_t index = first; index < last; ++index) {
          const int64_t column = index % across * columns, row = index / across % down * rows;
          Tile tile;
          tile.extent = {std::min(columns, dims_[0].size - column), std::min(rows, dims_[1].size - row)};
          for (int i = 0; i < operands_; ++i)
            tile.planes[i] = {data_[i] + column * dims_[0].steps[i] + row * dims_[1].steps[i],
                              dims_[0].steps[i], dims_[1].steps[i]};
          int64_t rest = index / across / down;
          for (size_t d = 2; rest > 0; rest /= dims_[d++].size)
            for (int i = 0; i < operands_; ++i)
              tile.planes[i].data += rest % dims_[d].size * dims_[d].steps[i];
          visit(tile);
        }
      });
}

}  // namespace cpu
MINIC10_END_NAMESPACE
