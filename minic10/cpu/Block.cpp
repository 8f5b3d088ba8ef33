#include "cpu/Block.h"

#include "cpu/Types.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {

template <class T>
void multiply(Block<T> c, Update update, Block<T> a, Block<T> b) {
  if (c.empty() || a.columns == 0) return;
  if (c.column_step != 1) return multiply(c.t(), update, b.t(), a.t());
  constexpr int64_t kBand = 48;  // whole tiles at every SIMD level
  const bool by_columns = c.columns > c.rows;
  const int64_t lines = by_columns ? c.columns : c.rows,
                work = kBand * (by_columns ? c.rows : c.columns) * a.columns;
  parallel_for(0, divup(lines, kBand), grain_for(work / 32), [&](int64_t first, int64_t last) {
    const int64_t start = first * kBand, count = std::min(last * kBand, lines) - start;
    const int64_t row = by_columns ? 0 : start, column = by_columns ? start : 0;
    simd().of<T>().gemm({a.from(row, 0).matrix(), b.from(0, column).matrix(), c.at(row, column), c.row_step,
                         by_columns ? c.rows : count, by_columns ? count : c.columns, a.columns, update});
  });
}

template <class T>
void assign(Block<T> to, Block<T> from) {
  if (to.row_step != 1) return assign(to.t(), from.t());
  if (from.row_step == 1) {
    for (int64_t j = 0; j < to.columns; ++j) std::copy_n(from.at(0, j), to.rows, to.at(0, j));
    return;
  }
  constexpr int64_t kSize = sizeof(T);
  simd().of<T>().transpose(reinterpret_cast<char*>(to.data), to.column_step * kSize,
                           reinterpret_cast<const char*>(from.data), from.row_step * kSize, to.columns,
                           to.rows);
}

template <class T>
void set_identity(Block<T> block) {
  clear_above_diagonal(block);
  clear_below_diagonal(block);
  for (int64_t i = 0; i < std::min(block.rows, block.columns); ++i) block(i, i) = 1;
}

template <class T>
void clear_above_diagonal(Block<T> block) {
  for (int64_t j = 1; j < block.columns; ++j) std::fill_n(block.at(0, j), std::min(j, block.rows), 0);
}

template <class T>
void clear_below_diagonal(Block<T> block) {
  for (int64_t j = 0; j < std::min(block.rows, block.columns); ++j)
    std::fill_n(block.at(j + 1, j), block.rows - j - 1, 0);
}

#define MINIC10_INSTANTIATE(T)                                  \
  template void multiply(Block<T>, Update, Block<T>, Block<T>); \
  template void assign(Block<T>, Block<T>);                     \
  template void set_identity(Block<T>);                         \
  template void clear_above_diagonal(Block<T>);                 \
  template void clear_below_diagonal(Block<T>);
MINIC10_INSTANTIATE(float)
MINIC10_INSTANTIATE(double)
#undef MINIC10_INSTANTIATE

}  // namespace cpu
MINIC10_END_NAMESPACE
