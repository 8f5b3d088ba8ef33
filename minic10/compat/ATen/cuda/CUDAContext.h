// The devices' properties and torch's cuBLAS handle. See Note [Two CUDA runtimes].
#pragma once

#include <ATen/ATen.h>
#include <ATen/cuda/Exceptions.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime.h>

#include <map>
#include <mutex>

// Hidden, so that extensions built with different toolkits never share a cudaDeviceProp.
#pragma GCC visibility push(hidden)
MINIC10_BEGIN_NAMESPACE
namespace torch_cuda {

inline int64_t getNumGPUs() { return device_count(); }
inline bool is_available() { return device_count() > 0; }

inline cudaDeviceProp* getDeviceProperties(DeviceIndex device) {
  if (device == -1) device = current_device();
  static std::mutex mutex;
  static std::map<DeviceIndex, cudaDeviceProp> known;
  const std::lock_guard lock(mutex);
  if (const auto found = known.find(device); found != known.end()) return &found->second;
  cudaDeviceProp properties;
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, device));
  return &known.emplace(device, properties).first->second;
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(-1); }
inline int warp_size() { return getCurrentDeviceProperties()->warpSize; }

inline bool canDeviceAccessPeer(DeviceIndex device, DeviceIndex peer) {
  int answer = 0;
  C10_CUDA_CHECK(cudaDeviceCanAccessPeer(&answer, device == -1 ? current_device() : device, peer));
  return answer != 0;
}

inline Allocator* getCUDADeviceAllocator() { return CUDACachingAllocator::get(); }

/// Whether they are all on the current device.
inline bool check_device(TensorList tensors) {
  for (const Tensor& tensor : tensors)
    if (tensor.device() != Device(kCUDA, current_device())) return false;
  return true;
}

#ifdef CUBLAS_VER_MAJOR
/// torch has set it to the current stream.
inline cublasHandle_t getCurrentCUDABlasHandle() {
  return static_cast<cublasHandle_t>(detail::cuda_host::blas_handle(CUBLAS_VER_MAJOR));
}
/// cuBLAS documents that its handle may serve cuBLASLt.
inline cublasLtHandle_t getCurrentCUDABlasLtHandle() {
  return reinterpret_cast<cublasLtHandle_t>(getCurrentCUDABlasHandle());
}
#endif

}  // namespace torch_cuda
MINIC10_END_NAMESPACE
#pragma GCC visibility pop
