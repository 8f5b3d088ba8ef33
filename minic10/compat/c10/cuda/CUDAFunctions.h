// The current device. core/Cuda.h has the functions that torch answers.
#pragma once

#include <c10/cuda/CUDAException.h>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda {

inline void set_device(DeviceIndex device) { ExchangeDevice(device); }
inline void device_synchronize() { detail::cuda_host::synchronize(-1); }
inline void stream_synchronize(cudaStream_t stream) { C10_CUDA_CHECK(cudaStreamSynchronize(stream)); }

inline void memcpy_and_sync(void* to, const void* from, int64_t nbytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  C10_CUDA_CHECK(cudaMemcpyAsync(to, from, size_t(nbytes), kind, stream));
  stream_synchronize(stream);
}

// These four have the runtime's form, and throw where it would return an error.
inline cudaError_t GetDeviceCount(int* count) {
  *count = uint8_t(device_count());
  return cudaSuccess;
}
inline cudaError_t GetDevice(DeviceIndex* device) {
  *device = current_device();
  return cudaSuccess;
}
inline cudaError_t SetDevice(DeviceIndex device) {
  ExchangeDevice(device);
  return cudaSuccess;
}
inline cudaError_t MaybeSetDevice(DeviceIndex device) {
  MaybeExchangeDevice(device);
  return cudaSuccess;
}

}  // namespace torch_cuda
MINIC10_END_NAMESPACE
