// The kernels that are compiled once for each instruction set, and the choice among them.
//
// Note [No instruction leaks]
// Only code in Highway's per-target namespaces uses more than the baseline instructions, and no file is built
// with -mavx2 or the like. So an inline function that the linker shares between files always runs anywhere.
#pragma once

#include <minic10/util/ArrayRef.h>

#include <cstdint>
#include <type_traits>

#if defined(__clang__)
#define MINIC10_INDEPENDENT_ITERATIONS
#else
#define MINIC10_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

MINIC10_BEGIN_NAMESPACE
namespace cpu {

/// Computes `count` contiguous results. An input is either disjoint from `out` or the same as it.
using Loop = void (*)(void* out, const void* const* inputs, int64_t count);

enum class SimdLoop : uint8_t { Add, Sub, Mul, Div, Sqrt, Exp, Log, Tanh, Sigmoid, Sin, Cos, None };

template <class T>
struct Matrix {
  const T* data;
  int64_t row_stride, column_stride;

  const T* at(int64_t row, int64_t column) const { return data + row * row_stride + column * column_stride; }
};

enum class Update : uint8_t { Assign, Add, Subtract };

/// c = a * b, or += or -=, where a is rows x depth, b is depth x columns, and no size is 0.
template <class T>
struct MatrixProduct {
  Matrix<T> a, b;
  T* c;
  int64_t c_row_stride, rows, columns, depth;
  Update update = Update::Assign;
};

struct Triangle {
  bool upper;
  bool has_unit_diagonal = false;
};

/// x = b with its rows swapped, and then the solution for each of these triangles of `a` in turn. One of x's
/// strides is 1, and it may be b itself.
template <class T>
struct TriangularSystem {
  Matrix<T> a;
  ArrayRef<Triangle> triangles;
  ArrayRef<int32_t> pivots;  // step i swaps row i with row pivots[i] - 1
  Matrix<T> b;
  T* x;
  int64_t x_row_stride, x_column_stride, rows, columns;
};

template <class T>
struct FloatKernels {
  Loop loops[int(SimdLoop::None)];
  double (*sum)(const T* values, int64_t count);
  T (*dot)(const T* a, const T* b, int64_t count);
  /// Where the first NaN is, or else the first largest or smallest value. `count` is not 0.
  int64_t (*find_extreme)(const T* values, int64_t count, bool largest);
  /// totals[j] = the sum of rows[i * stride + j] over i.
  void (*sum_rows)(T* totals, const T* rows, int64_t count, int64_t columns, int64_t stride);
  void (*softmax)(T* out, const T* in, int64_t count, bool logarithm);
  /// to[i][j] = from[j][i] for any elements of T's size. The steps are in bytes.
  void (*transpose)(char* to, int64_t to_step, const char* from, int64_t from_step, int64_t rows,
                    int64_t columns);
  /// The same, for a result too large to stay in the cache.
  void (*stream_transposed)(char* to, int64_t to_step, const char* from, int64_t from_step, int64_t rows,
                            int64_t columns);
  void (*gemm)(const MatrixProduct<T>& product);
  /// For a matrix that fits the second cache.
  void (*substitute)(const TriangularSystem<T>& system);
  /// line[j] -= the sum of factors[i * factor_step] * lines[i * line_step + j] over i.
  void (*subtract_lines)(T* line, int64_t length, const T* lines, int64_t line_step, const T* factors,
                         int64_t factor_step, int64_t count);
  /// Where the first value of the largest magnitude is. A NaN wins only in the first place.
  int64_t (*find_pivot)(const T* values, int64_t count);
  void (*divide)(T* values, int64_t count, T divisor);
  /// (x, y) = (c x + s y, c y - s x)
  void (*rotate)(T* x, T* y, int64_t count, T c, T s);
};

struct SimdKernels {
  const char* level;
  FloatKernels<float> floats;
  FloatKernels<double> doubles;

  template <class T>
  const FloatKernels<T>& of() const {
    if constexpr (std::is_same_v<T, float>)
      return floats;
    else
      return doubles;
  }
};

/// The best that the CPU runs and MINIC10_SIMD allows.
const SimdKernels& simd();

/// At least `bytes` of this thread's memory, aligned, valid until its next call.
void* packing_buffer(int64_t bytes);

}  // namespace cpu
MINIC10_END_NAMESPACE
