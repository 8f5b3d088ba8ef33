// One view of a storage: element (i, j, ...) is at offset + i * strides[0] + j * strides[1] + ...
#pragma once

#include <minic10/core/DispatchKey.h>
#include <minic10/core/Geometry.h>
#include <minic10/core/Storage.h>

#include <memory>

MINIC10_BEGIN_NAMESPACE

namespace detail {
struct History;
}

class MINIC10_API TensorImpl : public intrusive_ptr_target {
 public:
  static constexpr size_t kInlineRank = 4;

  /// How a tensor on an attached storage relates to the torch tensor. See Note [Attached tensors].
  enum Origin : uint8_t { kIsTheAttachedTensor = 1, kViewWithoutGrad = 2, kUntrackedView = 4 };

  /// A tensor of shape [0].
  TensorImpl(Storage storage, DispatchKeySet keys, TypeMeta dtype);
  /// A contiguous tensor. The caller vouches that `storage` holds it.
  TensorImpl(Storage storage, ScalarType dtype, IntArrayRef sizes);
  struct SameView {};
  /// Another tensor on the same elements, for a view operator to adjust.
  TensorImpl(SameView, const TensorImpl& base);
  TensorImpl(const TensorImpl&) = delete;
  TensorImpl& operator=(const TensorImpl&) = delete;
  ~TensorImpl() override;
  /// A contiguous tensor on a new storage. The caller vouches that `nbytes` hold it, and owns it.
  static TensorImpl* new_with_storage(IntArrayRef sizes, ScalarType dtype, size_t nbytes, DeviceType device);
  // Each thread keeps a few blocks. They are blocks of the global `new`.
  static void* operator new(size_t size);
  static void operator delete(void* block, size_t size);
  static void* operator new(size_t, void* place) { return place; }

  int64_t dim() const { return rank_; }
  int64_t numel() const { return numel_; }
  IntArrayRef sizes() const { return {geometry_, rank_}; }
  IntArrayRef strides() const { return {geometry_ + rank_, rank_}; }
  int64_t storage_offset() const { return offset_; }
  TypeMeta dtype() const { return dtype_; }
  size_t itemsize() const { return elementSize(dtype_); }
  Device device() const { return device_; }
  DispatchKeySet key_set() const { return keys_; }
  bool has_storage() const { return bool(storage_); }
  const Storage& storage() const { return storage_; }
  uint8_t storage_traits() const { return storage_ ? storage_.unsafeGetStorageImpl()->traits() : 0; }
  uint8_t origin() const { return origin_; }
  /// Makes this the tensor that `storage` is attached to.
  void attach(Storage storage, ScalarType dtype);
  /// The same, for the storage that it has.
  void mark_attached(ScalarType dtype);
  /// Takes on the geometry that its torch tensor has.
  void follow(IntArrayRef sizes, IntArrayRef strides, int64_t offset);

  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return format == MemoryFormat::Contiguous ? contiguous_ : is_channels_last(format);
  }
  /// Whether some order of the dimensions makes it contiguous.
  bool is_non_overlapping_and_dense() const;

  /// The first element, or null when there is none.
  void* mutable_data() const {
    char* base = numel_ == 0 ? nullptr : static_cast<char*>(storage_.mutable_data());
    return base ? base + offset_ * int64_t(itemsize()) : nullptr;
  }
  const void* data() const { return mutable_data(); }

  /// Counts the writes through this tensor and its views.
  uint32_t version() const {
    if (MINIC10_UNLIKELY(flags_ & kHasOwnCounter)) return own_version();
    return storage_ ? storage_.unsafeGetStorageImpl()->version() : 0;
  }
  void bump_version() const {
    if (MINIC10_UNLIKELY(flags_ & kHasOwnCounter)) return bump_own_version();
    storage_.unsafeGetStorageImpl()->bump_version();
  }
  /// From now on its writes are counted apart from those of the other tensors on its storage.
  void use_own_counter(uint32_t version);

  // For minic10's own engine. See Note [Views and writes], in autograd/Edges.h.
  /// How a view came to be. Only an ordinary one can take part in a recorded write.
  enum class ViewKind : uint8_t { Ordinary, WithoutGrad, OneOfSeveral, FromFunction };
  bool requires_grad() const { return (flags_ & kRequiresGrad) || (base_ && base_->flags_ & kRequiresGrad); }
  void set_requires_grad(bool value) { flags_ = (flags_ & ~kRequiresGrad) | (value ? kRequiresGrad : 0); }
  detail::History* history() const { return history_.get(); }
  detail::History& ensure_history();
  /// Null unless this is a view. A base is never one.
  TensorImpl* base() const { return base_.get(); }
  /// `SameView`, with the base of `source` or else `source` as its base. The caller owns it.
  static TensorImpl* new_view_of(TensorImpl& source);
  void forget_base() {
    base_.reset();
    set_view_kind(ViewKind::Ordinary);
  }
  ViewKind view_kind() const { return ViewKind(flags_ & kViewKindBits); }
  void set_view_kind(ViewKind kind) { flags_ = (flags_ & ~kViewKindBits) | uint8_t(kind); }
  /// Whether a view's memory was written since its history was last brought up to date.
  bool is_stale_view() const { return version_of_history_ != version(); }
  void mark_history_current() { version_of_history_ = version(); }

  // These do not compare the view with its storage. Tensor's `as_strided_`, `set_` and `resize_` do.
  void set_sizes_contiguous(IntArrayRef sizes);
  void set_sizes_and_strides(IntArrayRef sizes, IntArrayRef strides);
  void set_dtype(ScalarType dtype) { dtype_ = dtype; }
  void set_storage_offset(int64_t offset) {
    offset_ = offset;
    report_geometry();
  }
  void set_storage_keep_dtype(Storage storage) {
    MINIC10_CHECK(!(origin_ & kIsTheAttachedTensor) ||
                      storage.unsafeGetStorageImpl() == storage_.unsafeGetStorageImpl(),
                  "set_storage_keep_dtype: torch owns this tensor; give it other memory with set_");
    storage_ = std::move(storage);
  }
  void set_size_and_stride(int64_t dim, int64_t size, int64_t stride) {
    geometry_[dim] = size;
    geometry_[rank_ + dim] = stride;
    refresh();
    report_geometry();
  }
  void swap_dims(int64_t a, int64_t b) {
    std::swap(geometry_[a], geometry_[b]);
    std::swap(geometry_[rank_ + a], geometry_[rank_ + b]);
    refresh();
    report_geometry();
  }

 protected:
  void release_resources() override;

 private:
  static constexpr uint8_t kViewKindBits = 3, kRequiresGrad = 4, kHasOwnCounter = 8;

  void become_view_of(TensorImpl& source);
  uint32_t own_version() const;
  void bump_own_version() const;
  void set_rank(size_t rank);
  void store_contiguous(IntArrayRef sizes);
  void store_geometry(IntArrayRef sizes, IntArrayRef strides);
  void report_geometry() {
    if (MINIC10_UNLIKELY(origin_ & kIsTheAttachedTensor)) restride_in_torch();
  }
  void restride_in_torch();
  bool is_channels_last(MemoryFormat format) const;
  void refresh() {
    uint64_t count = 1;  // unsigned: sizes next to a zero may overflow on the way
    bool contiguous = true;
    for (size_t d = rank_; d-- > 0;) {
      contiguous &= geometry_[d] == 1 || geometry_[rank_ + d] == int64_t(count);
      count *= uint64_t(geometry_[d]);
    }
    numel_ = int64_t(count);
    contiguous_ = contiguous || count == 0;
  }

  Storage storage_;
  int64_t offset_ = 0;
  int64_t numel_ = 0;
  int64_t* geometry_ = inline_geometry_;  // the sizes, then the strides
  uint32_t rank_ = 0;
  DispatchKeySet keys_;
  Device device_ = kCPU;
  ScalarType dtype_;
  bool contiguous_ = true;
  uint8_t origin_ = 0;
  uint8_t flags_ = 0;
  uint32_t version_of_history_ = 0;
  int64_t inline_geometry_[2 * kInlineRank];
  intrusive_ptr<TensorImpl> base_;
  std::unique_ptr<detail::History> history_;
};

/// What an undefined Tensor points to, so that `dim()` and `numel()` need no null check.
class MINIC10_API UndefinedTensorImpl final : public TensorImpl {
 public:
  static constexpr TensorImpl* singleton() noexcept { return &singleton_; }

 private:
  UndefinedTensorImpl();
  static UndefinedTensorImpl singleton_;
};

namespace detail {
MINIC10_API void refresh(TensorImpl& tensor, bool with_sizes);
}

using TensorImplPtr = intrusive_ptr<TensorImpl, UndefinedTensorImpl>;

MINIC10_END_NAMESPACE
