// A loop of one element for each thread, and the grid for it.
#pragma once

#include <c10/core/Names.h>

#include <climits>

// The position is counted in 64 bits, so that the last step cannot wrap a narrower `index`.
#define CUDA_KERNEL_LOOP_TYPE(index, count, Index)                           \
  int64_t minic10_position = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; \
  for (Index index = minic10_position; minic10_position < (count);           \
       index = minic10_position += int64_t(gridDim.x) * blockDim.x)
#define CUDA_KERNEL_LOOP(index, count) CUDA_KERNEL_LOOP_TYPE(index, count, int)

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda_detail {

inline constexpr int CUDA_NUM_THREADS = 1024;

inline int GET_BLOCKS(int64_t count, int64_t threads = CUDA_NUM_THREADS) {
  MINIC10_CHECK(count > 0 && (count - 1) / threads < INT_MAX, "GET_BLOCKS: no grid has ", count, " threads");
  return int((count - 1) / threads + 1);
}

}  // namespace torch_cuda_detail
MINIC10_END_NAMESPACE

namespace at::cuda::detail {
using namespace minic10::torch_cuda_detail;
}
