// Between C++ values and the Python objects that torch takes and gives.
#pragma once

#include "python/Session.h"

MINIC10_BEGIN_NAMESPACE
namespace python {

/// What nothing else fits, such as a generator, is held as an opaque object.
IValue from_torch(PyObject* object);
Tensor tensor_from_torch(PyObject* object);
Scalar scalar_from_torch(PyObject* object);

/// Converts the arguments of one call into torch, and afterwards sees what that did to the tensors.
class TorchArguments {
 public:
  enum class Effect : uint8_t { Reads, Changes };

  explicit TorchArguments(Effect effect) : effect_(effect) {}
  TorchArguments(const TorchArguments&) = delete;
  ~TorchArguments();

  Object of(const Tensor& tensor);
  Object of(const IValue& value);
  Object of(const Scalar& number);
  Object of(ScalarType dtype) { return Torch::enumerator(torch_.dtypes, int(dtype)); }
  Object of(MemoryFormat format) { return Torch::enumerator(torch_.memory_formats, int(format)); }
  Object of(Layout layout) { return Torch::enumerator(torch_.layouts, int(layout)); }
  Object of(Device device);
  Object of(const Generator& generator) { return of(IValue(generator)); }
  Object of(int64_t number) { return from_integer(number); }
  Object of(double number) { return Object::own(PyFloat_FromDouble(number)); }
  Object of(bool truth) { return to_bool(truth); }
  Object of(std::string_view text) { return to_string(text); }
  template <class T>
  Object of(const std::optional<T>& value) {
    return value ? of(*value) : Object::borrow(Py_None);
  }
  template <class T>
  Object of(ArrayRef<T> list) {
    return tuple_of(list, [&](const T& element) { return of(element); });
  }

  /// Whether the call must be hidden from __torch_function__.
  bool needs_quiet() const { return has_subclass_ || torch_.in_function_mode(); }
  /// Call once torch has returned.
  void finish();

 private:
  const Torch& torch_ = Torch::get();
  Effect effect_;
  bool has_subclass_ = false;
  InlineVector<TensorImpl*, 8> shown_;  // each with a reference
  std::vector<std::pair<Tensor, Object>> stand_ins_;
};

/// Calls a function of torch_host/ from any thread. Hooks and kernels may run inside, so __torch_function__
/// stays as it is unless `quiet`.
IValue call_torch_host(const char* function, const Stack& arguments, TorchArguments::Effect effect,
                       bool quiet = true);

// TorchOperators.cpp
void call_aten(detail::HostOperator& op, const void* const* arguments, void* const* results);
void call_registered(const OperatorHandle& op, Stack& stack);
void offer_registration(const detail::HostRegistration& registration);

// TorchCuda.cpp
detail::CudaHost& torch_cuda_host();

// TorchEngine.cpp
autograd::Engine& torch_engine();

}  // namespace python
MINIC10_END_NAMESPACE
