// One .cu file as extensions write it, for the time that it takes to build and the host's cost of a launch.
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/extension.h>

namespace {

template <class T>
__global__ void twice_kernel(T* result, const T* x, int64_t count) {
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) result[i] = x[i] + x[i];
}

void twice_into(const torch::Tensor& result, const torch::Tensor& x) {
  TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "x must be a contiguous CUDA tensor");
  const at::cuda::CUDAGuard guard(x.device());
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "twice", [&] {
    twice_kernel<<<(x.numel() + 255) / 256, 256, 0, at::cuda::getCurrentCUDAStream()>>>(
        result.data_ptr<scalar_t>(), x.const_data_ptr<scalar_t>(), x.numel());
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

torch::Tensor twice(const torch::Tensor& x) {
  torch::Tensor result = torch::empty(x.sizes(), x.options());
  twice_into(result, x.contiguous());
  return result;
}

}  // namespace

// Both builds are loaded into one process, so each registers under its own name.
#define LIBRARY(name, m) TORCH_LIBRARY(name, m)
#define LIBRARY_IMPL(name, key, m) TORCH_LIBRARY_IMPL(name, key, m)
LIBRARY(TORCH_EXTENSION_NAME, m) { m.def("twice(Tensor x) -> Tensor"); }
LIBRARY_IMPL(TORCH_EXTENSION_NAME, CUDA, m) { m.impl("twice", twice); }

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("twice", twice);
  m.def("twice_into", twice_into);
}
