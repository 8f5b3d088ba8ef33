#include "cpu/Pointwise.h"

#include <minic10/core/Parallel.h>

#include "cpu/Copy.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {
namespace {

/// Runs `loop` over a tile. Operand 0 is the output. `stored` are the operands' dtypes and `computed` the
/// loop's.
void run_tile(Loop loop, const Tile& tile, int operands, const ScalarType* stored,
              const ScalarType* computed) {
  constexpr int64_t kShortestRowWorthACall = 32;
  const auto [columns, rows] = tile.extent;
  Plane planes[kMaxOperands];
  bool one_run = true;
  for (int i = 0; i < operands; ++i) {
    const auto itemsize = int64_t(elementSize(computed[i]));
    const Plane& plane = planes[i] = tile.planes[i];
    const bool has_gaps = rows > 1 && plane.row_step != columns * itemsize;
    if (stored[i] == computed[i] && plane.column_step == itemsize &&
        (!has_gaps || columns >= kShortestRowWorthACall)) {
      one_run &= !has_gaps;
      continue;
    }
    planes[i] = {tile_buffer(i), itemsize, columns * itemsize};
    if (i > 0) convert(planes[i], computed[i], tile.planes[i], stored[i], tile.extent);
  }
  for (int64_t row = 0; row < (one_run ? 1 : rows); ++row) {
    const void* inputs[kMaxInputs];
    for (int i = 1; i < operands; ++i) inputs[i - 1] = planes[i].row(row);
    loop(planes[0].row(row), inputs, one_run ? columns * rows : columns);
  }
  if (planes[0].data != tile.planes[0].data)
    convert(tile.planes[0], stored[0], planes[0], computed[0], tile.extent);
}

}  // namespace

Loop Pointwise::loop_for(ScalarType dtype) const {
  switch (compute_type(dtype)) {
    case kFloat: return vectorised == SimdLoop::None ? for_float : simd().floats.loops[int(vectorised)];
    case kDouble: return vectorised == SimdLoop::None ? for_double : simd().doubles.loops[int(vectorised)];
    case kLong: return for_long;
    case kInt: return for_int;
    case kByte: return for_byte;
    default: return for_bool;
  }
}

void run_contiguous(Loop loop, const TensorBase& out, ArrayRef<const void*> inputs, size_t input_itemsize) {
  parallel_for(0, out.numel(), internal::GRAIN_SIZE, [&](int64_t first, int64_t last) {
    const void* parts[kMaxInputs];
    for (size_t i = 0; i < inputs.size(); ++i)
      parts[i] = static_cast<const char*>(inputs[i]) + first * input_itemsize;
    loop(static_cast<char*>(out.data_ptr()) + first * out.itemsize(), parts, last - first);
  });
}

void run_strided(const Pointwise& kernel, ScalarType common, const TensorBase& out, ArrayRef<Input> inputs) {
  const ScalarType dtype = compute_type(common);
  ScalarType stored[kMaxOperands] = {out.scalar_type()};
  ScalarType computed[kMaxOperands] = {kernel.result == Pointwise::Result::Bool ? kBool : dtype};
  alignas(double) char numbers[kMaxOperands][sizeof(double)];
  StridedIterator iterator(out.sizes());
  iterator.add(out);
  int operands = 1;
  for (const Input& input : inputs) {
    computed[operands] = dtype;
    stored[operands] = input.tensor ? input.tensor->scalar_type() : dtype;
    if (input.tensor) {
      iterator.add(*input.tensor);
    } else {
      store(numbers[operands], dtype, input.number);
      iterator.add_constant(numbers[operands]);
    }
    ++operands;
  }
  const Loop loop = kernel.loop_for(common);
  iterator.for_each([&](const Tile& tile) { run_tile(loop, tile, operands, stored, computed); });
}

}  // namespace cpu
MINIC10_END_NAMESPACE
