// A tensor handle without the operators: one pointer, and everything that only reads it.
#pragma once

#include <minic10/core/TensorAccessor.h>
#include <minic10/core/TensorImpl.h>

MINIC10_BEGIN_NAMESPACE

class TensorBase {
 public:
  TensorBase() = default;
  explicit TensorBase(TensorImplPtr impl) : impl_(impl.get() ? std::move(impl) : TensorImplPtr()) {}

  bool defined() const { return impl_.defined(); }
  void reset() { impl_.reset(); }
  bool is_same(const TensorBase& other) const { return impl_ == other.impl_; }
  bool is_alias_of(const TensorBase& other) const { return storage().is_alias_of(other.storage()); }
  size_t use_count() const { return impl_.use_count(); }
  size_t weak_use_count() const { return impl_.weak_use_count(); }
  const TensorImplPtr& getIntrusivePtr() const { return impl_; }
  TensorImpl* unsafeGetTensorImpl() const { return impl_.get(); }
  TensorImpl* unsafeReleaseTensorImpl() { return impl_.release(); }

  int64_t dim() const { return impl_->dim(); }
  int64_t ndimension() const { return dim(); }
  int64_t numel() const { return impl_->numel(); }
  IntArrayRef sizes() const { return impl_->sizes(); }
  IntArrayRef strides() const { return impl_->strides(); }
  int64_t size(int64_t d) const { return sizes()[maybe_wrap_dim(d, dim(), false, "size")]; }
  int64_t stride(int64_t d) const { return strides()[maybe_wrap_dim(d, dim(), false, "stride")]; }
  int64_t storage_offset() const { return impl_->storage_offset(); }
  // Shapes are never symbolic here.
  int64_t sym_size(int64_t d) const { return size(d); }
  int64_t sym_numel() const { return numel(); }
  IntArrayRef sym_sizes() const { return sizes(); }
  bool is_same_size(const TensorBase& other) const { return sizes() == other.sizes(); }
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return impl_->is_contiguous(format);
  }
  bool is_non_overlapping_and_dense() const { return impl_->is_non_overlapping_and_dense(); }
  MINIC10_API MemoryFormat suggest_memory_format() const;

  ScalarType scalar_type() const { return impl_->dtype(); }
  TypeMeta dtype() const { return impl_->dtype(); }
  size_t itemsize() const { return impl_->itemsize(); }
  int64_t element_size() const { return int64_t(itemsize()); }
  size_t nbytes() const { return size_t(numel()) * itemsize(); }
  bool is_floating_point() const { return isFloatingType(scalar_type()); }
  bool is_signed() const { return isSignedType(scalar_type()); }

  Device device() const {
    MINIC10_CHECK(defined(), "device: the tensor is undefined");
    return impl_->device();
  }
  DeviceIndex get_device() const { return device().index(); }
  DispatchKeySet key_set() const { return impl_->key_set(); }
  bool is_cpu() const { return key_set().has(DispatchKey::CPU); }
  bool is_cuda() const { return key_set().has(DispatchKey::CUDA); }
  bool is_hip() const { return key_set().has(DispatchKey::HIP); }
  bool is_xpu() const { return key_set().has(DispatchKey::XPU); }
  bool is_mps() const { return key_set().has(DispatchKey::MPS); }
  bool is_meta() const { return key_set().has(DispatchKey::Meta); }
  Layout layout() const { return kStrided; }
  TensorOptions options() const { return TensorOptions(scalar_type()).device(device()); }
  /// Such as "CPUFloatType".
  MINIC10_API std::string toString() const;

  // Kinds of tensor that minic10 does not have, and that extensions check for.
  bool is_complex() const { return false; }
  bool is_sparse() const { return false; }
  bool is_quantized() const { return false; }
  bool is_pinned() const { return false; }
  bool is_conj() const { return false; }
  bool is_neg() const { return false; }
  bool requires_grad() const { return false; }

  bool has_storage() const { return impl_->has_storage(); }
  const Storage& storage() const {
    MINIC10_CHECK(has_storage(), "storage: the tensor is undefined");
    return impl_->storage();
  }
  int64_t _version() const { return impl_->version(); }

  void* data_ptr() const {
    MINIC10_CHECK(defined(), "data_ptr: the tensor is undefined");
    return impl_->mutable_data();
  }
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }
  template <class T>
  T* data_ptr() const {
    if (MINIC10_UNLIKELY(scalar_type() != scalar_type_of<T> || is_meta()))
      throw_bad_access(scalar_type_of<T>);
    return static_cast<T*>(impl_->mutable_data());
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

 protected:
  TensorImplPtr impl_;

 private:
  [[noreturn]] MINIC10_API void throw_bad_access(ScalarType wanted) const;

  template <class Accessor, class T, size_t N>
  Accessor make_accessor() const {
    static_assert(N > 0, "a 0-d tensor has no accessor; use item() or data_ptr()");
    MINIC10_CHECK(dim() == N, "accessor: expected ", N, " dims but the tensor has shape ", sizes());
    return Accessor(data_ptr<T>(), sizes().data(), strides().data());
  }
};

static_assert(sizeof(TensorBase) == sizeof(void*));

MINIC10_END_NAMESPACE
