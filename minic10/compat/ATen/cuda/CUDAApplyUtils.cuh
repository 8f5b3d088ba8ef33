// The grid of a kernel with one element for each thread. Sources also count on the headers that this
// includes.
#pragma once

#include <ATen/NumericUtils.h>
#include <ATen/cuda/CUDAContext.h>
#include <math.h>

#include <ATen/cuda/Atomic.cuh>
#include <ATen/cuda/detail/IndexUtils.cuh>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda {

inline constexpr uint32_t AT_APPLY_THREADS_PER_BLOCK = 512, AT_APPLY_BLOCKS_PER_SM = 4;

template <class T>
__host__ __device__ T ATenCeilDiv(T a, T b) {
  return compat::ceil_div(a, b);
}

constexpr int getApplyBlockSize() { return AT_APPLY_THREADS_PER_BLOCK; }
constexpr int getApplyBlocksPerSM() { return AT_APPLY_BLOCKS_PER_SM; }
inline dim3 getApplyBlock(int threads = AT_APPLY_THREADS_PER_BLOCK) { return dim3(threads); }

template <int kElementsPerThread = 1>
bool getApplyGrid(uint64_t count, dim3& grid, DeviceIndex device, int threads = AT_APPLY_THREADS_PER_BLOCK) {
  if (device == -1) return false;
  const uint64_t wanted = compat::ceil_div(count, uint64_t(threads) * kElementsPerThread);
  grid = dim3(unsigned(std::min<uint64_t>(wanted, getDeviceProperties(device)->maxGridSize[0])));
  return true;
}

}  // namespace torch_cuda
MINIC10_END_NAMESPACE
