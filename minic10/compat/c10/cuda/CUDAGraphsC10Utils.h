// Whether the current stream is being captured into a CUDA graph.
#pragma once

#include <c10/cuda/CUDAStream.h>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda {

enum class CaptureStatus {
  None = cudaStreamCaptureStatusNone,
  Active = cudaStreamCaptureStatusActive,
  Invalidated = cudaStreamCaptureStatusInvalidated
};

inline CaptureStatus currentStreamCaptureStatusMayInitCtx() {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  C10_CUDA_CHECK(cudaStreamIsCapturing(getCurrentCUDAStream(), &status));
  return CaptureStatus(status);
}
inline CaptureStatus currentStreamCaptureStatus() { return currentStreamCaptureStatusMayInitCtx(); }

inline void assertNotCapturing(const std::string& attempt) {
  MINIC10_CHECK(currentStreamCaptureStatus() == CaptureStatus::None, attempt,
                " while a CUDA graph is being captured");
}

class CUDAStreamCaptureModeGuard final {
 public:
  CUDAStreamCaptureModeGuard(cudaStreamCaptureMode mode) : other_(mode) {
    C10_CUDA_CHECK(cudaThreadExchangeStreamCaptureMode(&other_));
  }
  CUDAStreamCaptureModeGuard(const CUDAStreamCaptureModeGuard&) = delete;
  ~CUDAStreamCaptureModeGuard() { C10_CUDA_CHECK_WARN(cudaThreadExchangeStreamCaptureMode(&other_)); }

 private:
  cudaStreamCaptureMode other_;
};

}  // namespace torch_cuda
MINIC10_END_NAMESPACE
