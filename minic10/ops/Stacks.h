// Stacks of matrices for the decompositions. As in libtorch, their results have contiguous columns.
#pragma once

#include "cpu/Block.h"
#include "cpu/Types.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {

inline void require_matrices(const Tensor& self) {
  MINIC10_CHECK(self.dim() >= 2, "expected matrices, not shape ", self.sizes());
  MINIC10_CHECK(self.scalar_type() == kFloat || self.scalar_type() == kDouble, "not implemented for ",
                self.scalar_type());
}

inline void require_square(const Tensor& self) {
  require_matrices(self);
  MINIC10_CHECK(self.size(-1) == self.size(-2), "expected square matrices, not shape ", self.sizes());
}

inline IntArrayRef stack_shape(const Tensor& matrices) {
  return matrices.sizes().slice(0, matrices.dim() - 2);
}

inline Tensor new_stack(IntArrayRef stack, IntArrayRef each, ScalarType dtype) {
  DimVector sizes(stack);
  sizes.append(each.begin(), each.end());
  return allocate(sizes, dtype);
}

inline Tensor new_matrices(IntArrayRef stack, int64_t rows, int64_t columns, ScalarType dtype) {
  Tensor matrices = new_stack(stack, {columns, rows}, dtype);
  matrices.unsafeGetTensorImpl()->swap_dims(matrices.dim() - 2, matrices.dim() - 1);
  return matrices;
}

/// A copy that is broadcast to `stack`.
inline Tensor copy_by_columns(const Tensor& matrices, IntArrayRef stack) {
  Tensor copy = new_matrices(stack, matrices.size(-2), matrices.size(-1), matrices.scalar_type());
  initialise(copy, matrices);
  return copy;
}
inline Tensor copy_by_columns(const Tensor& matrices) {
  return copy_by_columns(matrices, stack_shape(matrices));
}

/// For tensors from `new_matrices` and `new_stack`.
template <class T>
cpu::Block<T> matrix_at(const Tensor& matrices, int64_t index) {
  const int64_t rows = matrices.size(-2), columns = matrices.size(-1);
  return cpu::Block<T>::by_columns(matrices.data_ptr<T>() + index * rows * columns, rows, columns);
}
template <class T>
T* vector_at(const Tensor& vectors, int64_t index) {
  return vectors.data_ptr<T>() + index * vectors.size(-1);
}

/// Calls `work.operator()<T>(index)` for each matrix of the stack, on several threads if that pays.
template <class Work>
void for_each_matrix(const Tensor& matrices, const Work& work) {
  const int64_t cost = (matrices.size(-1) * matrices.size(-2) + 16) * (matrices.size(-2) / 4 + 4);
  cpu::with_float_type(matrices.scalar_type(), [&]<class T>() {
    parallel_for(0, checked_numel(stack_shape(matrices)), cpu::grain_for(cost),
                 [&](int64_t first, int64_t last) {
                   for (int64_t index = first; index < last; ++index) work.template operator()<T>(index);
                 });
  });
}

/// How an error names one matrix.
inline std::string matrix_name(const Tensor& matrices, int64_t index) {
  return matrices.dim() > 2 ? str("matrix ", index) : "the matrix";
}

}  // namespace ops
MINIC10_END_NAMESPACE
