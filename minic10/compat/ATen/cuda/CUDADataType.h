// The names that CUDA's libraries have for the dtypes.
#pragma once

#include <c10/cuda/CUDAException.h>
#include <library_types.h>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda {

inline cudaDataType ScalarTypeToCudaDataType(ScalarType dtype) {
  switch (dtype) {
    case kByte: return CUDA_R_8U;
    case kChar: return CUDA_R_8I;
    case kShort: return CUDA_R_16I;
    case kInt: return CUDA_R_32I;
    case kLong: return CUDA_R_64I;
    case kHalf: return CUDA_R_16F;
    case kBFloat16: return CUDA_R_16BF;
    case kFloat: return CUDA_R_32F;
    case kDouble: return CUDA_R_64F;
    case kComplexHalf: return CUDA_C_16F;
    case kComplexFloat: return CUDA_C_32F;
    case kComplexDouble: return CUDA_C_64F;
#if CUDART_VERSION >= 11080
    case kFloat8_e4m3fn: return CUDA_R_8F_E4M3;
    case kFloat8_e5m2: return CUDA_R_8F_E5M2;
#endif
    default: MINIC10_FAIL("CUDA's libraries have no name for the dtype ", dtype);
  }
}

template <class T>
cudaDataType getCudaDataType() {
  return ScalarTypeToCudaDataType(scalar_type_of<T>);
}

}  // namespace torch_cuda
MINIC10_END_NAMESPACE
