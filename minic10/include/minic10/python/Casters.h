// Teaches pybind11 about tensors. Its own casters then cover optionals, vectors and tuples of them.
#pragma once

#ifdef Py_LIMITED_API
#error "pybind11 needs more than Python's limited API; include <torch/all.h> and register with TORCH_LIBRARY"
#endif

#include <minic10/ops/Boxing.h>
#include <minic10/python/Exchange.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

MINIC10_BEGIN_NAMESPACE
namespace python {

inline pybind11::handle checked(PyObject* result) {
  if (!result) throw pybind11::error_already_set();
  return result;
}

}  // namespace python
MINIC10_END_NAMESPACE

namespace PYBIND11_NAMESPACE {
namespace detail {

template <>
struct type_caster<minic10::Tensor> {
  PYBIND11_TYPE_CASTER(minic10::Tensor, const_name("Tensor"));

  bool load(handle source, bool) {
    if (!minic10::python::is_tensor(source.ptr())) return false;
    object call;
    const bool imported = minic10::python::attach_argument(source.ptr(), &value, &call.ptr());
    if (!imported) throw error_already_set();
    try {
      if (call) loader_life_support::add_patient(call);
    } catch (const cast_error&) {
      // Outside a bound function the call ends here, and the tensor keeps its memory alive alone.
    }
    return true;
  }

  static handle cast(const minic10::Tensor& tensor, return_value_policy, handle) {
    return minic10::python::checked(minic10::python::export_attached(tensor));
  }
};

/// For a list type that only borrows its elements, or that pybind11 does not know for a vector.
template <class Sequence, class T>
struct minic10_list_caster {
  PYBIND11_TYPE_CASTER(Sequence, make_caster<std::vector<T>>::name);

  bool load(handle source, bool convert) {
    if (!elements_.load(source, convert)) return false;
    value = Sequence(static_cast<std::vector<T>&>(elements_));
    return true;
  }
  static handle cast(const Sequence& list, return_value_policy policy, handle parent) {
    return make_caster<std::vector<T>>::cast(list.vec(), policy, parent);
  }

 private:
  make_caster<std::vector<T>> elements_;
};
template <class T>
struct type_caster<minic10::ArrayRef<T>> : minic10_list_caster<minic10::ArrayRef<T>, T> {};
template <class T>
struct type_caster<minic10::List<T>> : minic10_list_caster<minic10::List<T>, T> {};

/// pybind11's caster for optionals would let the list's elements die before the call.
template <class T>
struct type_caster<std::optional<minic10::ArrayRef<T>>> {
  PYBIND11_TYPE_CASTER(std::optional<minic10::ArrayRef<T>>, make_caster<std::optional<std::vector<T>>>::name);

  bool load(handle source, bool convert) {
    if (source.is_none()) return true;
    if (!list_.load(source, convert)) return false;
    value = static_cast<minic10::ArrayRef<T>&>(list_);
    return true;
  }
  static handle cast(const std::optional<minic10::ArrayRef<T>>& list, return_value_policy policy,
                     handle parent) {
    return list ? make_caster<minic10::ArrayRef<T>>::cast(*list, policy, parent) : none().release();
  }

 private:
  make_caster<minic10::ArrayRef<T>> list_;
};

template <class T, minic10::IValue::Kind Kind>
struct minic10_value_caster {
  template <class Wanted>
  using cast_op_type = movable_cast_op_type<Wanted>;
  operator T*() { return &*value_; }
  operator T&() { return *value_; }
  operator T&&() && { return std::move(*value_); }

  bool load(handle source, bool) {
    minic10::IValue boxed;
    if (minic10::python::import_any_value(source.ptr(), Kind, &boxed))
      value_ = minic10::detail::Boxed<T>::from(boxed);
    if (PyErr_Occurred()) throw error_already_set();
    return value_.has_value();
  }
  static handle cast(const T& value, return_value_policy, handle) {
    return minic10::python::checked(minic10::python::export_any_value(value));
  }

 private:
  std::optional<T> value_;
};

#define MINIC10_VALUE_CASTER(T, kind, python_name)                                                 \
  template <>                                                                                      \
  struct type_caster<minic10::T> : minic10_value_caster<minic10::T, minic10::IValue::Kind::kind> { \
    static constexpr auto name = const_name(python_name);                                          \
  };
MINIC10_VALUE_CASTER(Scalar, Number, "Number")
MINIC10_VALUE_CASTER(ScalarType, ScalarType, "dtype")
MINIC10_VALUE_CASTER(Device, Device, "device")
MINIC10_VALUE_CASTER(MemoryFormat, MemoryFormat, "memory_format")
MINIC10_VALUE_CASTER(Layout, Layout, "layout")
MINIC10_VALUE_CASTER(Generator, Object, "Generator")
#undef MINIC10_VALUE_CASTER

inline void minic10_translate_errors() {
  [[maybe_unused]] static const bool registered = [] {
    register_local_exception_translator([](std::exception_ptr pending) {
      try {
        std::rethrow_exception(std::move(pending));
      } catch (const minic10::Error& error) {
        minic10::python::set_error(error);
      }
    });
    return true;
  }();
}

PYBIND11_NOINLINE void minic10_open_session(function_call& call) {
  static_assert(sizeof(handle) == sizeof(PyObject*));
  // A constructor's first argument is no Python object.
  const size_t first = call.func.is_new_style_constructor ? 1 : 0, count = call.args.size() - first;
  PyObject* const* arguments = count > 0 ? &call.args[first].ptr() : nullptr;
  const handle session = minic10::python::checked(minic10::python::open_session({arguments, count}));
  // After an exception there is no `postcall`, so something that unwinds must hold the session too. A free
  // member of `call` is the cheapest.
  if (call.args_ref)
    loader_life_support::add_patient(reinterpret_steal<object>(session));
  else
    call.args_ref = reinterpret_steal<object>(session);
}

PYBIND11_NOINLINE void minic10_close_session(function_call& call, handle result) {
  const bool has_result = result && result.ptr() != PYBIND11_TRY_NEXT_OVERLOAD;
  if (has_result && !minic10::python::leave_call()) {
    result.dec_ref();
    throw error_already_set();
  }
  // pybind11 may keep `call` for a second try, while it tries other overloads.
  if (call.args_ref && PyCapsule_CheckExact(call.args_ref.ptr())) call.args_ref = object();
}

// These hooks surround every function, method and property with no change to the extension's source. They
// stand in for pybind11's own template, for each attribute that it puts first. See Note [Calls].
template <class... Attributes>
struct minic10_call_hooks {
  template <class Record>
  static void init(const Attributes&... attributes, [[maybe_unused]] Record* record) {
    minic10_translate_errors();
    (process_attribute<std::decay_t<Attributes>>::init(attributes, record), ...);
  }
  static void precall(function_call& call) {
    (process_attribute<std::decay_t<Attributes>>::precall(call), ...);
    minic10_open_session(call);
  }
  static void postcall(function_call& call, handle result) {
    (process_attribute<std::decay_t<Attributes>>::postcall(call, result), ...);
    minic10_close_session(call, result);
  }
};
template <class... Rest>
struct process_attributes<name, scope, Rest...> : minic10_call_hooks<name, scope, Rest...> {};
template <class... Rest>
struct process_attributes<name, is_method, sibling, Rest...>
    : minic10_call_hooks<name, is_method, sibling, Rest...> {};
template <>
struct process_attributes<name> : minic10_call_hooks<name> {};
template <class... Rest>
struct process_attributes<name, arg, Rest...> : minic10_call_hooks<name, arg, Rest...> {};
template <class... Rest>
struct process_attributes<arg, Rest...> : minic10_call_hooks<arg, Rest...> {};
template <class... Rest>
struct process_attributes<arg_v, Rest...> : minic10_call_hooks<arg_v, Rest...> {};
template <class... Guards, class... Rest>
struct process_attributes<call_guard<Guards...>, Rest...>
    : minic10_call_hooks<call_guard<Guards...>, Rest...> {};
template <>
struct process_attributes<> : minic10_call_hooks<> {};
template <>
struct process_attributes<is_method> : minic10_call_hooks<is_method> {};
template <>
struct process_attributes<return_value_policy> : minic10_call_hooks<return_value_policy> {};
#if PYBIND11_VERSION_HEX >= 0x020B0000
template <>
struct process_attributes<is_setter> : minic10_call_hooks<is_setter> {};
#endif

}  // namespace detail
}  // namespace PYBIND11_NAMESPACE
