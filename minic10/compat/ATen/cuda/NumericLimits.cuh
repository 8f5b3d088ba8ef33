// The limits of a type, in device code. The bounds are the infinities where it has them.
#pragma once

#include <c10/core/Names.h>

MINIC10_BEGIN_NAMESPACE
namespace compat {

template <class T>
struct numeric_limits {
  using Standard = std::numeric_limits<T>;

  __host__ __device__ static T lowest() { return Standard::lowest(); }
  __host__ __device__ static T max() { return Standard::max(); }
  __host__ __device__ static T lower_bound() {
    if constexpr (Standard::has_infinity)
      return -Standard::infinity();
    else
      return lowest();
  }
  __host__ __device__ static T upper_bound() {
    if constexpr (Standard::has_infinity)
      return Standard::infinity();
    else
      return max();
  }
};

}  // namespace compat
MINIC10_END_NAMESPACE
