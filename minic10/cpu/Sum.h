#pragma once

#include <minic10/core/TensorBase.h>

MINIC10_BEGIN_NAMESPACE
namespace cpu {

/// Sums the dense `input`, of shape [outer, length, inner], along the middle. Float and Double keep their
/// dtype and integers give Long. The result does not depend on the number of threads.
void sum_blocks(const TensorBase& result, const TensorBase& input, int64_t outer, int64_t length,
                int64_t inner);

}  // namespace cpu
MINIC10_END_NAMESPACE
