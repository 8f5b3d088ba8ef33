#pragma once

#include <minic10/core/Device.h>

#include <cstddef>
#include <utility>

MINIC10_BEGIN_NAMESPACE

using DeleterFnPtr = void (*)(void*);

/// Memory and the way to free it. The deleter gets the context, which need not be the data's address.
class DataPtr final {
 public:
  DataPtr() = default;
  DataPtr(void* data, Device device) : data_(data), device_(device) {}
  DataPtr(void* data, void* context, DeleterFnPtr deleter, Device device)
      : data_(data), context_(context), deleter_(deleter), device_(device) {}
  DataPtr(DataPtr&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        context_(other.release_context()),
        deleter_(other.deleter_),
        device_(other.device_) {}
  DataPtr& operator=(DataPtr&& other) noexcept {
    DataPtr taken(std::move(other));
    std::swap(data_, taken.data_);
    std::swap(context_, taken.context_);
    std::swap(deleter_, taken.deleter_);
    std::swap(device_, taken.device_);
    return *this;
  }
  ~DataPtr() {
    if (context_ && deleter_) deleter_(context_);
  }

  void* get() const { return data_; }
  void* mutable_get() const { return data_; }
  void* get_context() const { return context_; }
  DeleterFnPtr get_deleter() const { return deleter_; }
  Device device() const { return device_; }
  explicit operator bool() const { return data_ || context_; }
  void* release_context() { return std::exchange(context_, nullptr); }
  void clear() { *this = DataPtr(nullptr, device_); }

 private:
  void* data_ = nullptr;
  void* context_ = nullptr;
  DeleterFnPtr deleter_ = nullptr;
  Device device_ = kCPU;
};

class MINIC10_API Allocator {
 public:
  virtual ~Allocator() = default;
  virtual DataPtr allocate(size_t nbytes) = 0;
  /// Copies between two of this allocator's blocks when a storage grows. The default is memcpy.
  virtual void copy_data(void* destination, const void* source, size_t nbytes) const;
};

/// What the default CPU allocator aligns to: a cache line, and the widest vector.
inline constexpr size_t kCpuAlignment = 64;

/// The allocator must outlive every storage that it served.
MINIC10_API void SetAllocator(DeviceType type, Allocator* allocator);
MINIC10_API Allocator* GetAllocator(DeviceType type);
MINIC10_API Allocator* GetDefaultCPUAllocator();
inline Allocator* GetCPUAllocator() { return GetAllocator(kCPU); }

MINIC10_END_NAMESPACE
