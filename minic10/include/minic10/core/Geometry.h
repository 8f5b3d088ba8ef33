// Arithmetic on sizes and strides. Whatever can overflow is checked.
#pragma once

#include <minic10/core/TensorOptions.h>
#include <minic10/util/InlineVector.h>

MINIC10_BEGIN_NAMESPACE

namespace detail {
[[noreturn]] MINIC10_API void throw_bad_dim(int64_t dim, int64_t rank, const char* operator_name);
}

/// Turns a negative dimension into its place. With `wrap_scalar`, a 0-d tensor accepts 0 and -1.
inline int64_t maybe_wrap_dim(int64_t dim, int64_t rank, bool wrap_scalar = true,
                              const char* operator_name = nullptr) {
  if (rank == 0 && wrap_scalar) rank = 1;
  if (MINIC10_UNLIKELY(dim < -rank || dim >= rank)) detail::throw_bad_dim(dim, rank, operator_name);
  return dim < 0 ? dim + rank : dim;
}

/// The product of `sizes`. Throws on a negative size and on overflow.
MINIC10_API int64_t checked_numel(IntArrayRef sizes);

/// How many bytes a storage needs to hold this view. Throws on negative values and on overflow.
MINIC10_API size_t storage_nbytes(IntArrayRef sizes, IntArrayRef strides, int64_t offset, size_t itemsize);

MINIC10_API DimVector contiguous_strides(IntArrayRef sizes, MemoryFormat format = MemoryFormat::Contiguous);

/// The shape that both broadcast to.
MINIC10_API DimVector infer_size_dimvector(IntArrayRef a, IntArrayRef b);
inline std::vector<int64_t> infer_size(IntArrayRef a, IntArrayRef b) {
  const DimVector sizes = infer_size_dimvector(a, b);
  return {sizes.begin(), sizes.end()};
}

MINIC10_END_NAMESPACE
