// Operators in both directions: C++ calling torch.ops, and torch's dispatcher calling an extension's kernels.
#include <cmath>
#include <map>
#include <stdexcept>

#include "python/CudaAllocation.h"
#include "python/TorchValues.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

using detail::HostOperator;
using detail::HostType;
using Effect = TorchArguments::Effect;

/// What torch_host/operators.py makes of a HostOperator. It lasts as long as the process.
struct ResolvedOperator {
  /// A choice of the keyword arguments.
  struct Spelling {
    Object names;
    bool suits_quick;
  };

  Spelling& spelling(uint32_t chosen) {
    const auto [entry, is_new] = spellings.try_emplace(chosen, Spelling{{}, bool(quick)});
    if (!is_new || chosen == 0) return entry->second;
    std::vector<PyObject*> names;
    for (size_t i = 0; i < items_of(keywords.get()).size(); ++i)
      if (chosen >> i & 1) names.push_back(items_of(keywords.get())[i]);
    entry->second.names = tuple_of(names, Object::borrow);
    return entry->second;
  }

  Object exact, quick, defaults, keywords;  // `quick` is an equivalent of `exact`, or null
  bool quick_takes_separate_sizes;
  std::string_view argument_types, result_types;
  Allocation allocation;
  std::map<uint32_t, Spelling> spellings;
};

ResolvedOperator& resolve(HostOperator& op) {
  if (MINIC10_UNLIKELY(!op.resolved)) {
    const Object found = Torch::get().call("resolve_operator", to_string(op.signature));
    const auto field = [&](int index) {
      PyObject* item = items_of(found.get())[index];
      return item == Py_None ? Object() : Object::borrow(item);
    };
    const std::string_view types = op.types;
    const size_t colon = types.find(':');
    op.resolved = new ResolvedOperator{field(0),
                                       field(1),
                                       field(2),
                                       field(3),
                                       field(4).is_true(),
                                       types.substr(0, colon),
                                       types.substr(colon + 1),
                                       allocation_of(op),
                                       {}};
  }
  return *static_cast<ResolvedOperator*>(op.resolved);
}

Object convert_argument(TorchArguments& converted, HostType type, const void* address) {
  const auto as = [&]<class T>(std::type_identity<T>) {
    return converted.of(*static_cast<const T*>(address));
  };
#define MINIC10_CASE(Name, ...) \
  case HostType::Name:          \
    return as(std::type_identity<__VA_ARGS__>());
#define MINIC10_CASES(Name, T) MINIC10_CASE(Name, T) MINIC10_CASE(Optional##Name, std::optional<T>)
  switch (type) {
    MINIC10_CASES(Tensor, Tensor)
    MINIC10_CASES(Scalar, Scalar)
    MINIC10_CASES(Int, int64_t)
    MINIC10_CASES(IntList, IntArrayRef)
    MINIC10_CASES(Float, double)
    MINIC10_CASES(Bool, bool)
    MINIC10_CASES(String, std::string_view)
    MINIC10_CASES(ScalarType, ScalarType)
    MINIC10_CASES(Device, Device)
    MINIC10_CASES(MemoryFormat, MemoryFormat)
    MINIC10_CASE(TensorList, TensorList)
    MINIC10_CASE(OptionalFloatList, std::optional<ArrayRef<double>>)
    MINIC10_CASE(OptionalGenerator, std::optional<Generator>)
    case HostType::TensorOptions: break;  // it is four arguments
    case HostType::OptionalTensorList:
      return converted.of(
          ArrayRef<std::optional<Tensor>>(*static_cast<const List<std::optional<Tensor>>*>(address)));
    case HostType::TwoBools: return converted.of(ArrayRef<bool>(static_cast<const bool*>(address), 2));
    case HostType::ThreeBools: return converted.of(ArrayRef<bool>(static_cast<const bool*>(address), 3));
  }
#undef MINIC10_CASES
#undef MINIC10_CASE
  throw InternalError("an argument of an operator has no known type");
}

void store_result(PyObject* object, HostType type, void* address) {
  switch (type) {
    case HostType::Tensor: *static_cast<Tensor*>(address) = tensor_from_torch(object); break;
    case HostType::TensorList:
      for (PyObject* item : items_of(object))
        static_cast<std::vector<Tensor>*>(address)->push_back(tensor_from_torch(item));
      break;
    case HostType::Int: *static_cast<int64_t*>(address) = scalar_from_torch(object).toLong(); break;
    case HostType::Float: *static_cast<double*>(address) = scalar_from_torch(object).toDouble(); break;
    case HostType::Bool: *static_cast<bool*>(address) = scalar_from_torch(object).toBool(); break;
    default: *static_cast<Scalar*>(address) = scalar_from_torch(object);
  }
}

/// The arguments of a vectorcall, after a free place for the callee.
class CallFrame {
 public:
  CallFrame() { objects_.push_back(nullptr); }
  CallFrame(const CallFrame&) = delete;
  ~CallFrame() {
    for (size_t i = 1; i < objects_.size(); ++i) Py_DECREF(objects_[i]);
  }
  void add(Object argument) { objects_.push_back(argument.release()); }

  /// Leaves out the arguments that have their defaults, which is quicker, and suits a torch from before an
  /// argument was added. Returns a bit for each keyword that stays.
  uint32_t drop_defaults(ArrayRef<PyObject*> defaults, size_t keyword_count) {
    const auto is_default = [&](size_t index) {
      PyObject *value = objects_[index + 1], *usual = defaults[index];
      if (value == usual) return true;
      if (PyFloat_CheckExact(value))
        return PyFloat_CheckExact(usual) && PyFloat_AS_DOUBLE(value) == PyFloat_AS_DOUBLE(usual) &&
               !std::signbit(PyFloat_AS_DOUBLE(value));
      return PyUnicode_CheckExact(value) && PyUnicode_CheckExact(usual) &&
             PyUnicode_Compare(value, usual) == 0;
    };
    const size_t positional = defaults.size() - keyword_count;
    size_t kept = positional;
    for (; kept > 0 && is_default(kept - 1); --kept) Py_DECREF(objects_[kept]);
    uint32_t chosen = 0;
    for (size_t i = 0; i < keyword_count; ++i) {
      PyObject* value = objects_[positional + i + 1];
      if (is_default(positional + i)) {
        Py_DECREF(value);
        continue;
      }
      chosen |= 1U << i;
      objects_[++kept] = value;
    }
    objects_.resize(kept + 1);
    return chosen;
  }

  PyObject* call(PyObject* callee, PyObject* keywords, bool quiet) {
    const size_t positional = objects_.size() - 1 - (keywords ? items_of(keywords).size() : 0);
    if (!quiet) return PyObject_Vectorcall(callee, objects_.data() + 1, positional, keywords);
    objects_[0] = callee;
    return PyObject_Vectorcall(Torch::get().quietly, objects_.data(), positional + 1, keywords);
  }

  /// Passes the elements of the last positional argument one by one, if that is a tuple with any.
  PyObject* call_with_separate_sizes(PyObject* callee, PyObject* keywords) {
    const size_t keyword_count = keywords ? items_of(keywords).size() : 0;
    PyObject** last = objects_.end() - keyword_count - 1;
    if (!*last || !PyTuple_CheckExact(*last) || items_of(*last).empty()) return call(callee, keywords, false);
    InlineVector<PyObject*, 16> spread(objects_.begin() + 1, last);
    for (PyObject* size : items_of(*last)) spread.push_back(size);
    for (size_t i = 1; i <= keyword_count; ++i) spread.push_back(last[i]);
    return PyObject_Vectorcall(callee, spread.data(), spread.size() - keyword_count, keywords);
  }

 private:
  InlineVector<PyObject*, 16> objects_;
};

Object call_resolved(ResolvedOperator& op, CallFrame& frame, bool quiet) {
  auto& spelling =
      op.spelling(frame.drop_defaults(items_of(op.defaults.get()), items_of(op.keywords.get()).size()));
  // A binding may use another overload to the same effect, which a mode would see.
  if (!spelling.suits_quick || detail::thread_state().in_mode)
    return Object::own(frame.call(op.exact.get(), spelling.names.get(), quiet));
  PyObject* result = nullptr;
  if (op.quick_takes_separate_sizes && !quiet)
    result = frame.call_with_separate_sizes(op.quick.get(), spelling.names.get());
  else
    result = frame.call(op.quick.get(), spelling.names.get(), quiet);
  if (result || !PyErr_ExceptionMatches(PyExc_TypeError)) return Object::own(result);
  PyErr_Clear();
  Object exact = Object::own(frame.call(op.exact.get(), spelling.names.get(), quiet));
  spelling.suits_quick = false;
  return exact;
}

/// Adds a HostOperator's arguments to `frame`, and returns the TensorOptions among them.
TensorOptions convert_arguments(std::string_view types, const void* const* arguments,
                                TorchArguments& converted, CallFrame& frame) {
  TensorOptions options;
  for (size_t i = 0; i < types.size(); ++i) {
    const auto type = HostType(types[i]);
    if (type == HostType::TensorOptions) {
      options = *static_cast<const TensorOptions*>(arguments[i]);
      // Python has a default device, and C++ has none.
      if (HostType(types[0]) != HostType::Tensor && !options.has_device() && !Torch::get().defaults_to_cpu())
        options = options.device(kCPU);
      frame.add(converted.of(options.dtype_opt()));
      frame.add(options.has_layout() ? converted.of(options.layout()) : Object::borrow(Py_None));
      frame.add(converted.of(options.device_opt()));
      frame.add(Object::borrow(options.pinned_memory() ? Py_True : Py_None));
    } else if (type == HostType::OptionalMemoryFormat && options.has_memory_format()) {
      MINIC10_CHECK(!*static_cast<const std::optional<MemoryFormat>*>(arguments[i]),
                    "memory_format is given both in the options and as an argument");
      frame.add(converted.of(options.memory_format_opt()));
    } else {
      frame.add(convert_argument(converted, type, arguments[i]));
    }
  }
  return options;
}

/// torch has checked the arguments against the schema, and leaves out those that have their defaults.
Stack bind_arguments(const FunctionSchema& schema, ArrayRef<PyObject*> positional, PyObject* keywords) {
  Stack stack;
  stack.reserve(schema.arguments.size());
  for (const Argument& argument : schema.arguments) {
    PyObject* object = nullptr;
    if (stack.size() < positional.size())
      object = positional[stack.size()];
    else if (keywords)
      object = PyDict_GetItemString(keywords, argument.name.c_str());
    MINIC10_CHECK_WITH(TypeError, object || argument.default_value, schema.full_name(), ": `", argument.name,
                       "` is missing");
    stack.push_back(object ? from_torch(object) : *argument.default_value);
  }
  return stack;
}

/// Under libtorch, what a kernel throws passes through pybind11, which gives these their Python classes.
void run_kernel(const OperatorHandle& op, DispatchKey key, Stack& stack) {
  const auto raise = [](PyObject* kind, const std::exception& error) {
    PyErr_SetObject(kind, to_string(error.what()).get());
    throw ErrorIsSet();
  };
  try {
    const WithoutGil unlocked;
    op.callBoxedForDispatchKey(key, stack);
  } catch (const std::out_of_range& error) {
    raise(PyExc_IndexError, error);
  } catch (const std::overflow_error& error) {
    raise(PyExc_OverflowError, error);
  } catch (const std::invalid_argument& error) {
    raise(PyExc_ValueError, error);
  } catch (const std::domain_error& error) {
    raise(PyExc_ValueError, error);
  } catch (const std::length_error& error) {
    raise(PyExc_ValueError, error);
  } catch (const std::range_error& error) {
    raise(PyExc_ValueError, error);
  }
}

Object make_kernel(const std::string& full_name, DispatchKey key) {
  const size_t dot = std::min(full_name.find('.'), full_name.size());
  const OperatorName name{full_name.substr(0, dot), full_name.substr(std::min(dot + 1, full_name.size()))};
  // The schema may come later, and from Python.
  return make_callable([name, key, op = std::optional<OperatorHandle>()](ArrayRef<PyObject*> positional,
                                                                         PyObject* keywords) mutable {
    if (!op) op = Dispatcher::singleton().findSchemaOrThrow(name.name.c_str(), name.overload_name.c_str());
    // The copy lets the arguments die under the GIL.
    const Stack arguments = bind_arguments(op->schema(), positional, keywords);
    Stack stack = arguments;
    run_kernel(*op, key, stack);
    report_writes();
    TorchArguments results(Effect::Reads);
    if (stack.empty()) return Object::borrow(Py_None);
    return stack.size() == 1 ? results.of(stack[0]) : results.of(ArrayRef<IValue>(stack));
  });
}

}  // namespace

void call_aten(HostOperator& op, const void* const* arguments, void* const* results) {
  in_torch([&] {
    ResolvedOperator& resolved = resolve(op);
    if (resolved.allocation != Allocation::None) {
      Tensor& result = *static_cast<Tensor*>(results[0]);
      result = try_cuda_allocation(resolved.allocation, arguments);
      if (result.defined()) return;
    }
    TorchArguments converted(op.traits & HostOperator::kWrites ? Effect::Changes : Effect::Reads);
    CallFrame frame;
    const TensorOptions options = convert_arguments(resolved.argument_types, arguments, converted, frame);
    const Object result = call_resolved(resolved, frame, converted.needs_quiet());
    converted.finish();
    if (options.requires_grad()) Torch::get().call("set_requires_grad", result, to_bool(true));

    const std::string_view types = resolved.result_types;
    for (size_t i = 0; i < types.size(); ++i)
      store_result(types.size() == 1 ? result.get() : items_of(result.get())[i], HostType(types[i]),
                   results[i]);
  });
}

void call_registered(const OperatorHandle& op, Stack& stack) {
  in_torch([&] {
    const FunctionSchema& schema = op.schema();
    const size_t first = stack.size() - schema.arguments.size();
    TorchArguments converted(Effect::Changes);
    CallFrame frame;
    std::vector<std::string_view> names;
    for (size_t i = 0; i < schema.arguments.size(); ++i) {
      frame.add(converted.of(stack[first + i]));
      if (schema.arguments[i].keyword_only) names.push_back(schema.arguments[i].name);
    }
    const Object callee =
        Torch::get().call("registered_operator", to_string(schema.name), to_string(schema.overload_name));
    const Object keywords = names.empty() ? Object() : tuple_of(names, to_string);
    const Object result = Object::own(frame.call(callee.get(), keywords.get(), converted.needs_quiet()));
    converted.finish();

    stack.resize(first);
    for (size_t i = 0; i < schema.returns.size(); ++i)
      stack.push_back(from_torch(schema.returns.size() == 1 ? result.get() : items_of(result.get())[i]));
  });
}

void offer_registration(const detail::HostRegistration& offered) {
  const TorchScope scope;
  try {
    const char* name = offered.full_name.c_str();
    if (!offered.signature.empty()) {
      host("offer_schema", "(ssiO)", name, offered.signature.c_str(), int(offered.is_inferred),
           tuple_of(offered.tags, to_string).get());
      return;
    }
    const Object kernel =
        offered.falls_through ? Object::borrow(Py_None) : make_kernel(offered.full_name, offered.key);
    host("offer_kernel", "(ssO)", name, toString(offered.key), kernel.get());
  } catch (const ErrorIsSet&) {
    throw_python_error();
  }
}

}  // namespace python
MINIC10_END_NAMESPACE
