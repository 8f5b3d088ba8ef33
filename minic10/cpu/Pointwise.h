// Elementwise kernels. Each is a loop over contiguous arrays of one dtype; whatever is strided, broadcast or
// of another dtype passes through a tile-sized buffer on the way.
#pragma once

#include <minic10/core/Scalar.h>

#include "cpu/Simd.h"
#include "cpu/StridedIterator.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {

inline constexpr int kMaxInputs = kMaxOperands - 1;

/// The dtype whose loop serves `dtype`.
constexpr ScalarType compute_type(ScalarType dtype) {
  return isReducedFloatingType(dtype) ? kFloat : dtype == kChar || dtype == kShort ? kInt : dtype;
}

struct Pointwise {
  /// The dtype of the result: that of the promoted operands, the same but never integral, or bool.
  enum class Result : uint8_t { Common, Floating, Bool };

  /// Null when the operator is not defined for `dtype`.
  Loop loop_for(ScalarType dtype) const;

  Result result;
  Loop for_bool, for_byte, for_int, for_long, for_float, for_double;
  SimdLoop vectorised = SimdLoop::None;  // replaces for_float and for_double
  bool rounds_numbers = false;  // whether a number beside a 16-bit float tensor is first rounded to 16 bits
};

/// A tensor, or else a number.
struct Input {
  const TensorBase* tensor = nullptr;
  Scalar number;
};

/// For inputs that are contiguous, of the shape of `out`, and already of the loop's dtype.
void run_contiguous(Loop loop, const TensorBase& out, ArrayRef<const void*> inputs, size_t input_itemsize);
void run_strided(const Pointwise& kernel, ScalarType common, const TensorBase& out, ArrayRef<Input> inputs);

}  // namespace cpu

// The kernels that operators.txt does not name.
namespace ops::kernels {
extern const cpu::Pointwise add, sub, add_scaled, trunc_divide, pow, clamp, where, nan_to_num, gelu,
    gelu_tanh, where_positive, polygamma, lerp;
}

MINIC10_END_NAMESPACE
