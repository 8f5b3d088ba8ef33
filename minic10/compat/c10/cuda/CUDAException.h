// Turns the errors of CUDA's runtime into c10::Error. Every CUDA header here starts from this one.
#pragma once

#include <c10/core/Names.h>
#include <cuda.h>
#include <cuda_runtime_api.h>

MINIC10_BEGIN_NAMESPACE
namespace detail {

[[noreturn]] MINIC10_COLD inline void throw_cuda_error(cudaError_t error, const char* file, int line) {
  // Otherwise the next check would report it again.
  static_cast<void>(cudaGetLastError());
  MINIC10_FAIL("CUDA error: ", cudaGetErrorString(error), " (", file, ':', line, ')');
}

inline void check_cuda(cudaError_t error, const char* file, int line) {
  if (MINIC10_UNLIKELY(error != cudaSuccess)) throw_cuda_error(error, file, line);
}

/// For the answer of cudaStreamQuery or cudaEventQuery.
inline bool is_finished(cudaError_t answer) {
  if (answer == cudaErrorNotReady) {
    static_cast<void>(cudaGetLastError());
    return false;
  }
  check_cuda(answer, __FILE__, __LINE__);
  return true;
}

inline void warn_of_cuda_error(cudaError_t error) {
  if (error == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());
  warn(str("CUDA warning: ", cudaGetErrorString(error)));
}

}  // namespace detail
MINIC10_END_NAMESPACE

namespace c10::cuda {
using namespace minic10::torch_cuda;
}
namespace at::cuda {
using namespace c10::cuda;
}

#define C10_CUDA_CHECK(...) ::minic10::detail::check_cuda((__VA_ARGS__), __FILE__, __LINE__)
#define C10_CUDA_CHECK_WARN(...) ::minic10::detail::warn_of_cuda_error((__VA_ARGS__))
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define C10_CUDA_CLEAR_ERROR() static_cast<void>(cudaGetLastError())
#define C10_CUDA_IGNORE_ERROR(...)                            \
  do {                                                        \
    if ((__VA_ARGS__) != cudaSuccess) C10_CUDA_CLEAR_ERROR(); \
  } while (false)
#define C10_CUDA_ERROR_HANDLED(...) (__VA_ARGS__)
