// Reductions. Each first sees its input as a dense block of shape [outer, length, inner], to be reduced along
// the middle, and copies the input only when its layout is no such block.
#include <minic10/core/Parallel.h>

#include "cpu/Sum.h"
#include "cpu/Types.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

struct Reduction {
  /// With `as_rows`, inner is 1. An empty `dims` means all of them.
  Reduction(const Tensor& self, IntArrayRef dims, bool keepdim, ScalarType dtype, bool as_rows) {
    const auto named = dim_mask(dims, self.dim());
    DimVector kept, reduced;
    for (int64_t d = 0; d < self.dim(); ++d) {
      const bool is_reduced = dims.empty() || named[d];
      (is_reduced ? reduced : kept).push_back(d);
      (is_reduced ? length : outer) *= self.size(d);
      if (!is_reduced || keepdim) result_sizes.push_back(is_reduced ? 1 : self.size(d));
    }
    // Try the reduced dimensions in each place among the kept ones, from the back.
    const auto arranged = [&](size_t split) {
      DimVector order(kept.begin(), kept.begin() + split);
      order.append(reduced.begin(), reduced.end());
      order.append(kept.begin() + split, kept.end());
      return self.permute(order);
    };
    input = arranged(kept.size());
    for (size_t split = kept.size(); !as_rows && !input.is_contiguous() && split-- > 0;) {
      if (!arranged(split).is_contiguous()) continue;
      input = arranged(split);
      for (size_t i = split; i < kept.size(); ++i) inner *= self.size(kept[i]);
      outer /= inner;
    }
    input = dense(input, dtype);
  }

  /// Calls `reduce(row, index of the row)` for every row.
  template <class T, class Reduce>
  void for_each_row(const Reduce& reduce) const {
    const T* data = input.data_ptr<T>();
    parallel_for(0, outer, cpu::grain_for(length), [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) reduce(data + row * length, row);
    });
  }

  Tensor input;
  int64_t outer = 1, length = 1, inner = 1;
  DimVector result_sizes;
};

/// Sums and products of integers are Long unless the caller chooses.
ScalarType total_dtype(const Tensor& self, std::optional<ScalarType> dtype) {
  return dtype.value_or(self.is_floating_point() ? self.scalar_type() : kLong);
}

/// The sums, in `cpu::wide_type(dtype)`.
Tensor wide_sum(const Tensor& self, OptionalIntArrayRef dims, bool keepdim, ScalarType dtype) {
  Tensor input = dtype == kLong && !self.is_floating_point() ? self : self.to(dtype);
  const IntArrayRef reduced = dims.value_or(IntArrayRef());
  if (reduced.empty() && !keepdim && input.is_non_overlapping_and_dense())
    input = strided_view(input, {input.numel()}, {1}, input.storage_offset());
  const Reduction plan(input, reduced, keepdim,
                       input.is_floating_point() ? cpu::wide_type(dtype) : input.scalar_type(), false);
  Tensor result = allocate(plan.result_sizes, cpu::wide_type(dtype));
  cpu::sum_blocks(result, plan.input, plan.outer, plan.length, plan.inner);
  return result;
}

/// The first NaN wins, and otherwise the first of equals.
template <class T>
int64_t find_extreme(const T* row, int64_t length, bool largest) {
  if constexpr (std::is_floating_point_v<T>)
    return cpu::simd().of<T>().find_extreme(row, length, largest);
  else
    return (largest ? std::max_element(row, row + length) : std::min_element(row, row + length)) - row;
}

}  // namespace

Tensor sum_impl(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype) {
  return dense(wide_sum(self, dim, keepdim, total_dtype(self, dtype)), total_dtype(self, dtype));
}

Tensor mean_impl(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype) {
  const ScalarType result_dtype = dtype.value_or(self.scalar_type());
  require_floating(result_dtype);
  const Tensor total = wide_sum(self, dim, keepdim, cpu::wide_type(result_dtype));
  return dense(total / (self.numel() / std::max<int64_t>(total.numel(), 1)), result_dtype);
}

Tensor prod_impl(const Tensor& self, OptionalIntArrayRef dims, bool keepdim,
                 std::optional<ScalarType> dtype) {
  const ScalarType result_dtype = total_dtype(self, dtype), wide = cpu::wide_type(result_dtype);
  const Reduction plan(self.to(result_dtype), dims.value_or(IntArrayRef()), keepdim, wide, true);
  const Tensor result = allocate(plan.result_sizes, wide);
  cpu::with_wide_type(wide, [&]<class T>() {
    plan.for_each_row<T>([&, products = result.data_ptr<T>()](const T* row, int64_t index) {
      T product = 1;
      for (int64_t i = 0; i < plan.length; ++i) product *= row[i];
      products[index] = product;
    });
  });
  return dense(result, result_dtype);
}

TensorPair extremes(const Tensor& self, IntArrayRef dims, bool keepdim, bool largest) {
  const ScalarType wide = cpu::wide_type(self.scalar_type());
  const Reduction plan(self, dims, keepdim, wide, true);
  MINIC10_CHECK_INDEX(plan.length > 0, "there is no element to choose along dimensions ", dims, " of shape ",
                      self.sizes());
  const Tensor values = allocate(plan.result_sizes, wide), indices = allocate(plan.result_sizes, kLong);
  cpu::with_wide_type(wide, [&]<class T>() {
    plan.for_each_row<T>([&, value = values.data_ptr<T>(), position = indices.data_ptr<int64_t>()](
                             const T* row, int64_t index) {
      position[index] = find_extreme(row, plan.length, largest);
      value[index] = row[position[index]];
    });
  });
  return {dense(values, self.scalar_type()), indices};
}

Tensor extreme_values(const Tensor& self, IntArrayRef dims, bool keepdim, bool largest) {
  return std::get<0>(extremes(self, dims, keepdim, largest));
}

Tensor extreme_indices(const Tensor& self, std::optional<int64_t> dim, bool keepdim, bool largest) {
  return std::get<1>(extremes(self, dim ? IntArrayRef(*dim) : IntArrayRef(), keepdim, largest));
}

Tensor truth(const Tensor& self, IntArrayRef dims, bool keepdim, bool all) {
  const ScalarType dtype = self.scalar_type() == kByte ? kByte : kBool;
  if (dims.empty()) return self.ne(0).to(dtype);
  const Reduction plan(self, dims, keepdim, kBool, true);
  const Tensor result = allocate(plan.result_sizes, kBool);
  plan.for_each_row<bool>([&, answers = result.data_ptr<bool>()](const bool* row, int64_t index) {
    const bool has_exception = plan.length > 0 && std::memchr(row, !all, plan.length);
    answers[index] = all != has_exception;
  });
  return dense(result, dtype);
}

}  // namespace ops
MINIC10_END_NAMESPACE
