#include <minic10/core/Storage.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "core/ThreadLocals.h"

MINIC10_BEGIN_NAMESPACE
namespace {

void* align_up(void* address) {
  return static_cast<char*>(address) + (-reinterpret_cast<uintptr_t>(address) & (kCpuAlignment - 1));
}

struct CpuAllocator final : Allocator {
  // malloc with slack beats posix_memalign, which splits chunks and so keeps faulting in fresh pages.
  DataPtr allocate(size_t nbytes) override {
    if (nbytes == 0) return {nullptr, kCPU};
    void* block = nbytes < PTRDIFF_MAX - kCpuAlignment ? std::malloc(nbytes + kCpuAlignment - 1) : nullptr;
    MINIC10_CHECK(block, "out of memory: cannot allocate ", nbytes, " bytes");
    return {align_up(block), block, std::free, kCPU};
  }
};

struct MetaAllocator final : Allocator {
  DataPtr allocate(size_t) override { return {nullptr, kMeta}; }
  void copy_data(void*, const void*, size_t) const override {}
};

// Constant-initialised and never destroyed, so static constructors and destructors may use tensors.
template <class T>
union Immortal {
  constexpr Immortal() : value() {}
  ~Immortal() {}
  T value;
};
constinit Immortal<CpuAllocator> cpu_allocator;
constinit Immortal<MetaAllocator> meta_allocator;
constinit std::atomic<Allocator*> allocators[kDeviceTypeCount] = {&cpu_allocator.value, {}, {}, {}, {},
                                                                  &meta_allocator.value};

#ifdef __SANITIZE_ADDRESS__
constexpr size_t kMaxInlineBytes = 0;  // a block of its own lets the sanitizer see an underrun
#else
constexpr size_t kMaxInlineBytes = detail::kMostInlineLines * kCpuAlignment;
#endif

MINIC10_OUT_OF_LINE intrusive_ptr<StorageImpl> allocate_apart(size_t nbytes, DeviceType type) {
  return make_intrusive<StorageImpl>(StorageImpl::use_byte_size_t(), nbytes, GetAllocator(type), true);
}

}  // namespace

void Allocator::copy_data(void* destination, const void* source, size_t nbytes) const {
  std::memcpy(destination, source, nbytes);
}

void SetAllocator(DeviceType type, Allocator* allocator) { allocators[int(type)] = allocator; }

Allocator* GetAllocator(DeviceType type) {
  Allocator* allocator = allocators[int(type)].load(std::memory_order_acquire);
  MINIC10_CHECK(allocator, "no back end for device type ", type, " is loaded");
  return allocator;
}

Allocator* GetDefaultCPUAllocator() { return &cpu_allocator.value; }

StorageImpl::StorageImpl(use_byte_size_t, size_t nbytes, DataPtr data, Allocator* allocator, bool resizable)
    : data_(std::move(data)), nbytes_(nbytes), allocator_(allocator), resizable_(resizable) {
  MINIC10_CHECK(allocator || !resizable, "Storage: a resizable storage needs an allocator");
}

StorageImpl::StorageImpl(use_byte_size_t, size_t nbytes, Allocator* allocator, bool resizable)
    : nbytes_(nbytes), allocator_(allocator), resizable_(resizable) {
  MINIC10_CHECK(allocator, "Storage: the allocator is null");
  data_ = allocator->allocate(nbytes);
}

StorageImpl::~StorageImpl() = default;

MINIC10_INLINE_CALLEES intrusive_ptr<StorageImpl> StorageImpl::allocate(size_t nbytes, DeviceType type) {
  Allocator* allocator = allocators[int(type)].load(std::memory_order_acquire);
  if (nbytes == 0 || nbytes > kMaxInlineBytes || allocator != &cpu_allocator.value)
    return allocate_apart(nbytes, type);
  const size_t lines = (nbytes - 1) / kCpuAlignment + 1;
  void* block =
      detail::thread_locals().storages[lines - 1].take(sizeof(StorageImpl) + (lines + 1) * kCpuAlignment);
  void* data = align_up(static_cast<char*>(block) + sizeof(StorageImpl));
  auto* storage = ::new (block) StorageImpl(use_byte_size_t(), nbytes, DataPtr(data, kCPU), allocator, true);
  storage->inline_lines_ = uint8_t(lines);
  return intrusive_ptr<StorageImpl>::unsafe_steal_from_new(storage);
}

MINIC10_INLINE_CALLEES void Storage::recycle() noexcept {
  StorageImpl* storage = impl_.release();
  if (!storage) return;
  if (storage->inline_lines_ == 0 || !detail::RefCounts::is_only_reference(storage))
    return detail::RefCounts::drop_strong(storage);
  const size_t lines = storage->inline_lines_;
  storage->~StorageImpl();
  detail::thread_locals().storages[lines - 1].give_back(storage);
}

void StorageImpl::resize(size_t nbytes) {
  MINIC10_CHECK(resizable_, "cannot resize a storage of ", nbytes_, " bytes to ", nbytes,
                ": it is not resizable");
  DataPtr resized = allocator_->allocate(nbytes);
  if (const size_t kept = std::min(nbytes, nbytes_)) allocator_->copy_data(resized.get(), data_.get(), kept);
  if (exported_.exchange(false)) {
    auto old = make_intrusive<StorageImpl>(use_byte_size_t(), nbytes_, std::move(data_), allocator_, false);
    old->outgrown_ = std::move(outgrown_);
    outgrown_ = std::move(old);
  }
  data_ = std::move(resized);
  nbytes_ = nbytes;
}

DataPtr StorageImpl::hand_over_data() {
  resizable_ = false;
  DataPtr borrowed(data_.get(), data_.device());
  return std::exchange(data_, std::move(borrowed));
}

void StorageImpl::release_resources() {
  data_.clear();
  owner_.reset();
  outgrown_.reset();
}

MINIC10_END_NAMESPACE
