// Eigenvalues of symmetric matrices, and singular values. Reflections reduce the matrix to a band, and
// Bands.h does the rest. All matrices have contiguous columns, and `a` is finite, not empty, and spoilt
// afterwards. A matrix for vectors may have no rows. Both return whether the iteration converged.
#pragma once

#include "cpu/Block.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {

/// Reads the lower half of `a`. The values ascend.
template <class T>
bool decompose_symmetric(Block<T> a, T* values, Block<T> vectors);

/// a = u diag(values) v', for at least as many rows as columns. `u` may be square, and the values descend.
template <class T>
bool decompose_singular(Block<T> a, T* values, Block<T> u, Block<T> v);

}  // namespace cpu
MINIC10_END_NAMESPACE
