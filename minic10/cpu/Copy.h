// Kernels that move elements. They check nothing: sources broadcast to their destinations and do not overlap
// them.
#pragma once

#include <minic10/core/Scalar.h>

#include "cpu/StridedIterator.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {

void convert(Plane to, ScalarType to_dtype, Plane from, ScalarType from_dtype, Extent extent);

/// Stores `value` as `dtype`, wrapping or rounding as a C cast does.
void store(void* to, ScalarType dtype, const Scalar& value);
/// What `store` leaves of `value`.
Scalar wrapped_to(ScalarType dtype, const Scalar& value);

void copy(const TensorBase& to, const TensorBase& from);
void fill(const TensorBase& to, const Scalar& value);

/// to[i] = *(&base[i] + offsets[i])
void gather(const TensorBase& to, const TensorBase& base, const TensorBase& offsets);
/// *(&base[i] + offsets[i]) = from[i], or +=
void scatter(const TensorBase& base, const TensorBase& offsets, const TensorBase& from, bool accumulate);

}  // namespace cpu
MINIC10_END_NAMESPACE
