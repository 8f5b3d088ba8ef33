// Atomic arithmetic on every dtype. Each function returns the old value, where libtorch's often return
// nothing.
#pragma once

#include <ATen/NumericUtils.h>
#include <ATen/cuda/detail/AtomicUpdate.h>
#include <cuda.h>

MINIC10_BEGIN_NAMESPACE
namespace detail {

struct DeviceSwap {
  template <class Word>
  __device__ Word operator()(Word* address, Word expected, Word wanted) const {
    return atomicCAS(address, expected, wanted);
  }
};

template <class T>
__device__ T atomic_add(T* address, T value) {
  if constexpr (std::is_same_v<T, int64_t>) {
    return T(
        atomicAdd(reinterpret_cast<unsigned long long*>(address), static_cast<unsigned long long>(value)));
  } else if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, float>) {
    return atomicAdd(address, value);
#if __CUDA_ARCH__ >= 600
  } else if constexpr (std::is_same_v<T, double>) {
    return atomicAdd(address, value);
#endif
#if __CUDA_ARCH__ >= 700
  } else if constexpr (std::is_same_v<T, Half>) {
    return atomicAdd(reinterpret_cast<__half*>(address), bit_cast<__half>(value));
#endif
#if __CUDA_ARCH__ >= 800
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return atomicAdd(reinterpret_cast<__nv_bfloat16*>(address), bit_cast<__nv_bfloat16>(value));
#endif
  } else {
    return update_atomically<DeviceSwap>(address, [=](T old) { return old + value; });
  }
}

template <class T>
__device__ T atomic_multiply(T* address, T value) {
  return update_atomically<DeviceSwap>(address, [=](T old) { return old * value; });
}

enum class Extreme { Least, Greatest };

/// A NaN wins, whichever side it is on.
template <Extreme kWanted, class T>
__device__ T atomic_extreme(T* address, T value) {
  using Wide = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
  return update_atomically<DeviceSwap>(address, [=](T old) {
    const bool wins = kWanted == Extreme::Greatest ? Wide(old) < Wide(value) : Wide(value) < Wide(old);
    return wins || compat::_isnan(value) ? value : old;
  });
}

}  // namespace detail
MINIC10_END_NAMESPACE

// Overloads and not templates, so that the second argument converts.
#define MINIC10_ATOMIC_ADD(T)                             \
  __device__ inline T gpuAtomicAdd(T* address, T value) { \
    return minic10::detail::atomic_add(address, value);   \
  }                                                       \
  __device__ inline void gpuAtomicAddNoReturn(T* address, T value) { gpuAtomicAdd(address, value); }
#define MINIC10_ATOMICS(T)                                                                      \
  MINIC10_ATOMIC_ADD(T)                                                                         \
  __device__ inline T gpuAtomicMul(T* address, T value) {                                       \
    return minic10::detail::atomic_multiply(address, value);                                    \
  }                                                                                             \
  __device__ inline T gpuAtomicMax(T* address, T value) {                                       \
    return minic10::detail::atomic_extreme<minic10::detail::Extreme::Greatest>(address, value); \
  }                                                                                             \
  __device__ inline T gpuAtomicMin(T* address, T value) {                                       \
    return minic10::detail::atomic_extreme<minic10::detail::Extreme::Least>(address, value);    \
  }
#define MINIC10_CUDAS_OWN_NAME(T) \
  __device__ inline T atomicAdd(T* address, T value) { return gpuAtomicAdd(address, value); }
#define MINIC10_ATOMICS_THAT_CUDA_LACKS(T) MINIC10_ATOMICS(T) MINIC10_CUDAS_OWN_NAME(T)

MINIC10_ATOMICS(int32_t)
MINIC10_ATOMICS(float)
MINIC10_ATOMICS(double)
MINIC10_ATOMICS_THAT_CUDA_LACKS(uint8_t)
MINIC10_ATOMICS_THAT_CUDA_LACKS(int8_t)
MINIC10_ATOMICS_THAT_CUDA_LACKS(int16_t)
MINIC10_ATOMICS_THAT_CUDA_LACKS(int64_t)
MINIC10_ATOMICS_THAT_CUDA_LACKS(minic10::Half)
MINIC10_ATOMICS_THAT_CUDA_LACKS(minic10::BFloat16)
MINIC10_ATOMIC_ADD(bool)
MINIC10_CUDAS_OWN_NAME(bool)
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
MINIC10_CUDAS_OWN_NAME(double)
#endif
#undef MINIC10_ATOMICS_THAT_CUDA_LACKS
#undef MINIC10_CUDAS_OWN_NAME
#undef MINIC10_ATOMICS
#undef MINIC10_ATOMIC_ADD

/// Each part is atomic by itself.
template <class T>
__device__ void gpuAtomicAdd(c10::complex<T>* address, c10::complex<T> value) {
  gpuAtomicAdd(&address->real_, value.real_);
  gpuAtomicAdd(&address->imag_, value.imag_);
}
template <class T>
__device__ void gpuAtomicAddNoReturn(c10::complex<T>* address, c10::complex<T> value) {
  gpuAtomicAdd(address, value);
}
