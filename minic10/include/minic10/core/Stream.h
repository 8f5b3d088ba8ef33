#pragma once

#include <minic10/core/Device.h>

MINIC10_BEGIN_NAMESPACE

using StreamId = int64_t;

/// A queue of work on a device. torch owns it.
class Stream final {
 public:
  enum Default { DEFAULT };

  Stream(Default, Device device) : device_(device) {}
  Stream(Device device, StreamId id, void* native_handle)
      : device_(device), id_(id), handle_(native_handle) {}

  Device device() const { return device_; }
  DeviceType device_type() const { return device_.type(); }
  DeviceIndex device_index() const { return device_.index(); }
  /// torch's number for it.
  StreamId id() const { return id_; }
  void* native_handle() const { return handle_; }

  friend bool operator==(const Stream& a, const Stream& b) {
    return a.device_ == b.device_ && a.id_ == b.id_;
  }
  friend bool operator!=(const Stream& a, const Stream& b) { return !(a == b); }
  friend std::ostream& operator<<(std::ostream& text, const Stream& stream) {
    return text << "stream " << stream.id_ << " on device " << stream.device_;
  }

 private:
  Device device_;
  StreamId id_ = 0;
  void* handle_ = nullptr;
};

MINIC10_END_NAMESPACE
