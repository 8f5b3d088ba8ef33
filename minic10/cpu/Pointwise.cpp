#include "cpu/Pointwise.h"

#include <minic10/core/Parallel.h>

#include <algorithm>

#include "cpu/Copy.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {
namespace {

constexpr int64_t kShortestRowWorthACall = 32;

struct OperandPlan {
  ScalarType stored, computed;  // the operand's dtype, and the loop's
  char* repeated = nullptr;     // for a number: a whole tile of it
};

/// Runs `loop` over a tile. Operand 0 is the output.
void run_tile(Loop loop, const Tile& tile, ArrayRef<OperandPlan> plans) {
  const int operands = int(plans.size());
  const auto [columns, rows] = tile.extent;
  Plane planes[kMaxOperands] = {};
  bool one_run = true;
  for (int i = 0; i < operands; ++i) {
    const auto [stored, computed, repeated] = plans[i];
    const auto itemsize = int64_t(elementSize(computed));
    if (repeated) {
      planes[i] = {repeated, itemsize, 0};
      continue;
    }
    const Plane& plane = planes[i] = tile.planes[i];
    const bool has_gaps = rows > 1 && plane.row_step != columns * itemsize;
    if (stored == computed && plane.column_step == itemsize &&
        (!has_gaps || columns >= kShortestRowWorthACall)) {
      one_run &= !has_gaps;
      continue;
    }
    planes[i] = {tile_buffer(i), itemsize, columns * itemsize};
    if (i > 0) convert(planes[i], computed, tile.planes[i], stored, tile.extent);
  }
  for (int64_t row = 0; row < (one_run ? 1 : rows); ++row) {
    const void* inputs[kMaxInputs];
    for (int i = 1; i < operands; ++i) inputs[i - 1] = planes[i].row(row);
    loop(planes[0].row(row), inputs, one_run ? columns * rows : columns);
  }
  if (planes[0].data != tile.planes[0].data)
    convert(tile.planes[0], plans[0].stored, planes[0], plans[0].computed, tile.extent);
}

/// Whether the loop can work on the operand where it is, one row of `out` at a time.
bool has_whole_rows(const TensorBase* operand, ScalarType dtype, const TensorBase& out) {
  return operand && operand->scalar_type() == dtype && operand->is_contiguous() && operand->dim() > 0 &&
         operand->size(-1) == out.size(-1) && out.size(-1) >= kShortestRowWorthACall;
}

/// Makes `tile` one row of all the elements, if they are few and no operand needs a walk.
bool lay_out_in_one_row(Tile& tile, const TensorBase& out, ArrayRef<Input> inputs) {
  const int64_t count = out.numel();
  if (count == 0 || count > kTileElements) return false;
  tile.extent = {count, 1};
  for (size_t i = 0; i <= inputs.size(); ++i) {
    const TensorBase* operand = i == 0 ? &out : inputs[i - 1].tensor;
    if (!operand) continue;
    const bool is_whole = operand->numel() == count && operand->is_contiguous();
    if (!is_whole && operand->numel() != 1) return false;
    tile.planes[i] = {static_cast<char*>(operand->data_ptr()), is_whole ? operand->element_size() : 0, 0};
  }
  return true;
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
  InlineVector<OperandPlan, kMaxOperands> plans{
      {out.scalar_type(), kernel.result == Pointwise::Result::Bool ? kBool : dtype}};
  for (const Input& input : inputs) {
    if (input.tensor) {
      plans.push_back({input.tensor->scalar_type(), dtype});
      continue;
    }
    char* repeated = tile_buffer(int(plans.size()));  // this thread's, though all threads read it
    store(repeated, dtype, input.number);
    convert({repeated, int64_t(elementSize(dtype)), 0}, dtype, {repeated, 0, 0}, dtype,
            {std::min(out.numel(), kTileElements), 1});
    plans.push_back({dtype, dtype, repeated});
  }
  const Loop loop = kernel.loop_for(common);
  if (Tile row; lay_out_in_one_row(row, out, inputs)) return run_tile(loop, row, plans);

  StridedIterator iterator(out.sizes());
  iterator.add(out);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].tensor)
      iterator.add(*inputs[i].tensor);
    else
      iterator.add_constant(plans[i + 1].repeated);
  }
  if (out.numel() > kTileElements && has_whole_rows(&out, plans[0].computed, out) &&
      std::ranges::all_of(inputs,
                          [&](const Input& input) { return has_whole_rows(input.tensor, dtype, out); }))
    iterator.allow_large_tiles();
  iterator.for_each([&](const Tile& tile) { run_tile(loop, tile, plans); });
}

}  // namespace cpu
MINIC10_END_NAMESPACE
