// The dispatcher's operators as Python callables. The first overload whose schema takes the arguments is
// called.
#include <minic10/core/Dispatcher.h>

#include "python/Values.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

struct Operator {
  std::string name;
  std::vector<OperatorHandle> overloads;
  std::optional<DispatchKey> torch_key;
};

/// Matches Python's arguments to one schema.
class Binder {
 public:
  Binder(PyObject* positional, PyObject* keywords, Call& call)
      : positional_(items_of(positional)), keywords_(keywords), call_(call) {}

  std::optional<Stack> bind(const FunctionSchema& schema) {
    Stack stack;
    stack.reserve(schema.arguments.size());
    for (const Argument& argument : schema.arguments) {
      std::optional<IValue> value =
          next_value(argument, &argument == &schema.arguments.back() || (&argument + 1)->keyword_only);
      if (!value) return std::nullopt;
      stack.push_back(std::move(*value));
    }
    if (keywords_ && PyDict_GetItemString(keywords_, "out") == Py_None && !took_out_) ++used_keywords_;
    if (used_positional_ < positional_.size() || used_keywords_ < (keywords_ ? PyDict_Size(keywords_) : 0))
      return std::nullopt;
    return stack;
  }

 private:
  PyObject* keyword(const char* name) {
    PyObject* value = keywords_ ? PyDict_GetItemString(keywords_, name) : nullptr;
    used_keywords_ += value != nullptr;
    return value;
  }

  std::optional<IValue> next_value(const Argument& argument, bool is_last_positional) {
    const ArgumentType& type = argument.type;
    if (type.base == ArgumentType::Base::TensorOptions) return options();
    if (!argument.keyword_only && used_positional_ < positional_.size()) {
      // zeros(2, 3) is zeros((2, 3)).
      if (is_last_positional && type.is_list && type.base == ArgumentType::Base::Int &&
          !is_list_or_tuple(positional_[used_positional_]) && type.repeat == 0) {
        const auto rest = positional_.slice(std::exchange(used_positional_, positional_.size()));
        return to_value(tuple_of(rest, Object::borrow).get(), type, call_);
      }
      return to_value(positional_[used_positional_++], type, call_);
    }
    PyObject* object = keyword(argument.name.c_str());
    took_out_ |= argument.name == "out";
    if (!object && argument.name == "self") object = keyword("input");
    if (!object && argument.keyword_only && type.is_written) object = next_of_out_tuple();
    return object ? to_value(object, type, call_) : argument.default_value;
  }

  PyObject* next_of_out_tuple() {
    PyObject* outputs = keywords_ ? PyDict_GetItemString(keywords_, "out") : nullptr;
    if (!outputs || !PyTuple_Check(outputs) || used_outputs_ >= PyTuple_GET_SIZE(outputs)) return nullptr;
    used_keywords_ += used_outputs_ + 1 == PyTuple_GET_SIZE(outputs);
    return PyTuple_GET_ITEM(outputs, used_outputs_++);
  }

  std::optional<IValue> options() {
    TensorOptions result;
    for (const auto base : {ArgumentType::Base::ScalarType, ArgumentType::Base::Device}) {
      const bool is_dtype = base == ArgumentType::Base::ScalarType;
      PyObject* object = keyword(is_dtype ? "dtype" : "device");
      if (!object || object == Py_None) continue;
      const std::optional<IValue> value = to_value(object, {base}, call_);
      if (!value) return std::nullopt;
      result = is_dtype ? result.dtype(value->toScalarType()) : result.device(value->toDevice());
    }
    PyObject* requires_grad = keyword("requires_grad");
    if (requires_grad && !PyBool_Check(requires_grad)) return std::nullopt;
    return IValue(result.requires_grad(requires_grad == Py_True));
  }

  ArrayRef<PyObject*> positional_;
  PyObject* keywords_;
  Call& call_;
  size_t used_positional_ = 0;
  Py_ssize_t used_keywords_ = 0, used_outputs_ = 0;
  bool took_out_ = false;
};

std::vector<Tensor> written_arguments(const FunctionSchema& schema, const Stack& stack) {
  std::vector<Tensor> written;
  for (size_t i = 0; i < stack.size(); ++i) {
    if (!schema.arguments[i].type.is_written) continue;
    for (const IValue& value : stack[i].isList() ? stack[i].toListRef() : Stack{stack[i]})
      if (value.isTensor()) written.push_back(value.toTensor());
  }
  return written;
}

Object results_to_python(const FunctionSchema& schema, const Stack& results, const Call& call) {
  if (results.empty()) return Object::borrow(Py_None);
  if (results.size() == 1) return from_value(results[0], call);
  Object tuple = from_value(results, call);
  if (schema.returns.size() != results.size()) return tuple;
  // An inferred schema only numbers its results.
  if (schema.returns[0].name.empty() || schema.returns[0].name == "_0") return tuple;
  const Object names =
      tuple_of(schema.returns, [](const Argument& result) { return to_string(result.name); });
  return host("named", "(OO)", names.get(), tuple.get());
}

Object call_operator(const Operator& self, PyObject* positional, PyObject* keywords) {
  if (self.overloads[0].belongs_to_host() &&
      host("has_only_torch_tensors", "(OO)", positional, keywords ? keywords : Py_None).is_true())
    return Object::own(
        PyObject_Call(host("torch_operator", "(s)", self.name.c_str()).get(), positional, keywords));
  const OutsideTorch outside;
  Call call(self.torch_key                    ? Framework::Torch
            : self.name.starts_with("aten::") ? Framework::Minic10
                                              : Framework::None);
  // For a kernel without a dispatch key, libtorch would differentiate through the operators that it calls.
  call.below_autograd = self.torch_key && self.torch_key != DispatchKey::CatchAll;
  call.accepts_meta = self.torch_key == DispatchKey::Meta;
  for (const OperatorHandle& op : self.overloads) {
    std::optional<Stack> stack = Binder(positional, keywords, call).bind(op.schema());
    if (!stack) continue;
    const std::vector<Tensor> written = written_arguments(op.schema(), *stack);
    {
      const WithoutGil unlocked;
      op.callBoxed(*stack);
    }
    for (const Tensor& tensor : written) call.mark_written(tensor);
    Object results = results_to_python(op.schema(), *stack, call);
    call.finish();
    return results;
  }
  std::string message = self.name + ": the arguments match none of";
  for (const OperatorHandle& op : self.overloads) message += "\n  " + op.schema().signature;
  throw TypeError(message);
}

PyTypeObject* operator_type() {
  static PyTypeObject* type = nullptr;
  if (type) return type;
  const ternaryfunc call = [](PyObject* self, PyObject* positional, PyObject* keywords) {
    return guarded([&] { return call_operator(Boxing<Operator>::of(self), positional, keywords); });
  };
  const descrgetfunc as_method = [](PyObject* self, PyObject* instance, PyObject*) {
    return instance ? PyMethod_New(self, instance) : Object::borrow(self).release();
  };
  const reprfunc repr = [](PyObject* self) {
    return PyUnicode_FromFormat("<minic10 operator %s>", Boxing<Operator>::of(self).name.c_str());
  };
  return type = make_type("minic10.Operator", sizeof(Boxing<Operator>),
                          {slot(Py_tp_dealloc, Boxing<Operator>::destroy), slot(Py_tp_call, call),
                           slot(Py_tp_descr_get, as_method), slot(Py_tp_repr, repr)});
}

// Every operator that a released binary defines is offered to torch.library, now or when torch is imported.
void offer_to_torch(const OperatorHandle& op) {
  if (!Py_IsInitialized() || op.belongs_to_host()) return;
  const PyGILState_STATE state = PyGILState_Ensure();
  const auto offer = [](void* erased) {
    const OperatorHandle& handle = *static_cast<const OperatorHandle*>(erased);
    const FunctionSchema& schema = handle.schema();
    const Object kernels = Object::own(PyDict_New());
    for (DispatchKey key :
         {DispatchKey::CPU, DispatchKey::Meta, DispatchKey::CompositeExplicitAutograd, DispatchKey::CatchAll})
      if (handle.hasKernelForDispatchKey(key))
        PyDict_SetItemString(kernels.get(), toString(key),
                             make_operator(schema.name, {schema.overload_name, key}).get());
    host("offer_operator", "(ssO)", schema.full_name().c_str(), schema.signature.c_str(), kernels.get());
  };
  run_with_gil(offer, const_cast<OperatorHandle*>(&op));
  PyGILState_Release(state);
}

[[maybe_unused]] const bool listening = (Dispatcher::singleton().addListener(offer_to_torch), true);

}  // namespace

Object make_operator(const std::string& name, const OperatorOptions& options) {
  Operator self{name, {}, options.torch_key};
  for (const OperatorHandle& op : Dispatcher::singleton().findAll(name))
    if (op.schema().name == name && (!options.overload || options.overload == op.schema().overload_name))
      self.overloads.push_back(op);
  return self.overloads.empty() ? Object::borrow(Py_None)
                                : Boxing<Operator>::make(operator_type(), std::move(self));
}

}  // namespace python
MINIC10_END_NAMESPACE
