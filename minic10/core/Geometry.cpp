#include <minic10/core/Geometry.h>

#include <algorithm>

MINIC10_BEGIN_NAMESPACE

void detail::throw_bad_dim(int64_t dim, int64_t rank, const char* operator_name) {
  try {
    MINIC10_CHECK_INDEX(rank > 0, "dimension ", dim, " was given, but the tensor has no dimensions");
    fail<IndexError>("", "dimension ", dim, " is out of range [", -rank, ", ", rank - 1, "]");
  } catch (Error& error) {
    if (operator_name) error.set_operator(operator_name);
    throw;
  }
}

int64_t checked_numel(IntArrayRef sizes) {
  // The strides of an empty tensor are products of its other sizes, so those must fit as well.
  int64_t count = 1;
  bool overflow = false, is_empty = false;
  for (int64_t size : sizes) {
    MINIC10_CHECK(size >= 0, "negative size in shape ", sizes);
    is_empty |= size == 0;
    overflow |= __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count);
  }
  MINIC10_CHECK(!overflow, "the number of elements of shape ", sizes, " overflows");
  return is_empty ? 0 : count;
}

size_t storage_nbytes(IntArrayRef sizes, IntArrayRef strides, int64_t offset, size_t itemsize) {
  MINIC10_CHECK(sizes.size() == strides.size(), "shape ", sizes, " and strides ", strides,
                " differ in length");
  MINIC10_CHECK(offset >= 0, "negative storage offset ", offset);
  for (int64_t stride : strides) MINIC10_CHECK(stride >= 0, "negative stride in ", strides);
  if (checked_numel(sizes) == 0) return 0;

  int64_t end = 0;
  bool overflow = __builtin_add_overflow(offset, 1, &end);
  for (size_t d = 0; d < sizes.size(); ++d) {
    int64_t reach = 0;
    overflow |= __builtin_mul_overflow(sizes[d] - 1, strides[d], &reach);
    overflow |= __builtin_add_overflow(end, reach, &end);
  }
  overflow |= __builtin_mul_overflow(end, itemsize, &end);
  MINIC10_CHECK(!overflow, "the storage size for shape ", sizes, ", strides ", strides, " and offset ",
                offset, " overflows");
  return size_t(end);
}

DimVector contiguous_strides(IntArrayRef sizes, MemoryFormat format) {
  MINIC10_CHECK(format != MemoryFormat::Preserve, "memory format Preserve needs a tensor to take it from");
  checked_numel(sizes);
  const bool channels_last = format != MemoryFormat::Contiguous;
  const size_t rank = sizes.size(), wanted_rank = format == MemoryFormat::ChannelsLast ? 4 : 5;
  MINIC10_CHECK(!channels_last || rank == wanted_rank, "memory format ", format, " needs ", wanted_rank,
                " dimensions, not shape ", sizes);
  DimVector strides(rank);
  int64_t step = 1;
  const auto place = [&](size_t d) {
    strides[d] = step;
    step *= std::max<int64_t>(sizes[d], 1);
  };
  if (channels_last) place(1);
  for (size_t d = rank; d-- > 0;)
    if (!channels_last || d != 1) place(d);
  return strides;
}

DimVector infer_size_dimvector(IntArrayRef a, IntArrayRef b) {
  const IntArrayRef shorter = a.size() < b.size() ? a : b;
  DimVector result(a.size() < b.size() ? b : a);
  int64_t* size = result.end() - shorter.size();
  for (int64_t other : shorter) {
    MINIC10_CHECK(*size == other || *size == 1 || other == 1, "shapes ", a, " and ", b, " do not broadcast");
    if (*size == 1) *size = other;
    ++size;
  }
  return result;
}

MINIC10_END_NAMESPACE
