#include "cpu/Copy.h"

#include <cstring>

#include "cpu/Simd.h"
#include "cpu/Types.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {
namespace {

template <class T>
T& element(const Plane& plane, int64_t row, int64_t column) {
  return *reinterpret_cast<T*>(plane.row(row) + column * plane.column_step);
}

template <class To, class From>
To cast(From value) {
  // A negative floating-point number has no defined cast to an unsigned type.
  if constexpr (std::is_same_v<To, uint8_t>) return To(int64_t(value));
  return To(value);
}

template <class To, class From>
void convert_as(Plane to, Plane from, Extent extent) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    if (to.column_step == sizeof(To) && from.column_step == sizeof(From)) {
      To* out = &element<To>(to, row, 0);
      const From* in = &element<From>(from, row, 0);
      MINIC10_INDEPENDENT_ITERATIONS
      for (int64_t i = 0; i < extent.columns; ++i) out[i] = cast<To>(in[i]);
    } else {
      for (int64_t i = 0; i < extent.columns; ++i)
        element<To>(to, row, i) = cast<To>(element<From>(from, row, i));
    }
  }
}

bool is_transposed(Plane to, Plane from, int64_t itemsize, Extent extent) {
  return itemsize >= 4 && to.column_step == itemsize && from.row_step == itemsize &&
         from.column_step > itemsize && extent.rows >= 4;
}

/// The hardware does not foresee short rows that are far apart.
void prefetch_ahead(const Plane& plane, int64_t row, Extent extent) {
  constexpr int64_t kRowsAhead = 4, kShortRow = 512;
  const int64_t bytes = extent.columns * plane.column_step;
  if (bytes > kShortRow || plane.row_step <= bytes || row + kRowsAhead >= extent.rows) return;
  for (int64_t byte = 0; byte < bytes; byte += kCpuAlignment)
    __builtin_prefetch(plane.row(row + kRowsAhead) + byte);
}

template <class T>
void move_as(Plane to, Plane from, Extent extent) {
  if (is_transposed(to, from, sizeof(T), extent)) {
    const auto transpose = sizeof(T) == 4 ? simd().floats.transpose : simd().doubles.transpose;
    transpose(to.data, to.row_step, from.data, from.column_step, extent.rows, extent.columns);
  } else if (to.column_step == sizeof(T) && from.column_step == 0) {
    for (int64_t row = 0; row < extent.rows; ++row)
      std::fill_n(&element<T>(to, row, 0), extent.columns, T(element<T>(from, row, 0)));
  } else if (to.column_step == sizeof(T) && from.column_step == sizeof(T) &&
             extent.columns * sizeof(T) >= 64) {
    for (int64_t row = 0; row < extent.rows; ++row) {
      prefetch_ahead(to, row, extent);
      std::memmove(to.row(row), from.row(row), extent.columns * sizeof(T));
    }
  } else {
    convert_as<T, T>(to, from, extent);
  }
}

/// Copies past the cache if the operands are large matrices and one is transposed. Returns whether they are.
bool stream_if_transposed(StridedIterator& iterator, int64_t itemsize) {
  constexpr int64_t kShortestSide = 128, kTileSide = 512;
  const auto [planes, extent] = iterator.first_plane();
  if (!is_transposed(planes[0], planes[1], itemsize, extent) ||
      std::min(extent.rows, extent.columns) < kShortestSide)
    return false;
  const auto stream = itemsize == 4 ? simd().floats.stream_transposed : simd().doubles.stream_transposed;
  iterator.use_tiles_of({kTileSide, kTileSide});
  iterator.for_each([&](const Tile& tile) {
    const Plane to = tile.planes[0], from = tile.planes[1];
    stream(to.data, to.row_step, from.data, from.column_step, tile.extent.rows, tile.extent.columns);
  });
  return true;
}

/// Calls `move(dense element, selected element)` over a tile of the operands dense, base and offsets.
template <class T, class Move>
void for_each_selected(const Tile& tile, const Move& move) {
  const Plane dense = tile.planes[0], base = tile.planes[1], offsets = tile.planes[2];
  for (int64_t row = 0; row < tile.extent.rows; ++row) {
    if (offsets.column_step == 0 && dense.column_step == sizeof(T) && base.column_step == sizeof(T)) {
      T *line = &element<T>(dense, row, 0),
        *selected = &element<T>(base, row, 0) + element<int64_t>(offsets, row, 0);
      MINIC10_INDEPENDENT_ITERATIONS
      for (int64_t i = 0, count = tile.extent.columns; i < count; ++i) move(line[i], selected[i]);
    } else {
      for (int64_t i = 0; i < tile.extent.columns; ++i)
        move(element<T>(dense, row, i), (&element<T>(base, row, i))[element<int64_t>(offsets, row, i)]);
    }
  }
}

}  // namespace

void convert(Plane to, ScalarType to_dtype, Plane from, ScalarType from_dtype, Extent extent) {
  if (to_dtype == from_dtype)
    return with_size(elementSize(to_dtype), [&]<class T>() { move_as<T>(to, from, extent); });
  using Converter = void (*)(Plane, Plane, Extent);
  with_type(to_dtype, [&]<class To>() {
    return with_type(from_dtype, []<class From>() -> Converter { return convert_as<To, From>; });
  })(to, from, extent);
}

void store(void* to, ScalarType dtype, const Scalar& value) {
  with_type(dtype, [&]<class T>() {
    *static_cast<T*>(to) = value.isFloatingPoint() ? cast<T>(value.toDouble()) : cast<T>(value.toLong());
  });
}

Scalar wrapped_to(ScalarType dtype, const Scalar& value) {
  return with_type(dtype, [&]<class T>() {
    T stored;
    store(&stored, dtype, value);
    return Scalar(stored);
  });
}

void copy(const TensorBase& to, const TensorBase& from) {
  const ScalarType dtype = to.scalar_type();
  const int64_t itemsize = to.element_size();
  const bool same_dtype = dtype == from.scalar_type();
  if (same_dtype && to.is_contiguous() && from.is_contiguous() && to.numel() == from.numel()) {
    char *out = static_cast<char*>(to.data_ptr()), *in = static_cast<char*>(from.data_ptr());
    return parallel_for(0, to.numel() * itemsize, 8 * internal::GRAIN_SIZE, [&](int64_t first, int64_t last) {
      std::memmove(out + first, in + first, last - first);
    });
  }
  StridedIterator iterator(to.sizes());
  iterator.add(to).add(from);
  constexpr int64_t kBeyondTheCache = 8 << 20;
  if (same_dtype && to.numel() * itemsize >= kBeyondTheCache && stream_if_transposed(iterator, itemsize))
    return;
  iterator.for_each([&](const Tile& tile) {
    Plane source = tile.planes[1];
    // Rows a power of two apart share a few cache sets. Transposing into a buffer first means that both
    // tensors are touched one whole line at a time.
    if (same_dtype && is_transposed(tile.planes[0], source, itemsize, tile.extent) &&
        tile.extent.columns >= 16) {
      const Plane buffer{tile_buffer(0), itemsize, tile.extent.columns * itemsize};
      convert(buffer, dtype, std::exchange(source, buffer), dtype, tile.extent);
    }
    convert(tile.planes[0], dtype, source, from.scalar_type(), tile.extent);
  });
}

void fill(const TensorBase& to, const Scalar& value) {
  const ScalarType dtype = to.scalar_type();
  alignas(double) char stored[sizeof(double)] = {};
  store(stored, dtype, value);
  if (to.is_contiguous() && to.numel() <= kTileElements)
    return convert({static_cast<char*>(to.data_ptr()), to.element_size(), 0}, dtype, {stored, 0, 0}, dtype,
                   {to.numel(), to.numel() > 0});
  StridedIterator(to.sizes())
      .add(to)
      .add_constant(stored)
      .for_each(
          [&](const Tile& tile) { convert(tile.planes[0], dtype, tile.planes[1], dtype, tile.extent); },
          to.is_non_overlapping_and_dense() ? StridedIterator::Order::Any : StridedIterator::Order::Serial);
}

void gather(const TensorBase& to, const TensorBase& base, const TensorBase& offsets) {
  StridedIterator(to.sizes()).add(to).add(base).add(offsets).for_each([&](const Tile& tile) {
    with_size(to.itemsize(),
              [&]<class T>() { for_each_selected<T>(tile, [](T& out, T selected) { out = selected; }); });
  });
}

void scatter(const TensorBase& base, const TensorBase& offsets, const TensorBase& from, bool accumulate) {
  const auto visit = [&](const Tile& tile) {
    if (accumulate)
      with_type(base.scalar_type(), [&]<class T>() {
        for_each_selected<T>(tile, [](T in, T& selected) { selected = T(selected + in); });
      });
    else
      with_size(base.itemsize(),
                [&]<class T>() { for_each_selected<T>(tile, [](T in, T& selected) { selected = in; }); });
  };
  // Indices may repeat, so threads could collide.
  StridedIterator(base.sizes())
      .add(from)
      .add(base)
      .add(offsets)
      .for_each(visit, StridedIterator::Order::Serial);
}

}  // namespace cpu
MINIC10_END_NAMESPACE
