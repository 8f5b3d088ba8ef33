#pragma once

#include <ATen/cuda/Atomic.cuh>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda_native {

/// libtorch may add 16-bit floats in pairs, for speed. The sum is the same.
template <class T, class Index>
__device__ void fastAtomicAdd(T* data, Index index, Index /*count*/, T value, bool /*in_pairs*/) {
  gpuAtomicAddNoReturn(data + index, value);
}

}  // namespace torch_cuda_native
MINIC10_END_NAMESPACE

namespace at::native {
using namespace minic10::torch_cuda_native;
}
