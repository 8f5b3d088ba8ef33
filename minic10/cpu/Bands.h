// The QR iteration on a band of two diagonals, after Golub and Van Loan's Matrix Computations: rotations
// chase a bulge along the band until its outer diagonal vanishes. The band is in double whatever the vectors
// are.
#pragma once

#include <vector>

#include "cpu/Block.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {

/// A symmetric tridiagonal or an upper bidiagonal matrix, whose largest element is not far from 1.
struct Band {
  explicit Band(int64_t size) : diagonal(size), outer(size) {}
  std::vector<double> diagonal, outer;  // outer[i] joins i and i + 1, and the last is 0
};

// These leave the values in the diagonal, in no order and of either sign. They rotate the columns of the
// matrices, which may have no rows, and return whether the iteration converged.
template <class T>
bool diagonalise_symmetric(Band& band, Block<T> vectors);
template <class T>
bool diagonalise_bidiagonal(Band& band, Block<T> left, Block<T> right);

}  // namespace cpu
MINIC10_END_NAMESPACE
