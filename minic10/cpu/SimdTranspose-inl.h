// Transposition in registers. Simd.cpp includes this once for each target.

#if HWY_TARGET != HWY_SCALAR
/// 16 bytes from each of several places that are `step` apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const char* from, int64_t step) {
  constexpr int64_t kBlocks = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) / 16;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(from));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + kBlocks / 2 * step, step), load_blocks(half, from, step));
  }
}

/// Transposes squares of 16-byte rows: `Lanes` rows of `from`, by `Squares` times 16 bytes of each.
template <class T, int Lanes, int Squares>
HWY_INLINE void transpose_squares(char* to, int64_t to_step, const char* from, int64_t from_step) {
  constexpr int kSide = 16 / sizeof(T);
  const hn::FixedTag<hwy::MakeUnsigned<T>, Lanes> d;
  const hn::Repartition<uint64_t, decltype(d)> pairs;
  hn::Vec<decltype(d)> rows[Squares][kSide];
  // This order is done with one cache line before it starts on many others.
  HWY_UNROLL(4)
  for (int row = 0; row < kSide; ++row) {
    HWY_UNROLL(4)
    for (int square = 0; square < Squares; ++square)
      rows[square][row] = load_blocks(d, from + row * from_step + square * 16, kSide * from_step);
  }
  const auto store_interleaved = [&](auto a, auto b) HWY_ATTR {
    const auto x = hn::BitCast(pairs, a), y = hn::BitCast(pairs, b);
    hn::StoreU(hn::BitCast(d, hn::InterleaveLower(pairs, x, y)), d,
               reinterpret_cast<hwy::MakeUnsigned<T>*>(to));
    hn::StoreU(hn::BitCast(d, hn::InterleaveUpper(pairs, x, y)), d,
               reinterpret_cast<hwy::MakeUnsigned<T>*>(to + to_step));
    to += 2 * to_step;
  };
  HWY_UNROLL(4)
  for (const auto& r : rows) {
    if constexpr (sizeof(T) == 8) {
      store_interleaved(r[0], r[1]);
    } else {
      store_interleaved(hn::InterleaveLower(d, r[0], r[1]), hn::InterleaveLower(d, r[2], r[3]));
      store_interleaved(hn::InterleaveUpper(d, r[0], r[1]), hn::InterleaveUpper(d, r[2], r[3]));
    }
  }
}

/// With 32 registers, a whole cache line of each row is read at once.
inline constexpr int kSquaresAtOnce = HWY_TARGET == HWY_AVX3 ? 4 : 1;

/// Columns from `first` on, `Width` at a time. Returns the first that is left.
template <class T, int Width>
int64_t transpose_strips(char* to, int64_t to_step, const char* from, int64_t from_step, int64_t rows,
                         int64_t first, int64_t columns) {
  constexpr int64_t kSize = sizeof(T), kSide = 16 / kSize;
  int64_t j = first;
  for (; j + Width <= columns; j += Width) {
    // The hardware does not foresee short runs that are far apart.
    for (int64_t ahead = j + HWY_MAX(Width, 8); ahead < HWY_MIN(j + HWY_MAX(Width, 8) + Width, columns);
         ++ahead)
      for (int64_t byte = 0; byte < HWY_MIN(rows * kSize, 256); byte += 64)
        __builtin_prefetch(from + ahead * from_step + byte);
    char* out = to + j * kSize;
    const char* in = from + j * from_step;
    int64_t i = 0;
    for (; i + kSquaresAtOnce * kSide <= rows; i += kSquaresAtOnce * kSide)
      transpose_squares<T, Width, kSquaresAtOnce>(out + i * to_step, to_step, in + i * kSize, from_step);
    for (; i < rows; i += kSide)
      transpose_squares<T, Width, 1>(out + i * to_step, to_step, in + i * kSize, from_step);
  }
  return j;
}
#endif

template <class T>
void transpose(char* to, int64_t to_step, const char* from, int64_t from_step, int64_t rows,
               int64_t columns) {
  constexpr int64_t kSize = sizeof(T);
  int64_t done_rows = 0, done_columns = 0;
#if HWY_TARGET != HWY_SCALAR
  constexpr int64_t kSide = 16 / kSize;
  done_rows = rows - rows % kSide;
  // Rows that lie whole pages apart share one set of the first cache, which holds few of them.
  if (kSquaresAtOnce > 1 || from_step % 4096 != 0)
    done_columns = transpose_strips<T, kLanes<T>>(to, to_step, from, from_step, done_rows, 0, columns);
  done_columns = transpose_strips<T, kSide>(to, to_step, from, from_step, done_rows, done_columns, columns);
#endif
  for (int64_t i = done_columns == columns ? done_rows : 0; i < rows; ++i)
    for (int64_t j = i < done_rows ? done_columns : 0; j < columns; ++j)
      std::memcpy(to + i * to_step + j * kSize, from + j * from_step + i * kSize, kSize);
}

// Reads few enough rows at a time for the hardware to foresee them all, and writes whole cache lines past the
// cache, which then need not be read first.
template <class T>
void stream_transposed(char* to, int64_t to_step, const char* from, int64_t from_step, int64_t rows,
                       int64_t columns) {
  constexpr int64_t kSize = sizeof(T), kLine = kCpuAlignment, kWidth = 2 * kLine / kSize, kHeight = 32;
  const Whole<hwy::MakeUnsigned<T>> d;
  const auto bytes_to_line = [](const char* place) {
    return -reinterpret_cast<intptr_t>(place) & (kLine - 1);
  };
  // Where rows start within a line, each takes its own window of a wider strip.
  const int64_t slack = bytes_to_line(to) == 0 && to_step % kLine == 0 ? 0 : kLine / kSize;
  alignas(kLine) char buffer[kHeight][3 * kLine];

  transpose<T>(to, to_step, from, from_step, rows, HWY_MIN(slack, columns));
  int64_t j = 0;
  for (; j + kWidth + slack <= columns; j += kWidth) {
    for (int64_t i = 0; i < rows; i += kHeight) {
      const int64_t height = HWY_MIN(kHeight, rows - i);
      transpose<T>(buffer[0], sizeof buffer[0], from + j * from_step + i * kSize, from_step, height,
                   kWidth + slack);
      for (int64_t row = 0; row < height; ++row) {
        char* start = to + (i + row) * to_step + j * kSize;
        const int64_t skipped = bytes_to_line(start);
        const auto* in = reinterpret_cast<const hwy::MakeUnsigned<T>*>(buffer[row] + skipped);
        auto* out = reinterpret_cast<hwy::MakeUnsigned<T>*>(start + skipped);
        for (int64_t k = 0; k < kWidth; k += kLanes<T>) hn::Stream(hn::LoadU(d, in + k), d, out + k);
      }
    }
  }
  hwy::FlushStream();
  transpose<T>(to + j * kSize, to_step, from + j * from_step, from_step, rows, columns - j);
}
