// The macros of code that both nvcc and the host's compiler may see. This needs no CUDA header.
#pragma once

#include <minic10/util/Exception.h>

#define C10_HOST_DEVICE MINIC10_HOST_DEVICE
#define C10_WARP_SIZE 32
#define C10_COMPILE_TIME_MAX_GPUS 16

#ifdef __CUDACC__
#define C10_HOST __host__
#define C10_DEVICE __device__

#if __CUDA_ARCH__ == 750
inline constexpr unsigned CUDA_MAX_THREADS_PER_SM = 1024;
#elif __CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 870 || __CUDA_ARCH__ == 890 || __CUDA_ARCH__ >= 1100
inline constexpr unsigned CUDA_MAX_THREADS_PER_SM = 1536;
#else
inline constexpr unsigned CUDA_MAX_THREADS_PER_SM = 2048;
#endif
inline constexpr unsigned CUDA_MAX_THREADS_PER_BLOCK = 1024, CUDA_THREADS_PER_BLOCK_FALLBACK = 256;

MINIC10_BEGIN_NAMESPACE
namespace detail {
__host__ __device__ constexpr unsigned fitting_threads(unsigned threads) {
  return threads > CUDA_MAX_THREADS_PER_BLOCK ? CUDA_THREADS_PER_BLOCK_FALLBACK : threads;
}
__host__ __device__ constexpr unsigned fitting_blocks(unsigned threads, unsigned blocks) {
  return threads * blocks > CUDA_MAX_THREADS_PER_SM ? 1 + (CUDA_MAX_THREADS_PER_SM - 1) / threads : blocks;
}
}  // namespace detail
MINIC10_END_NAMESPACE

#define C10_MAX_THREADS_PER_BLOCK(threads) ::minic10::detail::fitting_threads(threads)
#define C10_MIN_BLOCKS_PER_SM(threads, blocks) ::minic10::detail::fitting_blocks(threads, blocks)
#define C10_LAUNCH_BOUNDS_0 __launch_bounds__(256, 4)
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(C10_MAX_THREADS_PER_BLOCK(threads))
#define C10_LAUNCH_BOUNDS_2(threads, blocks) \
  __launch_bounds__(C10_MAX_THREADS_PER_BLOCK(threads), C10_MIN_BLOCKS_PER_SM(threads, blocks))
#else
#define C10_HOST
#define C10_DEVICE
#endif

#ifdef __CUDA_ARCH__
// These assertions stay on under NDEBUG, where <assert.h> may not declare this.
extern "C" __host__ __device__ void __assert_fail(const char*, const char*, unsigned, const char*) noexcept;
#define CUDA_KERNEL_ASSERT_MSG(condition, message)        \
  if (!(condition)) {                                     \
    __assert_fail(message, __FILE__, __LINE__, __func__); \
  }
#define CUDA_KERNEL_ASSERT(condition) CUDA_KERNEL_ASSERT_MSG(condition, #condition)
#else
#define CUDA_KERNEL_ASSERT_MSG(condition, message) MINIC10_INTERNAL_ASSERT(condition, message)
#define CUDA_KERNEL_ASSERT(condition) MINIC10_INTERNAL_ASSERT(condition)
#endif
