// A call with tensors that are not attached: those of NumPy and other libraries, and torch's in a call of
// minic10's own functions or of a released binary. See Note [Calls].
#pragma once

#include "python/Foreign.h"

MINIC10_BEGIN_NAMESPACE
namespace python {

class Call {
 public:
  /// Becomes the thread's current call. `fallback` is the kind of the results if no tensor comes in.
  explicit Call(Framework fallback = Framework::None);
  Call(const Call&) = delete;
  ~Call();

  /// Null when the running Python frame is in none.
  static Call* current();
  /// Keeps the current call, if any, from ending with the next `leave_call`.
  static void enter_again();

  Tensor import(PyObject* object);
  /// The argument that `tensor` came from, or null.
  PyObject* argument_of(const Tensor& tensor) const;
  Object result(const Tensor& tensor) const;
  Framework framework() const;
  /// For a tensor that the operator's schema declares as written.
  void mark_written(const Tensor& tensor);

  /// Passes writes and changes of shape on to the owners.
  void finish();

  /// Set when torch's dispatcher, which called us, has dealt with autograd.
  bool below_autograd = false;
  bool accepts_meta = false;
  int depth = 0;

 private:
  struct Lent {
    Object object;
    Tensor tensor;      // what C++ got: a stand-in if `imported.memory` could not be used as it is
    Imported imported;  // empty for a minic10.Tensor and for a meta tensor
    Storage storage;    // these three are `tensor` as it came in
    InlineVector<int64_t, 4> sizes, strides;
    const void* data = nullptr;
    uint64_t fingerprint = 0;
    bool is_out = false;  // foreign, and not yet taken back
    bool is_collected = false;
  };

  static void lend_stand_in(Lent& lent);
  static void collect_writes(Lent& lent);
  static void take_back(Lent& lent);
  static bool pass_on_new_geometry(const Lent& lent);

  std::vector<Lent> lent_;
  Call* outer_;
  const void* frame_;
  Framework framework_;
  bool tracks_gradients_ = false;
};

}  // namespace python
MINIC10_END_NAMESPACE
