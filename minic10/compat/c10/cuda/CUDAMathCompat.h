// One name for the float and the double form of CUDA's mathematical functions.
#pragma once

#ifdef __CUDACC__
#include <c10/cuda/CUDAException.h>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda_math {

#define MINIC10_UNARY(name, stem)                                         \
  __host__ __device__ inline float name(float x) { return ::stem##f(x); } \
  __host__ __device__ inline double name(double x) { return ::stem(x); }
#define MINIC10_BINARY(name, stem)                                                    \
  __host__ __device__ inline float name(float x, float y) { return ::stem##f(x, y); } \
  __host__ __device__ inline double name(double x, double y) { return ::stem(x, y); }
MINIC10_UNARY(abs, fabs)
MINIC10_UNARY(ceil, ceil)
MINIC10_UNARY(exp, exp)
MINIC10_UNARY(floor, floor)
MINIC10_UNARY(log, log)
MINIC10_UNARY(log1p, log1p)
MINIC10_UNARY(normcdf, normcdf)
MINIC10_UNARY(rsqrt, rsqrt)
MINIC10_UNARY(sqrt, sqrt)
MINIC10_UNARY(tan, tan)
MINIC10_UNARY(tanh, tanh)
MINIC10_BINARY(copysign, copysign)
MINIC10_BINARY(max, fmax)
MINIC10_BINARY(min, fmin)
MINIC10_BINARY(pow, pow)
#undef MINIC10_BINARY
#undef MINIC10_UNARY

__host__ __device__ inline void sincos(float x, float* sine, float* cosine) { ::sincosf(x, sine, cosine); }
__host__ __device__ inline void sincos(double x, double* sine, double* cosine) { ::sincos(x, sine, cosine); }

}  // namespace torch_cuda_math
MINIC10_END_NAMESPACE

namespace c10::cuda::compat {
using namespace minic10::torch_cuda_math;
}
#endif
