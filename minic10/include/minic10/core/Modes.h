// The switches of a thread. Inside torch they are torch's own.
#pragma once

#include <minic10/core/IValue.h>

MINIC10_BEGIN_NAMESPACE

struct MINIC10_API GradMode {
  static bool is_enabled();
  static void set_enabled(bool enabled);
};

class AutoGradMode {
 public:
  explicit AutoGradMode(bool enabled) : before_(GradMode::is_enabled()) { GradMode::set_enabled(enabled); }
  AutoGradMode(const AutoGradMode&) = delete;
  ~AutoGradMode() { GradMode::set_enabled(before_); }

 private:
  bool before_;
};

struct NoGradGuard : AutoGradMode {
  NoGradGuard() : AutoGradMode(false) {}
};

namespace detail {

/// Called as a binary that uses libtorch's headers loads. See Note [Code outside calls].
MINIC10_API bool announce_source_for_libtorch() noexcept;

/// Puts the thread's state back, and leaves the guard of torch's that `token_` stands for.
class MINIC10_API ModeGuard {
 public:
  ModeGuard(const ModeGuard&) = delete;

 protected:
  ModeGuard();
  ~ModeGuard();
  void skip_autograd(bool and_views_and_writes);

  IValue token_;

 private:
  bool grad_enabled_, inference_, tracks_views_and_writes_;
};

}  // namespace detail

struct MINIC10_API InferenceMode : detail::ModeGuard {
  explicit InferenceMode(bool enabled = true);
  static bool is_enabled();
};

struct AutoDispatchBelowAutograd : detail::ModeGuard {
  AutoDispatchBelowAutograd() { skip_autograd(false); }
};

struct AutoDispatchBelowADInplaceOrView : detail::ModeGuard {
  AutoDispatchBelowADInplaceOrView() { skip_autograd(true); }
};

struct MINIC10_API ExcludeDispatchKeyGuard : detail::ModeGuard {
  /// All the keys of one feature, whatever the back end.
  struct Feature {
    DispatchKey any_key;
  };
  explicit ExcludeDispatchKeyGuard(DispatchKey key);
  explicit ExcludeDispatchKeyGuard(Feature feature);
};
inline constexpr ExcludeDispatchKeyGuard::Feature autograd_dispatch_keyset{DispatchKey::Autograd},
    autocast_dispatch_keyset{DispatchKey::Autocast};

/// What torch was told or has found. Outside torch: no GPU, and no wish for determinism.
struct MINIC10_API Context {
  bool deterministicAlgorithms() const;
  bool deterministicAlgorithmsWarnOnly() const;
  /// Throws or warns if the user has asked for deterministic algorithms.
  void alertNotDeterministic(std::string_view caller) const;
  bool allowTF32CuBLAS() const;
  static int64_t cuda_device_count();
  static bool hasCUDA() { return cuda_device_count() > 0; }
};
MINIC10_API Context& globalContext();

namespace autocast {
MINIC10_API bool is_autocast_enabled(DeviceType device);
MINIC10_API ScalarType get_autocast_dtype(DeviceType device);
}  // namespace autocast

MINIC10_END_NAMESPACE
