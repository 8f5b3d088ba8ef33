// Turns the errors of CUDA's libraries into c10::Error.
#pragma once

#include <c10/cuda/CUDAException.h>

// A toolkit from PyPI or conda may come without these.
#if __has_include(<cublas_v2.h>)
#include <cublasLt.h>
#include <cublas_v2.h>
#endif

#define MINIC10_CHECK_STATUS(library, describe, ...)                                      \
  do {                                                                                    \
    const auto minic10_status = (__VA_ARGS__);                                            \
    MINIC10_CHECK(int(minic10_status) == 0, library " error: ", describe(minic10_status), \
                  " from `" #__VA_ARGS__ "`");                                            \
  } while (false)

#define AT_CUDA_CHECK(...) C10_CUDA_CHECK(__VA_ARGS__)
#define AT_CUDA_DRIVER_CHECK(...) MINIC10_CHECK_STATUS("CUDA driver", int, __VA_ARGS__)
#define TORCH_CUDABLAS_CHECK(...) MINIC10_CHECK_STATUS("CUDA", cublasGetStatusName, __VA_ARGS__)
#define TORCH_CUDASPARSE_CHECK(...) MINIC10_CHECK_STATUS("CUDA", cusparseGetErrorString, __VA_ARGS__)
#define TORCH_CUSOLVER_CHECK(...) MINIC10_CHECK_STATUS("cusolver", int, __VA_ARGS__)
