// Walks several strided operands of one shape together, in small rectangular tiles.
//
// It sorts the dimensions by the first operand's strides and merges those that every operand steps through
// evenly. If another operand runs fastest along a different dimension, as a transposed one does, the tiles
// span both, so that each cache line is used up while it is in the cache.
#pragma once

#include <minic10/core/TensorBase.h>
#include <minic10/util/FunctionRef.h>

MINIC10_BEGIN_NAMESPACE
namespace cpu {

inline constexpr int kMaxOperands = 5;
inline constexpr int64_t kTileElements = 4096;

/// One operand's part of a tile. The steps are in bytes.
struct Plane {
  char* data;
  int64_t column_step, row_step;

  char* row(int64_t index) const { return data + index * row_step; }
};

struct Extent {
  int64_t columns, rows;
};

struct Tile {
  Plane planes[kMaxOperands];
  Extent extent;
};

/// Room for one tile of the widest dtype. Each thread has kMaxOperands of them.
char* tile_buffer(int index);

class StridedIterator {
 public:
  explicit StridedIterator(IntArrayRef sizes);

  /// The tensor must broadcast to the iterator's shape.
  StridedIterator& add(const TensorBase& tensor);
  /// An operand that is the same everywhere.
  StridedIterator& add_constant(const void* value);

  /// For a visitor that buffers nothing. Fewer and larger tiles then cost less.
  void allow_large_tiles() { tile_elements_ = 16 * kTileElements; }
  /// The size of the tiles if an operand is transposed.
  void use_tiles_of(Extent extent) {
    tile_elements_ = extent.columns * extent.rows;
    transposed_rows_ = extent.rows;
  }
  /// The two dimensions that the tiles span, whole, at the start of the operands. Call it after adding them.
  Tile first_plane();

  enum class Order { Any, Serial };
  /// With Order::Serial, one thread visits each line of the shape from its start to its end.
  void for_each(function_ref<void(const Tile&)> visit, Order order = Order::Any);

 private:
  struct Dimension {
    int64_t size;
    int64_t steps[kMaxOperands];
  };

  void sort_and_merge();
  bool pair_with_transposed_dimension();

  InlineVector<Dimension, 6> dims_;  // fastest first
  char* data_[kMaxOperands] = {};
  int operands_ = 0;
  int64_t tile_elements_ = kTileElements, transposed_rows_ = 32;
};

}  // namespace cpu
MINIC10_END_NAMESPACE
