// The properties of a tensor to be made. Each is optional, so that `zeros_like` can tell what was asked for.
#pragma once

#include <minic10/core/Device.h>
#include <minic10/core/ScalarType.h>

#include <optional>

MINIC10_BEGIN_NAMESPACE

/// minic10's own tensors are strided. The other layouts come from torch.
enum class Layout : int8_t { Strided, Sparse, SparseCsr, Mkldnn, SparseCsc, SparseBsr, SparseBsc, Jagged };
inline constexpr Layout kStrided = Layout::Strided, kSparse = Layout::Sparse, kSparseCsr = Layout::SparseCsr,
                        kMkldnn = Layout::Mkldnn, kSparseCsc = Layout::SparseCsc,
                        kSparseBsr = Layout::SparseBsr, kSparseBsc = Layout::SparseBsc,
                        kJagged = Layout::Jagged;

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
  TensorOptions(DeviceType type, int64_t index) : device_(Device(type, index)) {}
  TensorOptions(const char* device) : device_(device) {}
  TensorOptions(const std::string& device) : device_(device) {}
  TensorOptions(Layout value) { *this = layout(value); }
  TensorOptions(MemoryFormat format) : memory_format_(format), flags_(kHasMemoryFormat) {}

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
  [[nodiscard]] TensorOptions device_index(DeviceIndex index) const { return device(kCUDA, index); }
  [[nodiscard]] TensorOptions memory_format(std::optional<MemoryFormat> value) const {
    return with(&TensorOptions::memory_format_, value.value_or(MemoryFormat::Contiguous))
        .with_flags(kHasMemoryFormat, value ? kHasMemoryFormat : 0);
  }
  [[nodiscard]] TensorOptions layout(std::optional<Layout> value) const {
    return with_flags(kHasLayout | kLayoutBits, value ? kHasLayout | int(*value) << kLayoutShift : 0);
  }
  [[nodiscard]] TensorOptions requires_grad(std::optional<bool> value) const {
    return with_flags(kRequiresGrad, value.value_or(false) ? kRequiresGrad : 0);
  }
  [[nodiscard]] TensorOptions pinned_memory(std::optional<bool> value) const {
    return with_flags(kPinned, value.value_or(false) ? kPinned : 0);
  }

  TypeMeta dtype() const { return dtype_ ? TypeMeta(*dtype_) : get_default_dtype(); }
  Device device() const { return device_.value_or(kCPU); }
  Layout layout() const { return Layout((flags_ & kLayoutBits) >> kLayoutShift); }
  bool requires_grad() const { return flags_ & kRequiresGrad; }
  bool pinned_memory() const { return flags_ & kPinned; }
  /// Whether it asks for a tensor that only torch can make.
  bool needs_host() const {
    return (flags_ & (kRequiresGrad | kPinned | kLayoutBits)) || (dtype_ && !has_kernels(*dtype_));
  }
  bool has_layout() const { return flags_ & kHasLayout; }
  bool has_dtype() const { return dtype_.has_value(); }
  bool has_device() const { return device_.has_value(); }
  bool has_memory_format() const { return flags_ & kHasMemoryFormat; }
  std::optional<ScalarType> dtype_opt() const { return dtype_; }
  std::optional<Device> device_opt() const { return device_; }
  int32_t device_index() const { return device().index(); }
  bool type_equal(TensorOptions other) const {
    return dtype() == other.dtype() && device().type() == other.device().type() && layout() == other.layout();
  }
  std::optional<MemoryFormat> memory_format_opt() const {
    if (!has_memory_format()) return std::nullopt;
    return memory_format_;
  }

  /// These options, with whatever `other` sets taken from it.
  [[nodiscard]] TensorOptions merge_in(TensorOptions other) const {
    if (!other.dtype_) other.dtype_ = dtype_;
    if (!other.device_) other.device_ = device_;
    if (!other.has_memory_format()) other.memory_format_ = memory_format_;
    other.flags_ |= other.has_layout() ? flags_ & ~kLayoutBits : flags_;
    return other;
  }

 private:
  static constexpr int kHasMemoryFormat = 1, kRequiresGrad = 2, kPinned = 4, kHasLayout = 8, kLayoutShift = 4,
                       kLayoutBits = 7 << kLayoutShift;

  TensorOptions with_flags(int mask, int flags) const {
    return with(&TensorOptions::flags_, uint8_t((flags_ & ~mask) | flags));
  }
  template <class T>
  TensorOptions with(T TensorOptions::*member, T value) const {
    TensorOptions result = *this;
    result.*member = value;
    return result;
  }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  // Released binaries read these two as a std::optional<MemoryFormat>.
  MemoryFormat memory_format_ = MemoryFormat::Contiguous;
  uint8_t flags_ = 0;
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
inline TensorOptions CUDA(ScalarType value) { return TensorOptions(kCUDA).dtype(value); }

MINIC10_API std::ostream& operator<<(std::ostream& stream, const TensorOptions& options);

MINIC10_END_NAMESPACE
