// Linkage. Everything is hidden unless it carries the export macro of its library.
#pragma once

#define MINIC10_API __attribute__((visibility("default")))         // libminic10.so
#define MINIC10_CPU_API __attribute__((visibility("default")))     // libminic10_cpu.so
#define MINIC10_PYTHON_API __attribute__((visibility("default")))  // libminic10_python.so

// The inline namespace changes with the SONAME, so code built for another ABI fails to link instead of
// misreading an object.
#define MINIC10_BEGIN_NAMESPACE \
  namespace minic10 {           \
  inline namespace abi0 {
#define MINIC10_END_NAMESPACE \
  }                           \
  }

#define MINIC10_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define MINIC10_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
#define MINIC10_COLD __attribute__((cold, noinline))
#define MINIC10_OUT_OF_LINE __attribute__((noinline))
// For the few functions that every small tensor passes through. A large unit leaves the compiler no budget
// for them.
#define MINIC10_INLINE_CALLEES __attribute__((flatten))

#ifdef __CUDACC__
#define MINIC10_HOST_DEVICE __host__ __device__
#else
#define MINIC10_HOST_DEVICE
#endif

#define MINIC10_CONCAT_TOKENS(a, b) a##b
#define MINIC10_CONCAT(a, b) MINIC10_CONCAT_TOKENS(a, b)
