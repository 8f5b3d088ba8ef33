// Highway compiles this file once for each target. Only its headers are used: its shared library calibrates a
// timer as it loads, which takes longer than a whole minic10 program needs to start.
#include "cpu/Simd.h"

#include <minic10/core/Allocator.h>
#include <minic10/cpu/SimdLevel.h>
#include <minic10/util/Exception.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/Simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
MINIC10_BEGIN_NAMESPACE
namespace cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#include "cpu/SimdMath-inl.h"
// These build on the math.
#include "cpu/SimdArrays-inl.h"
#include "cpu/SimdTranspose-inl.h"
// These build on the arrays.
#include "cpu/SimdGemm-inl.h"
#include "cpu/SimdLines-inl.h"
#include "cpu/SimdSubstitution-inl.h"

template <class T>
constexpr FloatKernels<T> kKernels = {
    {binary<T, Add>, binary<T, Sub>, binary<T, Mul>, binary<T, Div>, unary<T, Sqrt>, unary<T, Exp>,
     unary<T, Log>, unary<T, Tanh>, unary<T, Sigmoid>, unary<T, Sin>, unary<T, Cos>},
    sum<T>,
    dot<T>,
    find_extreme<T>,
    sum_rows<T>,
    softmax<T>,
    transpose<T>,
    stream_transposed<T>,
    gemm<T>,
    substitute<T>,
    subtract_lines<T>,
    find_pivot<T>,
    divide<T>,
    rotate<T>};

}  // namespace

SimdKernels kernels(const char* level) { return {level, kKernels<float>, kKernels<double>}; }

}  // namespace cpu::HWY_NAMESPACE
MINIC10_END_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MINIC10_BEGIN_NAMESPACE
namespace cpu {
namespace {

struct Level {
  const char* name;
  SimdKernels (*kernels)(const char*);  // null if it was not compiled
  bool supported;
};

SimdKernels choose_level() {
#if defined(__x86_64__)
  __builtin_cpu_init();
#define MINIC10_HAS(feature) (__builtin_cpu_supports(feature) != 0)
  const bool sse4 = MINIC10_HAS("sse4.2");
  const bool avx2 = sse4 && MINIC10_HAS("avx2") && MINIC10_HAS("fma") && MINIC10_HAS("bmi2");
  const bool avx512 = avx2 && MINIC10_HAS("avx512f") && MINIC10_HAS("avx512vl") && MINIC10_HAS("avx512dq") &&
                      MINIC10_HAS("avx512bw");
#undef MINIC10_HAS
#else
  const bool sse4 = false, avx2 = false, avx512 = false;
#endif
  const Level levels[] = {{"avx512", HWY_CHOOSE_AVX3(kernels), avx512},
                          {"avx2", HWY_CHOOSE_AVX2(kernels), avx2},
                          {"sse4", HWY_CHOOSE_SSE4(kernels), sse4},
                          {"neon", HWY_CHOOSE_NEON(kernels), true},
                          {"scalar", HWY_CHOOSE_FALLBACK(kernels), true}};
  const Level* level = levels;
  if (const char* limit = std::getenv("MINIC10_SIMD"); limit && *limit) {
    level = std::find_if(levels, std::end(levels),
                         [&](const Level& l) { return std::strcmp(l.name, limit) == 0; });
    MINIC10_CHECK(level != std::end(levels), "MINIC10_SIMD is '", limit,
                  "', not one of avx512, avx2, sse4, neon and scalar");
  }
  while (!level->kernels || !level->supported) ++level;
  return level->kernels(level->name);
}

}  // namespace

const SimdKernels& simd() {
  static const SimdKernels chosen = choose_level();
  return chosen;
}

void* packing_buffer(int64_t bytes) {
  thread_local DataPtr buffer;
  thread_local int64_t capacity = 0;
  if (bytes > capacity) {
    buffer = GetDefaultCPUAllocator()->allocate(bytes);
    capacity = bytes;
  }
  return buffer.get();
}

}  // namespace cpu

const char* simd_level() { return cpu::simd().level; }

MINIC10_END_NAMESPACE
#endif
