// Makes torch the host, and holds the entries that Casters.h calls.
#include "python/TorchValues.h"
#include "python/Values.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

class TorchHost final : public detail::Host {
 public:
  detail::ThreadState state_of_unknown_thread() override { return Session::state_of_unknown_thread(); }

  void refresh(TensorImpl& tensor, bool with_sizes) override {
    if (!Py_IsInitialized()) return;
    // Outside calls nothing ends an epoch when Python has run.
    if (is_current(tensor, with_sizes) && !Session::is_outside_calls()) return;
    in_torch([&] { refresh_attached(tensor, with_sizes); });
  }
  TensorImplPtr allocate(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype, size_t nbytes) override {
    if (detail::thread_state().is_helper && !Torch::get().shim) return {};
    return allocate_in_torch(sizes, strides, dtype, nbytes);
  }

  void call(detail::HostOperator& op, const void* const* arguments, void* const* results) override {
    call_aten(op, arguments, results);
  }
  void call(const OperatorHandle& op, Stack& stack) override { call_registered(op, stack); }

  IValue ask(detail::HostRequest request, Stack arguments) override {
#define MINIC10_NAME(name) #name,
    static constexpr const char* kFunctions[] = {MINIC10_FOR_EACH_HOST_REQUEST(MINIC10_NAME)};
#undef MINIC10_NAME
    return in_torch([&] {
      IValue answer = call_torch_host(kFunctions[int(request)], arguments, TorchArguments::Effect::Reads);
      Session::resample();
      return answer;
    });
  }

  void set_grad_enabled(bool enabled) override {
    if (Torch::get().shim)
      set_torch_grad_mode(enabled);
    else
      in_torch([&] { set_torch_grad_mode(enabled); });
    Session::publish_grad_mode(enabled);
  }

  void offer(const detail::HostRegistration& registration) override {
    if (Py_IsInitialized()) offer_registration(registration);
  }

  void step_aside(function_ref<void()> wait) override {
    if (!PyGILState_Check()) return wait();
    const WithoutGil unlocked;
    wait();
  }

  autograd::Engine& engine() override { return torch_engine(); }
  bool is_within_reach() override { return Session::can_reach_torch_soon(); }
  detail::CudaHost& cuda() override { return torch_cuda_host(); }
};

/// An abi3 extension may find, through its run path, the package of the Python that built it.
bool is_built_for_this_python() {
  const std::string version = std::to_string(PY_MAJOR_VERSION) + '.' + std::to_string(PY_MINOR_VERSION) + '.';
  if (std::string_view(Py_GetVersion()).starts_with(version)) return true;
  std::fprintf(stderr,
               "minic10: the package that was loaded is for Python %sx; install minic10 for this one\n",
               version.c_str());
  return false;
}

// In a static extension, this must run before the extension's own libraries register.
__attribute__((constructor(1000))) void install() noexcept {
  if (!is_built_for_this_python()) return;
  try {
    static constinit TorchHost torch_host;
    detail::install_host(torch_host);
  } catch (const Error& error) {
    detail::warn(str("an operator library is incomplete: ", error.what()));
  }
}

/// torch if one of its tensors is among the values, else the framework of any other tensor.
Framework framework_among(ArrayRef<PyObject*> values, int depth = 0) {
  constexpr int kDeepest = 4;
  Framework found = Framework::None;
  for (PyObject* value : values) {
    if (!value) continue;
    // A long list of numbers has nothing else.
    if (depth > 0 && (PyLong_CheckExact(value) || PyFloat_CheckExact(value)) && values.size() > 16) break;
    Framework own = framework_of(value);
    if (depth < kDeepest && is_list_or_tuple(value))
      own = framework_among(items_of(value), depth + 1);
    else if (depth < kDeepest && PyDict_Check(value))
      own = framework_among(items_of(Object::own(PyDict_Values(value)).get()), depth + 1);
    if (own == Framework::Torch) return own;
    if (own != Framework::None) found = own;
  }
  return found;
}

const Torch* torch_for(ArrayRef<PyObject*> arguments) {
  const Framework framework = framework_among(arguments);
  if (framework != Framework::Torch && framework != Framework::None) return nullptr;
  return Torch::if_imported();
}

bool results_are_torchs() {
  const detail::Caller caller = detail::thread_state().caller;
  if (caller != detail::Caller::Unknown) return caller == detail::Caller::Torch;
  return !Call::current() && Torch::if_imported();
}

}  // namespace

bool attach_argument(PyObject* object, Tensor* tensor, PyObject** call) noexcept {
  const bool is_torchs = guarded(false, [&] { return framework_of(object) == Framework::Torch; });
  if (!is_torchs) return import_argument(object, tensor, call);
  return guarded(false, [&] {
    *tensor = attach(object, Role::ArgumentOrResult);
    return true;
  });
}

PyObject* export_attached(const Tensor& tensor) noexcept {
  return guarded([&] {
    if (!tensor.defined() || !results_are_torchs()) return Object::own(export_result(tensor));
    const Call* call = Call::current();
    if (PyObject* argument = call ? call->argument_of(tensor) : nullptr) return Object::borrow(argument);
    if (cannot_attach(tensor)) return to_torch(tensor);
    report_writes();
    Object object = show_to_torch(tensor, Role::ArgumentOrResult);
    // This may be an argument of a callback.
    expose(*tensor.unsafeGetTensorImpl()->storage().unsafeGetStorageImpl());
    end_epoch();
    return object;
  });
}

PyObject* open_session(ArrayRef<PyObject*> arguments) noexcept {
  return guarded([&] {
    const auto close = [](PyObject* capsule) {
      delete static_cast<Session*>(PyCapsule_GetPointer(capsule, nullptr));
    };
    auto session = std::make_unique<Session>(torch_for(arguments));
    Object capsule = Object::own(PyCapsule_New(session.get(), nullptr, close));
    static_cast<void>(session.release());
    Call::enter_again();
    return capsule;
  });
}

bool import_any_value(PyObject* object, IValue::Kind kind, IValue* value) noexcept {
  if (kind == IValue::Kind::Number) return import_value(object, kind, value);
  const bool found = guarded(false, [&] {
    const Torch* torch = Torch::if_imported();
    if (!torch || torch->is_tensor(object) || PyNumber_Check(object) || is_list_or_tuple(object))
      return false;
    if (kind == IValue::Kind::Object && !torch->call("is_generator", Object::borrow(object)).is_true())
      return false;
    *value = from_torch(object);
    return value->kind() == kind;
  });
  if (found || PyErr_Occurred() || kind == IValue::Kind::Object || kind == IValue::Kind::Layout) return found;
  return import_value(object, kind, value);
}

PyObject* export_any_value(const IValue& value) noexcept {
  return guarded([&] {
    if (!results_are_torchs()) return Object::own(export_value(value));
    return TorchArguments(TorchArguments::Effect::Reads).of(value);
  });
}

}  // namespace python
MINIC10_END_NAMESPACE
