// Exchanges within a warp, for every dtype.
#pragma once

#include <c10/core/Names.h>
#include <cuda.h>

MINIC10_BEGIN_NAMESPACE
namespace detail {

inline constexpr unsigned kWholeWarp = 0xffffffff;

/// Applies one of CUDA's shuffles to the parts of `value` that it takes.
template <class T, class Shuffle>
__device__ __forceinline__ T shuffled(T value, Shuffle shuffle) {
  return shuffle(value);
}
template <class Format, class Shuffle>
__device__ __forceinline__ Float16<Format> shuffled(Float16<Format> value, Shuffle shuffle) {
  return {uint16_t(shuffle(unsigned{value.x})), Float16<Format>::from_bits()};
}
template <class T, class Shuffle>
__device__ __forceinline__ numbers::complex<T> shuffled(numbers::complex<T> value, Shuffle shuffle) {
  return {shuffle(value.real_), shuffle(value.imag_)};
}

}  // namespace detail
MINIC10_END_NAMESPACE

#define MINIC10_SHUFFLE(NAME, intrinsic, Lane)                                                              \
  template <class T>                                                                                        \
  __device__ __forceinline__ T NAME(T value, Lane lane, int width = warpSize,                               \
                                    unsigned mask = minic10::detail::kWholeWarp) {                          \
    return minic10::detail::shuffled(value, [=](auto part) { return intrinsic(mask, part, lane, width); }); \
  }
MINIC10_SHUFFLE(WARP_SHFL, __shfl_sync, int)
MINIC10_SHUFFLE(WARP_SHFL_XOR, __shfl_xor_sync, int)
MINIC10_SHUFFLE(WARP_SHFL_UP, __shfl_up_sync, unsigned)
MINIC10_SHUFFLE(WARP_SHFL_DOWN, __shfl_down_sync, unsigned)
#undef MINIC10_SHUFFLE

__device__ __forceinline__ unsigned ACTIVE_MASK() { return __activemask(); }
__device__ __forceinline__ void WARP_SYNC(unsigned mask = minic10::detail::kWholeWarp) { __syncwarp(mask); }
__device__ __forceinline__ unsigned WARP_BALLOT(int predicate, unsigned mask = minic10::detail::kWholeWarp) {
  return __ballot_sync(mask, predicate);
}

template <class T>
__device__ __forceinline__ T doLdg(const T* address) {
  return __ldg(address);
}
