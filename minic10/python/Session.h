// The two ways across the border with torch: a Session lasts while torch calls C++, and `in_torch` while C++
// calls torch.
#pragma once

#include "python/Attachment.h"

MINIC10_BEGIN_NAMESPACE
namespace python {

/// Gives the thread torch's modes, and at its end settles the tensors that C++ has written or kept. It begins
/// and ends under the GIL.
class Session final {
 public:
  /// With no torch, the call is on NumPy's or minic10's own tensors.
  explicit Session(const Torch* torch);
  Session(const Session&) = delete;
  ~Session();

  // pybind11's hooks need one on the heap for each call.
  static void* operator new(size_t size) {
    return spare_memory_ ? std::exchange(spare_memory_, nullptr) : ::operator new(size);
  }
  static void operator delete(void* memory) {
    if (void* older = std::exchange(spare_memory_, memory)) ::operator delete(older);
  }

  /// Reads torch's modes again, if this thread was called by torch.
  static void resample();
  /// Needs no GIL.
  static void publish_grad_mode(bool enabled);
  static detail::ThreadState state_of_unknown_thread();
  /// See Note [Code outside calls]. Needs no GIL.
  static bool is_outside_calls();

  /// `Host::is_within_reach`. Needs no GIL.
  static bool can_reach_torch_soon();

  /// Notes a storage whose torch tensor Python knows.
  static void watch(const Storage& storage);
  static void watch(const TensorImplPtr& tensor, Role role);
  static bool find_recent(function_ref<bool(const StorageImpl&)> matches);
  static void for_each_watched(function_ref<void(StorageImpl&)> visit);

  /// An attached tensor of an earlier call, or null. Making one anew takes a tenth of the thinnest call.
  static TensorImplPtr take_spare_tensor();

 private:
  /// They pass from one session to the next, with their capacity.
  struct Lists {
    std::vector<WeakStorage> watched;
    std::vector<TensorImplPtr> held, spare;
  };
  static Session* current() { return static_cast<Session*>(detail::thread_state().session); }
  Session* outer() const { return static_cast<Session*>(outer_.session); }
  void settle();

  static inline Lists* spare_lists_ = nullptr;
  static inline void* spare_memory_ = nullptr;
  detail::ThreadState& state_ = detail::thread_state();
  const detail::ThreadState outer_ = state_;
  std::unique_ptr<Lists> lists_;
};

/// Holds the GIL on any thread, or throws if waiting for it would never end.
class TorchScope {
 public:
  TorchScope();
  TorchScope(const TorchScope&) = delete;
  ~TorchScope();

 private:
  std::optional<PyGILState_STATE> gil_;
  std::optional<detail::ThreadState> own_state_;
};

/// On a helper thread, gives torch the thread's grad mode.
void lend_grad_mode_to_torch();
void set_torch_grad_mode(bool enabled);

template <class Body>
auto in_torch(const Body& body) {
  const TorchScope scope;
  try {
    lend_grad_mode_to_torch();
    report_writes();
    return body();
  } catch (const ErrorIsSet&) {
    throw_python_error();
  }
}

/// A Python callable that runs `body` in a session.
Object make_callable(std::function<Object(ArrayRef<PyObject*> positional, PyObject* keywords)> body);

}  // namespace python
MINIC10_END_NAMESPACE
