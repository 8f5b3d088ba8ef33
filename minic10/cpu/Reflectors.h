// Householder reflections, I - tau v v', and the QR decomposition that is made of them. All matrices have
// contiguous columns. A matrix of reflectors has v below its diagonal, and the leading 1 of v is not stored.
#pragma once

#include "cpu/Block.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {

/// Finds the reflection that takes `x` to a multiple of the first unit vector. It leaves that multiple in
/// x[0] and v in the rest, and returns tau. The signs are LAPACK's, and so are those of Q and R.
template <class T>
T make_reflector(T* x, int64_t length);

/// Applies such a reflection to the columns of `c`.
template <class T>
void reflect(const T* x, T tau, Block<T> c);

/// Replaces `a` by R and the reflectors.
template <class T>
void factor_qr(Block<T> a, T* taus);

enum class Product : uint8_t { Q, QOfIdentity, QTransposed };

/// Replaces `c` by Q c or Q' c, where Q is the product of the reflections.
template <class T>
void apply_reflectors(Block<T> reflectors, const T* taus, Product product, Block<T> c);

}  // namespace cpu
MINIC10_END_NAMESPACE
