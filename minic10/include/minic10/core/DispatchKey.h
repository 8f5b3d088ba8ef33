// What the dispatcher chooses a kernel by.
#pragma once

#include <minic10/core/Device.h>

#include <initializer_list>

MINIC10_BEGIN_NAMESPACE

enum class DispatchKey : uint8_t {
  Undefined,
  // One for each DeviceType, in its order. Among the arguments of a call, the later one wins.
  CPU,
  CUDA,
  HIP,
  XPU,
  MPS,
  Meta,
  PrivateUse1,
  // No tensor carries these. Their kernels serve every back end that has none of its own.
  CompositeExplicitAutograd,
  CompositeImplicitAutograd,
  // Outside torch, only the kernels of the Autograd keys are called.
  Autograd,
  AutogradCPU,
  AutogradCUDA,
  AutogradPrivateUse1,
  ADInplaceOrView,
  AutocastCPU,
  AutocastCUDA,
  QuantizedCPU,
  SparseCPU,
  SparseCsrCPU,
  BackendSelect,
  Functionalize,
  FuncTorchBatched,
  CompositeExplicitAutogradNonFunctional,
  AutocastXPU,
  AutocastMPS,
  AutogradXPU,
  AutogradMPS,
  AutogradMeta,
  QuantizedCUDA,
  SparseCUDA,
  SparseCsrCUDA,
  CatchAll = CompositeImplicitAutograd,
  Autocast = AutocastCUDA,
};
inline constexpr int kDispatchKeyCount = int(DispatchKey::SparseCsrCUDA) + 1;

constexpr DispatchKey dispatch_key_of(DeviceType type) { return DispatchKey(int(type) + 1); }

/// The keys of a tensor, so it holds only those of the back ends.
class DispatchKeySet final {
 public:
  constexpr DispatchKeySet() = default;
  constexpr explicit DispatchKeySet(DispatchKey key) : bits_(uint16_t((1U << unsigned(key)) >> 1)) {}
  constexpr DispatchKeySet(std::initializer_list<DispatchKey> keys) {
    for (DispatchKey key : keys) *this = add(key);
  }

  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool has(DispatchKey key) const { return (bits_ & DispatchKeySet(key).bits_) != 0; }
  constexpr DispatchKeySet add(DispatchKey key) const { return *this | DispatchKeySet(key); }
  constexpr DispatchKeySet remove(DispatchKey key) const { return of(bits_ & ~DispatchKeySet(key).bits_); }
  constexpr DispatchKey highestPriorityTypeId() const {
    return DispatchKey(bits_ == 0 ? 0 : 32 - __builtin_clz(bits_));
  }
  constexpr DispatchKeySet operator|(DispatchKeySet other) const { return of(bits_ | other.bits_); }
  constexpr DispatchKeySet operator&(DispatchKeySet other) const { return of(bits_ & other.bits_); }
  constexpr bool operator==(DispatchKeySet other) const { return bits_ == other.bits_; }
  constexpr bool operator!=(DispatchKeySet other) const { return bits_ != other.bits_; }

 private:
  static constexpr DispatchKeySet of(int bits) {
    DispatchKeySet set;
    set.bits_ = uint16_t(bits);
    return set;
  }
  uint16_t bits_ = 0;
};

MINIC10_API const char* toString(DispatchKey key);
inline std::ostream& operator<<(std::ostream& stream, DispatchKey key) { return stream << toString(key); }

MINIC10_END_NAMESPACE
