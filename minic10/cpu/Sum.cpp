#include "cpu/Sum.h"

#include <numeric>

#include "cpu/Simd.h"
#include "cpu/Types.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {
namespace {

template <class T>
double sum_line(const T* line, int64_t length) {
  constexpr int64_t kChunk = 2 * internal::GRAIN_SIZE;
  const auto sum = simd().of<T>().sum;
  if (length <= kChunk) return sum(line, length);
  std::vector<double> partial(divup(length, kChunk));
  parallel_for(0, int64_t(partial.size()), 1, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i)
      partial[i] = sum(line + i * kChunk, std::min(kChunk, length - i * kChunk));
  });
  return std::accumulate(partial.begin(), partial.end(), 0.0);
}

constexpr int64_t kColumnsAtOnce = 1024;

/// A few rows at a time in T, and those subtotals in double, which keeps long columns accurate.
template <class T>
void sum_columns(T* out, const T* in, int64_t length, int64_t columns, int64_t stride) {
  constexpr int64_t kRowsAtOnce = 128;
  alignas(kCpuAlignment) T subtotals[kColumnsAtOnce];
  double totals[kColumnsAtOnce];
  std::fill_n(totals, columns, 0);
  for (int64_t row = 0; row < length; row += kRowsAtOnce) {
    simd().of<T>().sum_rows(subtotals, in + row * stride, std::min(kRowsAtOnce, length - row), columns,
                            stride);
    for (int64_t j = 0; j < columns; ++j) totals[j] += subtotals[j];
  }
  std::copy_n(totals, columns, out);
}

template <class T>
void sum_floats(T* out, const T* in, int64_t outer, int64_t length, int64_t inner) {
  const int64_t bands = divup(inner, kColumnsAtOnce);
  parallel_for(0, outer * bands, grain_for(length * std::min(inner, kColumnsAtOnce)),
               [&](int64_t first, int64_t last) {
                 for (int64_t i = first; i < last; ++i) {
                   if (inner == 1) {
                     out[i] = T(sum_line(in + i * length, length));
                     continue;
                   }
                   const int64_t block = i / bands, column = i % bands * kColumnsAtOnce;
                   sum_columns(out + block * inner + column, in + block * length * inner + column, length,
                               std::min(kColumnsAtOnce, inner - column), inner);
                 }
               });
}

template <class T>
void sum_integers(int64_t* out, const T* in, int64_t outer, int64_t length, int64_t inner) {
  parallel_for(0, outer, grain_for(length * inner), [=](int64_t first, int64_t last) {
    for (int64_t block = first; block < last; ++block) {
      const T* rows = in + block * length * inner;
      if (inner == 1) {
        out[block] = std::accumulate(rows, rows + length, int64_t{0});
        continue;
      }
      int64_t* totals = out + block * inner;
      std::fill_n(totals, inner, 0);
      for (int64_t row = 0; row < length; ++row)
        for (int64_t j = 0; j < inner; ++j) totals[j] += rows[row * inner + j];
    }
  });
}

}  // namespace

void sum_blocks(const TensorBase& result, const TensorBase& input, int64_t outer, int64_t length,
                int64_t inner) {
  with_type(input.scalar_type(), [&]<class T>() {
    if constexpr (std::is_floating_point_v<T>)
      sum_floats(result.data_ptr<T>(), input.data_ptr<T>(), outer, length, inner);
    else if constexpr (std::is_integral_v<T>)
      sum_integers(result.data_ptr<int64_t>(), input.data_ptr<T>(), outer, length, inner);
    else
      MINIC10_INTERNAL_ASSERT(false, "16-bit floats are summed as Float");
  });
}

}  // namespace cpu
MINIC10_END_NAMESPACE
