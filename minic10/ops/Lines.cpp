// Operators that map each line along one dimension to a new line: scans, softmax, sorting and searching.
#include <minic10/core/Parallel.h>

#include <algorithm>

#include "cpu/Simd.h"
#include "cpu/Types.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

/// A tensor with `dim` moved to the end and made dense, in a wide type.
class Lines {
 public:
  Lines(const Tensor& self, int64_t dim)
      : dim_(maybe_wrap_dim(dim, self.dim())),
        rank_(self.dim()),
        input_(dense(dim_ == rank_ - 1 ? self : at_least_1d(self).movedim(dim_, -1),
                     cpu::wide_type(self.scalar_type()))) {}

  int64_t length() const { return input_.size(-1); }
  ScalarType dtype() const { return input_.scalar_type(); }

  /// Calls `map_line(out, in)` for each line, and returns the new lines laid out as the old ones were.
  template <class Out, class In, class MapLine>
  Tensor map(int64_t new_length, ScalarType result_dtype, const MapLine& map_line) const {
    DimVector sizes(input_.sizes());
    sizes.back() = new_length;
    const Tensor result = allocate(sizes, scalar_type_of<Out>);
    Out* out = result.data_ptr<Out>();
    const In* in = input_.data_ptr<In>();
    const int64_t old_length = length(), count = new_length == 0 ? 0 : result.numel() / new_length;
    parallel_for(0, count, cpu::grain_for(4 * old_length), [&](int64_t first, int64_t last) {
      for (int64_t line = first; line < last; ++line)
        map_line(out + line * new_length, in + line * old_length);
    });
    if (rank_ == 0) return dense(result.squeeze(), result_dtype);
    return dense(dim_ == rank_ - 1 ? result : result.movedim(-1, dim_), result_dtype);
  }

 private:
  int64_t dim_, rank_;
  Tensor input_;
};

/// An unsigned number that orders as `value` does, with NaN last. It lets one sort serve every dtype.
template <class T>
uint64_t sort_key(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_integral_v<T>) return uint64_t(value) ^ kSign;
  if (cpu::is_nan(value)) return UINT64_MAX;
  const auto bits = detail::bit_cast<uint64_t>(double(value) + 0.0);  // the addition makes -0 into +0
  return bits & kSign ? ~bits : bits | kSign;
}

using KeyAndIndex = std::pair<uint64_t, int64_t>;

/// Least significant byte first, skipping the bytes in which all keys agree, as most do for narrow dtypes.
void radix_sort(std::vector<KeyAndIndex>& items) {
  uint64_t varying = 0;
  for (const KeyAndIndex& item : items) varying |= item.first ^ items[0].first;
  std::vector<KeyAndIndex> sorted(items.size());
  for (int shift = 0; shift < 64; shift += 8) {
    if (uint8_t(varying >> shift) == 0) continue;
    size_t starts[257] = {};
    for (const KeyAndIndex& item : items) ++starts[uint8_t(item.first >> shift) + 1];
    for (int digit = 0; digit < 256; ++digit) starts[digit + 1] += starts[digit];
    for (const KeyAndIndex& item : items) sorted[starts[uint8_t(item.first >> shift)]++] = item;
    items.swap(sorted);
  }
}

/// The index breaks ties, so every path is stable.
void order_first(std::vector<KeyAndIndex>& items, size_t count) {
  if (count < items.size() / 8)
    std::partial_sort(items.begin(), items.begin() + int64_t(count), items.end());
  else if (items.size() < 256)
    std::sort(items.begin(), items.end());
  else
    radix_sort(items);
}

Tensor indices_in_order(const Tensor& self, std::optional<int64_t> wanted, int64_t dim, bool descending) {
  const Lines lines(self, dim);
  const int64_t length = lines.length(), count = wanted.value_or(length);
  MINIC10_CHECK(count >= 0 && count <= length, "k is ", count, ", but dimension ", dim, " has size ", length);
  return cpu::with_wide_type(lines.dtype(), [&]<class T>() {
    return lines.map<int64_t, T>(count, kLong, [&](int64_t* out, const T* in) {
      std::vector<KeyAndIndex> items(length);
      for (int64_t i = 0; i < length; ++i) items[i] = {descending ? ~sort_key(in[i]) : sort_key(in[i]), i};
      order_first(items, count);
      for (int64_t i = 0; i < count; ++i) out[i] = items[i].second;
    });
  });
}

}  // namespace

Tensor scan(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype, bool multiply) {
  const ScalarType result_dtype = dtype.value_or(self.is_floating_point() ? self.scalar_type() : kLong);
  const Lines lines(self.to(result_dtype), dim);
  const int64_t length = lines.length();
  return cpu::with_wide_type(lines.dtype(), [&]<class T>() {
    return lines.map<T, T>(length, result_dtype, [&](T* out, const T* in) {
      std::conditional_t<std::is_integral_v<T>, T, double> total = multiply ? 1 : 0;
      for (int64_t i = 0; i < length; ++i) out[i] = T(total = multiply ? total * in[i] : total + in[i]);
    });
  });
}

Tensor normalised_exp(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype, bool logarithm) {
  const ScalarType result_dtype = dtype.value_or(self.scalar_type());
  maybe_wrap_dim(dim, self.dim());
  if (self.numel() == 0) return self.new_empty(self.sizes(), result_dtype);
  require_floating(result_dtype);
  const Lines lines(self.to(result_dtype), dim);
  const int64_t length = lines.length();
  return cpu::with_float_type(lines.dtype(), [&]<class T>() {
    const auto softmax = cpu::simd().of<T>().softmax;
    return lines.map<T, T>(length, result_dtype,
                           [&](T* out, const T* in) { softmax(out, in, length, logarithm); });
  });
}

Tensor argsort_impl(const Tensor& self, int64_t dim, bool descending) {
  return indices_in_order(self, std::nullopt, dim, descending);
}

TensorPair sort_impl(const Tensor& self, int64_t dim, bool descending) {
  const Tensor indices = argsort_impl(self, dim, descending);
  return {self.gather(dim, indices), indices};
}

TensorPair first_in_order(const Tensor& self, int64_t count, int64_t dim, bool descending) {
  const Tensor indices = indices_in_order(self, count, dim, descending);
  return {self.gather(dim, indices), indices};
}

TensorPair kthvalue_impl(const Tensor& self, int64_t k, int64_t dim, bool keepdim) {
  MINIC10_CHECK(k >= 1, "k counts from 1, but is ", k);
  const auto [values, indices] = first_in_order(self, k, dim, false);
  if (self.dim() == 0) return {values, indices};
  const auto last = [&](const Tensor& sorted) {
    return (keepdim ? sorted.narrow(dim, -1, 1) : sorted.select(dim, -1)).clone(MemoryFormat::Contiguous);
  };
  return {last(values), last(indices)};
}

TensorPair median_impl(const Tensor& self, int64_t dim, bool keepdim) {
  const int64_t length = at_least_1d(self).size(dim);
  MINIC10_CHECK_INDEX(length > 0, "dimension ", dim, " of shape ", self.sizes(), " is empty");
  const auto [values, indices] = kthvalue_impl(self, (length + 1) / 2, dim, keepdim);
  if (!self.is_floating_point()) return {values, indices};
  // A line with a NaN has that as its median, and `max` finds the first.
  const auto [largest, position] = self.max(dim, keepdim);
  return {where(largest.isnan(), largest, values), where(largest.isnan(), position, indices)};
}

Tensor searchsorted_impl(const Tensor& sorted_sequence, const Tensor& self, bool out_int32, bool right) {
  const IntArrayRef shape = sorted_sequence.sizes();
  const size_t batch = shape.size() - 1;
  MINIC10_CHECK(shape.size() == 1 || (!shape.empty() && self.dim() == sorted_sequence.dim() &&
                                      self.sizes().slice(0, batch) == shape.slice(0, batch)),
                "cannot search sequences of shape ", shape, " for values of shape ", self.sizes());
  const ScalarType common = result_type(sorted_sequence, self), wide = cpu::wide_type(common);
  const Tensor haystack = dense(sorted_sequence.to(common), wide), needles = dense(self.to(common), wide);
  const Tensor result = allocate(self.sizes(), kLong);
  const int64_t length = shape.back(), per_line = batch == 0 ? self.numel() : self.size(-1);
  cpu::with_wide_type(wide, [&]<class T>() {
    int64_t* positions = result.data_ptr<int64_t>();
    for (int64_t i = 0; i < result.numel(); ++i) {
      const T *line = haystack.data_ptr<T>() + i / per_line * length, needle = needles.data_ptr<T>()[i];
      const auto comes_before = [&](T value) { return right ? !(value > needle) : !(value >= needle); };
      positions[i] = std::partition_point(line, line + length, comes_before) - line;
    }
  });
  return dense(result, out_int32 ? kInt : kLong);
}

}  // namespace ops
MINIC10_END_NAMESPACE
