// The bytes that a tensor and all of its views share.
#pragma once

#include <minic10/core/Allocator.h>
#include <minic10/util/intrusive_ptr.h>

MINIC10_BEGIN_NAMESPACE

/// Stands for the owner of borrowed memory, such as a torch tensor, who has a say in writes to it.
class MINIC10_API StorageOwner : public intrusive_ptr_target {
 public:
  /// Why operators may not write here, or null when they may.
  virtual const char* write_refusal() const = 0;
  /// Whether a new shape could not be passed on to the owner.
  virtual bool keeps_shape() const { return false; }
  /// Called after an operator has written, on the thread that ran it.
  virtual void on_write() = 0;
};

class MINIC10_API StorageImpl final : public intrusive_ptr_target {
 public:
  struct use_byte_size_t {};

  /// What is known of the torch tensor behind a storage. See Note [Attached tensors].
  enum Trait : uint8_t {
    kAttached = 1,
    kUnseen = 2,   // torch allocated it, and Python has no reference to it yet
    kExposed = 4,  // Python has run since it was attached, and may have changed it
    kTracked = 8,  // it requires grad
    kInference = 16,
    kHosted = 32,  // a subclass, or of a device, a layout or a view bit that minic10's kernels would misread
    kSymbolic = 64,   // its sizes have not been read
    kPlainCuda = 128  // hosted for its device alone
  };

  StorageImpl(use_byte_size_t, size_t nbytes, DataPtr data, Allocator* allocator, bool resizable);
  StorageImpl(use_byte_size_t, size_t nbytes, Allocator* allocator, bool resizable);
  ~StorageImpl() override;

  /// A resizable storage from the allocator of `type`. A small one shares one heap block with its data.
  static intrusive_ptr<StorageImpl> allocate(size_t nbytes, DeviceType type);
  // Unsized, because that block is larger than this class.
  static void* operator new(size_t size) { return ::operator new(size); }
  static void operator delete(void* block) { ::operator delete(block); }

  size_t nbytes() const { return nbytes_; }
  bool resizable() const { return resizable_; }
  Allocator* allocator() const { return allocator_; }
  Device device() const { return data_.device(); }
  const DataPtr& data_ptr() const { return data_; }
  const void* data() const { return data_.get(); }
  void* mutable_data() const { return data_.get(); }

  /// Moves the contents to a block of the new size. Throws unless resizable.
  void resize(size_t nbytes);

  /// Says that another library holds the address of the data. A later `resize` then keeps the old block
  /// alive.
  void mark_exported() { exported_.store(true, std::memory_order_relaxed); }

  StorageOwner* owner() const { return owner_.get(); }
  void set_owner(intrusive_ptr<StorageOwner> owner) { owner_ = std::move(owner); }

  uint8_t traits() const { return traits_; }
  void set_traits(uint8_t traits) { traits_ = traits; }
  /// Gives up the data, and goes on pointing at it. From then on it cannot be resized.
  DataPtr hand_over_data();
  /// For a storage that owns no data.
  void point_at(void* data, size_t nbytes, Device device) {
    data_ = DataPtr(data, device);
    nbytes_ = nbytes;
  }

  // Tensors on one storage nearly always share their version counter, so keeping it here saves each tensor
  // an allocation and each view a reference count.
  uint32_t version() const { return version_.load(std::memory_order_relaxed); }
  void forget_writes() { version_.store(0, std::memory_order_relaxed); }
  void bump_version() {
    version_.fetch_add(1, std::memory_order_relaxed);
    if (MINIC10_UNLIKELY(owner_)) owner_->on_write();
  }

 private:
  friend class Storage;
  void release_resources() override;

  DataPtr data_;
  size_t nbytes_;
  Allocator* allocator_;
  intrusive_ptr<StorageOwner> owner_;
  intrusive_ptr<StorageImpl> outgrown_;
  std::atomic<uint32_t> version_{0};
  std::atomic<bool> exported_{false};
  bool resizable_;
  uint8_t traits_ = 0;
  uint8_t inline_lines_ = 0;  // how many cache lines for data follow it in its block
};

class Storage final {
 public:
  using use_byte_size_t = StorageImpl::use_byte_size_t;

  Storage() = default;
  Storage(intrusive_ptr<StorageImpl> impl) : impl_(std::move(impl)) {}
  Storage(use_byte_size_t tag, size_t nbytes, Allocator* allocator, bool resizable = false)
      : impl_(make_intrusive<StorageImpl>(tag, nbytes, allocator, resizable)) {}
  Storage(use_byte_size_t tag, size_t nbytes, DataPtr data, Allocator* allocator = nullptr,
          bool resizable = false)
      : impl_(make_intrusive<StorageImpl>(tag, nbytes, std::move(data), allocator, resizable)) {}

  explicit operator bool() const { return impl_.defined(); }
  size_t nbytes() const { return impl_->nbytes(); }
  bool resizable() const { return impl_->resizable(); }
  Allocator* allocator() const { return impl_->allocator(); }
  Device device() const { return impl_->device(); }
  DeviceType device_type() const { return device().type(); }
  const DataPtr& data_ptr() const { return impl_->data_ptr(); }
  const void* data() const { return impl_->data(); }
  void* mutable_data() const { return impl_->mutable_data(); }
  size_t use_count() const { return impl_.use_count(); }
  bool unique() const { return impl_.unique(); }
  bool is_alias_of(const Storage& other) const {
    // Each attached tensor has a storage object of its own, on the whole of torch's.
    return impl_ == other.impl_ || (impl_ && other.impl_ && data() && data() == other.data() &&
                                    (impl_->traits() & other.impl_->traits() & StorageImpl::kAttached));
  }
  StorageImpl* unsafeGetStorageImpl() const { return impl_.get(); }
  weak_intrusive_ptr<StorageImpl> getWeakStorageImpl() const {
    return weak_intrusive_ptr<StorageImpl>(impl_);
  }

 private:
  friend class TensorImpl;
  /// Drops the reference. If it was the last one to a small storage, the thread keeps the block.
  void recycle() noexcept;

  intrusive_ptr<StorageImpl> impl_;
};

MINIC10_END_NAMESPACE
