// A tensor handle without the operators: one pointer, and everything that only reads it.
#pragma once

#include <minic10/core/TensorAccessor.h>
#include <minic10/core/TensorImpl.h>

MINIC10_BEGIN_NAMESPACE

class Stream;

class TensorBase {
 public:
  TensorBase() = default;
  explicit TensorBase(TensorImplPtr impl) : impl_(impl.get() ? std::move(impl) : TensorImplPtr()) {}

  bool defined() const { return impl_.defined(); }
  void reset() { impl_.reset(); }
  bool is_same(const TensorBase& other) const { return impl_ == other.impl_; }
  MINIC10_API bool is_alias_of(const TensorBase& other) const;
  size_t use_count() const { return impl_.use_count(); }
  size_t weak_use_count() const { return impl_.weak_use_count(); }
  const TensorImplPtr& getIntrusivePtr() const { return impl_; }
  TensorImpl* unsafeGetTensorImpl() const { return impl_.get(); }
  TensorImpl* unsafeReleaseTensorImpl() { return impl_.release(); }

  int64_t dim() const { return current()->dim(); }
  int64_t ndimension() const { return dim(); }
  int64_t numel() const { return sized()->numel(); }
  IntArrayRef sizes() const { return sized()->sizes(); }
  IntArrayRef strides() const { return sized()->strides(); }
  int64_t size(int64_t d) const { return sizes()[maybe_wrap_dim(d, dim(), false, "size")]; }
  int64_t stride(int64_t d) const { return strides()[maybe_wrap_dim(d, dim(), false, "stride")]; }
  int64_t storage_offset() const { return sized()->storage_offset(); }
  // Reading a symbolic size fixes it.
  int64_t sym_size(int64_t d) const { return size(d); }
  int64_t sym_numel() const { return numel(); }
  IntArrayRef sym_sizes() const { return sizes(); }
  IntArrayRef sym_strides() const { return strides(); }
  int64_t sym_stride(int64_t d) const { return stride(d); }
  int64_t sym_storage_offset() const { return storage_offset(); }
  bool is_same_size(const TensorBase& other) const { return sizes() == other.sizes(); }
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return sized()->is_contiguous(format);
  }
  bool is_non_overlapping_and_dense() const { return sized()->is_non_overlapping_and_dense(); }
  MINIC10_API MemoryFormat suggest_memory_format() const;

  ScalarType scalar_type() const { return current()->dtype(); }
  TypeMeta dtype() const { return current()->dtype(); }
  size_t itemsize() const { return current()->itemsize(); }
  int64_t element_size() const { return int64_t(itemsize()); }
  size_t nbytes() const { return size_t(numel()) * itemsize(); }
  bool is_floating_point() const { return isFloatingType(scalar_type()); }
  bool is_signed() const { return isSignedType(scalar_type()); }

  Device device() const {
    MINIC10_CHECK(defined(), "device: the tensor is undefined");
    return current()->device();
  }
  DeviceIndex get_device() const { return device().index(); }
  DispatchKeySet key_set() const { return current()->key_set(); }
  bool is_cpu() const { return key_set().has(DispatchKey::CPU); }
  bool is_cuda() const { return key_set().has(DispatchKey::CUDA); }
  bool is_hip() const { return key_set().has(DispatchKey::HIP); }
  bool is_xpu() const { return key_set().has(DispatchKey::XPU); }
  bool is_mps() const { return key_set().has(DispatchKey::MPS); }
  bool is_privateuseone() const { return key_set().has(DispatchKey::PrivateUse1); }
  bool is_meta() const { return key_set().has(DispatchKey::Meta); }
  Layout layout() const {
    return MINIC10_UNLIKELY(has_trait(StorageImpl::kHosted)) ? hosted_layout() : kStrided;
  }
  TensorOptions options() const { return TensorOptions(scalar_type()).device(device()).layout(layout()); }
  /// Such as "CPUFloatType".
  MINIC10_API std::string toString() const;

  bool is_complex() const { return isComplexType(scalar_type()); }
  bool is_quantized() const { return isQIntType(scalar_type()); }
  bool is_sparse() const { return layout() == kSparse; }
  bool is_sparse_csr() const { return layout() == kSparseCsr; }
  bool is_mkldnn() const { return layout() == kMkldnn; }
  MINIC10_API bool is_pinned() const;
  MINIC10_API bool is_conj() const;
  MINIC10_API bool is_neg() const;
  MINIC10_API bool is_nested() const;
  MINIC10_API bool is_view() const;
  bool is_inference() const { return has_trait(StorageImpl::kInference); }
  bool requires_grad() const {
    if (impl_->requires_grad()) return true;
    return has_trait(StorageImpl::kTracked) && !(impl_->origin() & TensorImpl::kUntrackedView);
  }

  bool has_storage() const { return impl_->has_storage(); }
  const Storage& storage() const {
    MINIC10_CHECK(has_storage(), "storage: the tensor is undefined");
    return current()->storage();
  }
  MINIC10_API int64_t _version() const;
  /// Keeps torch from reusing the memory before the work that is now on `stream` is done.
  MINIC10_API void record_stream(const Stream& stream) const;
  /// Whether its storage has one of these StorageImpl::Trait bits.
  bool has_trait(uint8_t traits) const { return current()->storage_traits() & traits; }

  void* data_ptr() const {
    MINIC10_CHECK(defined(), "data_ptr: the tensor is undefined");
    return first_element();
  }
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }
  template <class T>
  T* data_ptr() const {
    if (MINIC10_UNLIKELY(scalar_type() != scalar_type_of<T> || is_meta()))
      throw_bad_access(scalar_type_of<T>);
    return static_cast<T*>(first_element());
  }
  template <class T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  const T* const_data_ptr() const {
    return data_ptr<T>();
  }

  // Accessors borrow from the tensor, so a temporary may not give one out.
  template <class T, size_t N>
  TensorAccessor<T, N> accessor() const& {
    return make_accessor<TensorAccessor<T, N>, T, N>();
  }
  template <class T, size_t N>
  TensorAccessor<T, N> accessor() && = delete;
  template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits>
  PackedTensorAccessor32<T, N, PtrTraits> packed_accessor32() const& {
    MINIC10_CHECK(storage_nbytes(sizes(), strides(), 0, 1) <= INT32_MAX && numel() <= INT32_MAX,
                  "packed_accessor32: shape ", sizes(), " needs 64-bit indices");
    return make_accessor<PackedTensorAccessor32<T, N, PtrTraits>, T, N>();
  }
  template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits>
  PackedTensorAccessor64<T, N, PtrTraits> packed_accessor64() const& {
    return make_accessor<PackedTensorAccessor64<T, N, PtrTraits>, T, N>();
  }
  template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits, class Index = int64_t>
  GenericPackedTensorAccessor<T, N, PtrTraits, Index> generic_packed_accessor() const& {
    return make_accessor<GenericPackedTensorAccessor<T, N, PtrTraits, Index>, T, N>();
  }
  template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits, class Index = int64_t>
  GenericPackedTensorAccessor<T, N, PtrTraits, Index> packed_accessor() const& {
    return generic_packed_accessor<T, N, PtrTraits, Index>();
  }

 protected:
  TensorImplPtr impl_;

 private:
  [[noreturn]] MINIC10_API void throw_bad_access(ScalarType wanted) const;
  MINIC10_API void check_has_data() const;
  MINIC10_API Layout hosted_layout() const;

  // Python may have changed a tensor that C++ has kept.
  const TensorImpl* current() const {
    if (MINIC10_UNLIKELY(impl_->storage_traits() & StorageImpl::kExposed)) detail::refresh(*impl_, false);
    return impl_.get();
  }
  const TensorImpl* sized() const {
    if (MINIC10_UNLIKELY(impl_->storage_traits() & (StorageImpl::kExposed | StorageImpl::kSymbolic)))
      detail::refresh(*impl_, true);
    return impl_.get();
  }
  void* first_element() const {
    void* data = sized()->mutable_data();
    if (MINIC10_UNLIKELY(!data)) check_has_data();
    return data;
  }

  template <class Accessor, class T, size_t N>
  Accessor make_accessor() const {
    static_assert(N > 0, "a 0-d tensor has no accessor; use item() or data_ptr()");
    MINIC10_CHECK(dim() == N, "accessor: expected ", N, " dims but the tensor has shape ", sizes());
    return Accessor(data_ptr<T>(), sizes().data(), strides().data());
  }
};

static_assert(sizeof(TensorBase) == sizeof(void*));

/// Tells autograd of a write through a raw pointer.
MINIC10_API void increment_version(const TensorBase& tensor);

MINIC10_END_NAMESPACE
