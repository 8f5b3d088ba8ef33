#pragma once

#include <minic10/util/Exception.h>

#include <cstdint>
#include <string>

MINIC10_BEGIN_NAMESPACE

/// CPU computes and Meta holds shapes without data. The others wait for a back end to register kernels.
enum class DeviceType : int8_t { CPU, CUDA, HIP, XPU, MPS, Meta, PrivateUse1, COMPILE_TIME_MAX_DEVICE_TYPES };
inline constexpr int kDeviceTypeCount = int(DeviceType::COMPILE_TIME_MAX_DEVICE_TYPES);

inline constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA, kHIP = DeviceType::HIP,
                            kXPU = DeviceType::XPU, kMPS = DeviceType::MPS, kMeta = DeviceType::Meta,
                            kPrivateUse1 = DeviceType::PrivateUse1;

using DeviceIndex = int8_t;

class Device final {
 public:
  using Type = DeviceType;

  /// An index of -1 means the current device of that type.
  Device(DeviceType type, int64_t index = -1) : type_(type), index_(DeviceIndex(index)) {
    MINIC10_CHECK(index >= -1 && index <= (type == kCPU ? 0 : INT8_MAX), "Device: index ", +index,
                  " is out of range");
  }
  /// Parses "cpu", "cuda:0" and the like.
  MINIC10_API Device(const std::string& text);
  Device(const char* text) : Device(std::string(text)) {}

  DeviceType type() const { return type_; }
  DeviceIndex index() const { return index_; }
  bool has_index() const { return index_ != -1; }
  void set_index(DeviceIndex index) { *this = Device(type_, index); }
  bool is_cpu() const { return type_ == kCPU; }
  bool is_cuda() const { return type_ == kCUDA; }
  bool is_hip() const { return type_ == kHIP; }
  bool is_xpu() const { return type_ == kXPU; }
  bool is_mps() const { return type_ == kMPS; }
  bool is_meta() const { return type_ == kMeta; }
  bool is_privateuseone() const { return type_ == kPrivateUse1; }
  MINIC10_API std::string str() const;

  friend bool operator==(Device a, Device b) { return a.type_ == b.type_ && a.index_ == b.index_; }
  friend bool operator!=(Device a, Device b) { return !(a == b); }

 private:
  DeviceType type_;
  DeviceIndex index_;
};

MINIC10_API std::string DeviceTypeName(DeviceType type, bool lower_case = false);
MINIC10_API std::ostream& operator<<(std::ostream& stream, DeviceType type);
MINIC10_API std::ostream& operator<<(std::ostream& stream, Device device);

MINIC10_END_NAMESPACE

template <>
struct std::hash<minic10::Device> {
  size_t operator()(minic10::Device device) const noexcept {
    return size_t(device.type()) << 8 | uint8_t(device.index());
  }
};
