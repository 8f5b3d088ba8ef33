// Element access as `a[i][j]`, with type and rank checked once and indices not at all.
#pragma once

#include <minic10/util/ArrayRef.h>

MINIC10_BEGIN_NAMESPACE

template <class T>
struct DefaultPtrTraits {
  using PtrType = T*;
};
template <class T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};

/// Borrows the sizes and strides, so the tensor must outlive it.
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits, class Index = int64_t>
class TensorAccessor {
  using Slice = TensorAccessor<T, N - 1, PtrTraits, Index>;

 public:
  using PtrType = typename PtrTraits<T>::PtrType;

  MINIC10_HOST_DEVICE TensorAccessor(T* data, const Index* sizes, const Index* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  MINIC10_HOST_DEVICE T* data() const { return data_; }
  MINIC10_HOST_DEVICE Index size(Index dim) const { return sizes_[dim]; }
  MINIC10_HOST_DEVICE Index stride(Index dim) const { return strides_[dim]; }
  ArrayRef<Index> sizes() const { return {sizes_, N}; }
  ArrayRef<Index> strides() const { return {strides_, N}; }

  MINIC10_HOST_DEVICE std::conditional_t<N == 1, T&, Slice> operator[](Index i) const {
    if constexpr (N == 1)
      return data_[i * strides_[0]];
    else
      return Slice(data_ + i * strides_[0], sizes_ + 1, strides_ + 1);
  }

 private:
  PtrType data_;
  const Index* sizes_;
  const Index* strides_;
};

/// Holds its own copy of the sizes and strides.
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits, class Index = int64_t>
class GenericPackedTensorAccessor {
 public:
  using PtrType = typename PtrTraits<T>::PtrType;

  template <class Source>
  GenericPackedTensorAccessor(T* data, const Source* sizes, const Source* strides) : data_(data) {
    for (size_t d = 0; d < N; ++d) {
      sizes_[d] = Index(sizes[d]);
      strides_[d] = Index(strides[d]);
    }
  }

  MINIC10_HOST_DEVICE T* data() const { return data_; }
  MINIC10_HOST_DEVICE Index size(Index dim) const { return sizes_[dim]; }
  MINIC10_HOST_DEVICE Index stride(Index dim) const { return strides_[dim]; }
  MINIC10_HOST_DEVICE std::conditional_t<N == 1, T&, TensorAccessor<T, N - 1, PtrTraits, Index>> operator[](
      Index i) const {
    return TensorAccessor<T, N, PtrTraits, Index>(data_, sizes_, strides_)[i];
  }

  GenericPackedTensorAccessor transpose(Index first, Index second) const {
    MINIC10_CHECK_INDEX(size_t(first) < N && size_t(second) < N, "transpose: the accessor has ", N,
                        " dims, so there are no dims ", first, " and ", second);
    GenericPackedTensorAccessor result = *this;
    std::swap(result.sizes_[first], result.sizes_[second]);
    std::swap(result.strides_[first], result.strides_[second]);
    return result;
  }

 private:
  T* data_;
  Index sizes_[N];
  Index strides_[N];
};

template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, PtrTraits, int32_t>;
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, PtrTraits, int64_t>;
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits, class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, PtrTraits, Index>;

MINIC10_END_NAMESPACE
