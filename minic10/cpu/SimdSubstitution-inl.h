// Triangular solves at the speed of a matrix product. Simd.cpp includes this once for each target.
//
// A strip of right-hand sides, two vectors wide, is copied out once and solved from end to end. Each tile of
// it stays in registers while it gathers its products with the rows that are known, and then while it is
// solved against its block of the diagonal. An upper triangle is a lower one that is read backwards.

/// The first tile starts this many rows early, where a partial tile wastes least.
inline int64_t lead_of(int64_t size) { return (kTileRows - size % kTileRows) % kTileRows; }

inline int64_t packed_triangle_size(int64_t size) {
  const int64_t padded = size + lead_of(size);
  return padded * (padded + kTileRows) / 2;
}

/// A tile has its columns left of the diagonal block, and then those of the block.
inline int64_t packed_tile_size(int64_t top) { return (HWY_MAX(top, 0) + kTileRows) * kTileRows; }

template <class T>
HWY_INLINE void pack_tile_columns(T* HWY_RESTRICT to, const T* HWY_RESTRICT from, int64_t row_step,
                                  int64_t column_step, int64_t count) {
  for (int64_t k = 0; k < count; ++k, to += kTileRows, from += column_step) {
    HWY_UNROLL(12)
    for (int i = 0; i < kTileRows; ++i) to[i] = from[i * row_step];
  }
}

template <class T>
void pack_diagonal_block(T* to, Matrix<T> a, int64_t top, bool has_unit_diagonal) {
  for (int64_t k = HWY_MAX(-top, 0); k < kTileRows; ++k)
    for (int64_t i = k + int(has_unit_diagonal); i < kTileRows; ++i)
      to[k * kTileRows + i] = *a.at(top + i, top + k);
}

template <class T>
void pack_triangle(T* packed, Matrix<T> a, int64_t size, Triangle triangle) {
  if (triangle.upper) a = {a.at(size - 1, size - 1), -a.row_stride, -a.column_stride};
  constexpr int64_t kColumnsAtOnce = 16;  // few enough for the hardware to foresee them all
  for (int64_t first = 0; first < size; first += kColumnsAtOnce) {
    T* tile = packed;
    for (int64_t top = -lead_of(size); top < size; tile += packed_tile_size(top), top += kTileRows) {
      if (first == 0)
        pack_diagonal_block(tile + HWY_MAX(top, 0) * kTileRows, a, top, triangle.has_unit_diagonal);
      const int64_t count = HWY_MIN(kColumnsAtOnce, top - first);
      if (count <= 0) continue;
      T* to = tile + first * kTileRows;
      // A step that the compiler knows lets it move whole vectors.
      if (a.row_stride == 1)
        pack_tile_columns(to, a.at(top, first), 1, a.column_stride, count);
      else if (a.row_stride == -1)
        pack_tile_columns(to, a.at(top, first), -1, a.column_stride, count);
      else
        pack_tile_columns(to, a.at(top, first), a.row_stride, a.column_stride, count);
    }
  }
}

/// Solves the rows from `top` on of the strip that starts at `x`.
template <class T>
HWY_NOINLINE void solve_tile(const T* a, T* x, int64_t x_step, int64_t top, bool has_unit_diagonal) {
  const Whole<T> d;
  // The products are summed apart from the right-hand side, which may be much larger than each.
  hn::Vec<Whole<T>> left[kTileRows], right[kTileRows];
  HWY_UNROLL(12)
  for (int i = 0; i < kTileRows; ++i) left[i] = right[i] = hn::Zero(d);
  const auto add_products = [&](int first, auto known_left, auto known_right) HWY_ATTR {
    HWY_UNROLL(12)
    for (int i = first; i < kTileRows; ++i) {
      const auto factor = hn::Set(d, a[i]);
      left[i] = hn::MulAdd(factor, known_left, left[i]);
      right[i] = hn::MulAdd(factor, known_right, right[i]);
    }
  };
  HWY_UNROLL(2)
  for (int64_t k = 0; k < top; ++k, a += kTileRows, x += x_step) {
    prefetch_ahead(a);
    __builtin_prefetch(x + 8 * x_step);
    __builtin_prefetch(x + 8 * x_step + kLanes<T>);
    add_products(0, hn::Load(d, x), hn::Load(d, x + kLanes<T>));
  }
  HWY_UNROLL(12)
  for (int k = 0; k < kTileRows; ++k, a += kTileRows) {
    if (top + k < 0) continue;
    auto solved_left = hn::Sub(hn::Load(d, x), left[k]),
         solved_right = hn::Sub(hn::Load(d, x + kLanes<T>), right[k]);
    if (!has_unit_diagonal) {
      solved_left = hn::Div(solved_left, hn::Set(d, a[k]));
      solved_right = hn::Div(solved_right, hn::Set(d, a[k]));
    }
    hn::Store(solved_left, d, x);
    hn::Store(solved_right, d, x + kLanes<T>);
    x += x_step;
    add_products(k + 1, solved_left, solved_right);
  }
}

template <class T>
void solve_strip(const T* packed, int64_t size, Triangle triangle, T* strip) {
  int64_t step = kTileColumns<T>;
  if (triangle.upper) {
    strip += (size - 1) * step;
    step = -step;
  }
  for (int64_t top = -lead_of(size); top < size; top += kTileRows) {
    solve_tile(packed, strip, step, top, triangle.has_unit_diagonal);
    packed += packed_tile_size(top);
  }
}

template <class T>
void swap_strip_rows(T* strip, ArrayRef<int32_t> pivots) {
  const Whole<T> d;
  for (size_t i = 0; i < pivots.size(); ++i) {
    T *row = strip + i * kTileColumns<T>, *other = strip + (pivots[i] - 1) * kTileColumns<T>;
    for (int64_t j = 0; j < kTileColumns<T> && row != other; j += kLanes<T>) {
      const auto own = hn::Load(d, row + j);
      hn::Store(hn::Load(d, other + j), d, row + j);
      hn::Store(own, d, other + j);
    }
  }
}

template <class T>
void substitute(const TriangularSystem<T>& system) {
  constexpr int64_t kWidth = kTileColumns<T>;
  const auto [a, triangles, pivots, b, x, x_row_stride, x_column_stride, rows, columns] = system;
  const int64_t strip_size = rows * kWidth, triangle_size = packed_triangle_size(rows);
  T* strip = static_cast<T*>(packing_buffer((strip_size + triangles.size() * triangle_size) * sizeof(T)));
  T* packed = strip + strip_size;
  for (size_t t = 0; t < triangles.size(); ++t)
    pack_triangle(packed + t * triangle_size, a, rows, triangles[t]);

  for (int64_t j = 0; j < columns; j += kWidth) {
    const int64_t width = HWY_MIN(kWidth, columns - j);
    pack_strips(strip, from_corner(b, 0, j), rows, width);
    swap_strip_rows(strip, pivots);
    for (size_t t = 0; t < triangles.size(); ++t)
      solve_strip(packed + t * triangle_size, rows, triangles[t], strip);
    if (x_column_stride == 1)
      pack(x + j, x_row_stride, Matrix<T>{strip, kWidth, 1}, rows, width);
    else
      pack(x + j * x_column_stride, x_column_stride, Matrix<T>{strip, 1, kWidth}, width, rows);
  }
}
