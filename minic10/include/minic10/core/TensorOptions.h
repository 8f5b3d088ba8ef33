// The properties of a tensor to be made. Each is optional, so that `zeros_like` can tell what was asked for.
#pragma once

#include <minic10/core/Device.h>
#include <minic10/core/ScalarType.h>

#include <optional>

MINIC10_BEGIN_NAMESPACE

/// Every tensor is strided. Sparse exists for code that checks against it.
enum class Layout : int8_t { Strided, Sparse };
inline constexpr Layout kStrided = Layout::Strided, kSparse = Layout::Sparse;

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

MINIC10_API std::ostream& operator<<(std::ostream& stream, Layout layout);
MINIC10_API std::ostream& operator<<(std::ostream& stream, MemoryFormat format);

class TensorOptions final {
 public:
  TensorOptions() = default;
  TensorOptions(ScalarType dtype) : dtype_(dtype) {}
  TensorOptions(TypeMeta dtype) : dtype_(dtype) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType type) : device_(type) {}
  TensorOptions(const char* device) : device_(device) {}
  TensorOptions(const std::string& device) : device_(device) {}
  TensorOptions(Layout value) { *this = layout(value); }
  TensorOptions(MemoryFormat format) : memory_format_(format) {}

  [[nodiscard]] TensorOptions dtype(std::optional<ScalarType> value) const {
    return with(&TensorOptions::dtype_, value);
  }
  template <class T>
  [[nodiscard]] TensorOptions dtype() const {
    return dtype(scalar_type_of<T>);
  }
  [[nodiscard]] TensorOptions device(std::optional<Device> value) const {
    return with(&TensorOptions::device_, value);
  }
  [[nodiscard]] TensorOptions device(DeviceType type, int64_t index) const {
    return device(Device(type, index));
  }
  [[nodiscard]] TensorOptions memory_format(std::optional<MemoryFormat> value) const {
    return with(&TensorOptions::memory_format_, value);
  }
  [[nodiscard]] TensorOptions layout(std::optional<Layout> value) const {
    MINIC10_CHECK(value.value_or(kStrided) == kStrided, "layout: minic10 has only strided tensors");
    return *this;
  }
  [[nodiscard]] TensorOptions requires_grad(std::optional<bool> value) const {
    MINIC10_CHECK(!value.value_or(false), "requires_grad: minic10 has no autograd");
    return *this;
  }
  [[nodiscard]] TensorOptions pinned_memory(std::optional<bool> value) const {
    MINIC10_CHECK(!value.value_or(false), "pinned_memory: minic10 has no GPU to pin memory for");
    return *this;
  }

  TypeMeta dtype() const { return dtype_ ? TypeMeta(*dtype_) : get_default_dtype(); }
  Device device() const { return device_.value_or(kCPU); }
  Layout layout() const { return kStrided; }
  bool requires_grad() const { return false; }
  bool pinned_memory() const { return false; }
  bool has_dtype() const { return dtype_.has_value(); }
  bool has_device() const { return device_.has_value(); }
  bool has_memory_format() const { return memory_format_.has_value(); }
  std::optional<ScalarType> dtype_opt() const { return dtype_; }
  std::optional<Device> device_opt() const { return device_; }
  std::optional<MemoryFormat> memory_format_opt() const { return memory_format_; }

  /// These options, with whatever `other` sets taken from it.
  [[nodiscard]] TensorOptions merge_in(TensorOptions other) const {
    if (!other.dtype_) other.dtype_ = dtype_;
    if (!other.device_) other.device_ = device_;
    if (!other.memory_format_) other.memory_format_ = memory_format_;
    return other;
  }

 private:
  template <class T>
  TensorOptions with(T TensorOptions::*member, T value) const {
    TensorOptions result = *this;
    result.*member = value;
    return result;
  }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  std::optional<MemoryFormat> memory_format_;
};

inline TensorOptions dtype(ScalarType value) { return value; }
template <class T>
TensorOptions dtype() {
  return scalar_type_of<T>;
}
inline TensorOptions device(Device value) { return value; }
inline TensorOptions layout(Layout value) { return value; }
inline TensorOptions memory_format(MemoryFormat value) { return value; }
inline TensorOptions requires_grad(bool value = true) { return TensorOptions().requires_grad(value); }
inline TensorOptions CPU(ScalarType value) { return TensorOptions(kCPU).dtype(value); }

MINIC10_API std::ostream& operator<<(std::ostream& stream, const TensorOptions& options);

MINIC10_END_NAMESPACE
