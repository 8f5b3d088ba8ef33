// Kernels that use each part of the device API. Each takes its result first; see recording_runtime.cpp.
#include <ATen/AccumulateType.h>
#include <ATen/Dispatch.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/cuda/detail/KernelUtils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAMathCompat.h>

#include <ATen/cuda/CUDAApplyUtils.cuh>
#include <ATen/cuda/CUDAGraphsUtils.cuh>
#include <ATen/cuda/DeviceUtils.cuh>
#include <ATen/cuda/NumericLimits.cuh>
#include <ATen/native/cuda/KernelUtils.cuh>
#include <THC/THCAtomics.cuh>

#include "kernels.h"

namespace own {

using at::cuda::detail::TensorInfo;
template <class T>
using Matrix = at::PackedTensorAccessor32<T, 2, at::RestrictPtrTraits>;

template <class T>
__global__ void affine(Matrix<T> result, const Matrix<T> x, float factor) {
  using Wide = at::acc_type<T, true>;
  CUDA_KERNEL_LOOP(i, x.size(0) * x.size(1)) {
    const int row = i / x.size(1), column = i % x.size(1);
    CUDA_KERNEL_ASSERT(row < x.size(0));
    Wide sum = 1;
    sum += x[row][column] * static_cast<T>(factor);
    result[row][column] = sum;
  }
}

template <class T>
__global__ void scatter(T* result, const T* values, const int64_t* places, int count, Reduction reduction) {
  CUDA_KERNEL_LOOP(i, count) {
    T* target = result + places[i];
    switch (reduction) {
      case Reduction::Sum: at::native::fastAtomicAdd(target, 0, 1, values[i], true); break;
      case Reduction::Product: gpuAtomicMul(target, values[i]); break;
      case Reduction::Greatest: gpuAtomicMax(target, values[i]); break;
      case Reduction::Least: gpuAtomicMin(target, values[i]); break;
    }
  }
}

/// One warp for each row.
template <class T>
C10_LAUNCH_BOUNDS_2(C10_WARP_SIZE, 4)
__global__ void row_maxima(T* result, const T* x, int width) {
  T best = at::numeric_limits<T>::lower_bound();
  const auto consider = [&](T other) { best = c10::cuda::compat::max(double(best), double(other)); };
  for (int column = threadIdx.x; column < width; column += C10_WARP_SIZE)
    consider(doLdg(x + blockIdx.x * width + column));
  for (unsigned distance = C10_WARP_SIZE / 2; distance > 0; distance /= 2)
    consider(WARP_SHFL_DOWN(best, distance));
  if (threadIdx.x == 0) result[blockIdx.x] = best;
}

template <class T>
__global__ void narrow(T* result, TensorInfo<float, int> x, int count) {
  CUDA_KERNEL_LOOP(i, count) result[i] = x.data[at::cuda::detail::IndexToOffset<float, int, -1>::get(i, x)];
}

__global__ void complex_sum(c10::complex<float>* result, const c10::complex<float>* z, int count) {
  CUDA_KERNEL_LOOP(i, count)
  gpuAtomicAdd(result, std::exp(z[i]) * std::conj(z[i]) / (z[i] + 2.0F) + z[i].real_);
}

__global__ void native_halves(at::Half* result, const at::Half* x, const at::BFloat16* y) {
  const __half native = x[threadIdx.x], doubled = __hadd(native, native);
  const at::BFloat16 same = static_cast<__nv_bfloat16>(y[threadIdx.x]);
  result[threadIdx.x] = at::Half(doubled) + float(same);
}

__global__ void philox_state(int64_t* result, at::PhiloxCudaState state) {
  const auto seed_and_offset = at::cuda::philox::unpack(state);
  result[0] = std::get<0>(seed_and_offset);
  result[1] = std::get<1>(seed_and_offset);
}

}  // namespace own

using at::Tensor;
using at::cuda::detail::CUDA_NUM_THREADS;
using at::cuda::detail::GET_BLOCKS;

Tensor affine(const Tensor& x, double factor, int64_t threads) {
  const at::cuda::OptionalCUDAGuard guard(device_of(x));
  Tensor result = at::empty(x.sizes(), x.options());
  const int blocks = at::cuda::ATenCeilDiv(x.numel(), threads);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "affine", [&] {
    own::affine<scalar_t><<<blocks, threads, 0, at::cuda::getCurrentCUDAStream()>>>(
        result.packed_accessor32<scalar_t, 2, at::RestrictPtrTraits>(),
        x.packed_accessor32<scalar_t, 2, at::RestrictPtrTraits>(), factor);
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return result;
}

void scatter_into(const Tensor& result, const Tensor& values, const Tensor& places, Reduction reduction) {
  at::checkAllSameGPU("scatter_into", {{result, "result", 1}, {values, "values", 2}, {places, "places", 3}});
  const at::cuda::CUDAGuard guard(result.device());
  AT_DISPATCH_ALL_TYPES_AND2(at::kHalf, at::kBFloat16, values.scalar_type(), "scatter_into", [&] {
    own::scatter<<<GET_BLOCKS(values.numel()), CUDA_NUM_THREADS, 0, at::cuda::getCurrentCUDAStream()>>>(
        result.data_ptr<scalar_t>(), values.const_data_ptr<scalar_t>(), places.const_data_ptr<int64_t>(),
        values.numel(), reduction);
  });
  AT_CUDA_CHECK(cudaGetLastError());
}

Tensor row_maxima(const Tensor& x) {
  // The guard that knows no CUDA must switch the device too.
  const at::OptionalDeviceGuard guard(device_of(x));
  const Tensor rows = x.contiguous(), result = x.new_empty({x.size(0)});
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "row_maxima", [&] {
    own::row_maxima<<<x.size(0), at::cuda::warp_size(), 0, c10::cuda::getCurrentCUDAStream()>>>(
        result.data_ptr<scalar_t>(), rows.const_data_ptr<scalar_t>(), x.size(1));
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return result;
}

Tensor narrowed(const Tensor& x, at::ScalarType dtype) {
  const at::cuda::CUDAGuard guard(x.get_device());
  Tensor result = at::empty(x.sizes(), x.options().dtype(dtype));
  TORCH_CHECK(at::cuda::detail::canUse32BitIndexMath(x));
  auto info = at::cuda::detail::getTensorInfo<float, int>(x);
  info.collapseDims();
  dim3 grid;
  TORCH_CHECK(at::cuda::getApplyGrid(x.numel(), grid, x.get_device()));
  AT_DISPATCH_FLOATING_TYPES_AND4(
      at::kHalf, at::kBFloat16, at::kFloat8_e4m3fn, at::kFloat8_e5m2, dtype, "narrowed", [&] {
        own::narrow<<<grid, at::cuda::getApplyBlock(), 0, at::cuda::getCurrentCUDAStream()>>>(
            result.data_ptr<scalar_t>(), info, x.numel());
      });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return result;
}

Tensor complex_sum(const Tensor& z) {
  using Complex = c10::complex<float>;
  const at::cuda::CUDAGuard guard(z.device());
  Tensor result = at::zeros({}, z.options());
  own::complex_sum<<<1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(result.data_ptr<Complex>(),
                                                                   z.data_ptr<Complex>(), z.numel());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return result;
}

Tensor native_halves(const Tensor& x, const Tensor& y) {
  const at::cuda::CUDAGuard guard(x.device());
  Tensor result = at::empty_like(x);
  own::native_halves<<<1, x.numel(), 0, at::cuda::getCurrentCUDAStream()>>>(
      result.data_ptr<at::Half>(), x.data_ptr<at::Half>(), y.data_ptr<at::BFloat16>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return result;
}

std::tuple<Tensor, uint64_t, uint64_t> philox_state(int64_t count, std::optional<at::Generator> given) {
  auto generator =
      at::get_generator_or_default<at::CUDAGeneratorImpl>(given, at::cuda::detail::getDefaultCUDAGenerator());
  const std::lock_guard<std::mutex> lock(generator->mutex_);
  const at::PhiloxCudaState state = generator->philox_cuda_state(count);
  Tensor result = at::empty({2}, at::device(at::kCUDA).dtype(at::kLong));
  own::philox_state<<<1, 1, 0, at::cuda::getCurrentCUDAStream()>>>(result.data_ptr<int64_t>(), state);
  return {result, state.seed_.val, state.offset_.val};
}
