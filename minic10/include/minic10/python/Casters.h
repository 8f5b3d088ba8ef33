// Teaches pybind11 about tensors. Its own casters then cover optionals, vectors and tuples of them.
#pragma once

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
    const bool imported = minic10::python::import_argument(source.ptr(), &value, &call.ptr());
    if (!imported) throw error_already_set();
    try {
      if (call) loader_life_support::add_patient(call);
    } catch (const cast_error&) {
      // Outside a bound function the call ends here, and the tensor keeps its memory alive alone.
    }
    return true;
  }

  static handle cast(const minic10::Tensor& tensor, return_value_policy, handle) {
    return minic10::python::checked(minic10::python::export_result(tensor));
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
    if (minic10::python::import_value(source.ptr(), Kind, &boxed))
      value_ = minic10::detail::Boxed<T>::from(boxed);
    if (PyErr_Occurred()) throw error_already_set();
    return value_.has_value();
  }
  static handle cast(const T& value, return_value_policy, handle) {
    return minic10::python::checked(minic10::python::export_value(value));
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

// `def` passes its attributes in a fixed order, which lets these hooks surround every function and method
// with no change to the extension's source. The base has them in another order, and so is pybind11's own
// template. See Note [Calls].
template <class Owner, class... Rest>
struct minic10_call_hooks : process_attributes<Owner, name, sibling, Rest...> {
  using Base = process_attributes<Owner, name, sibling, Rest...>;

  static void init(const name& called, const Owner& owner, const sibling& overloads, const Rest&... rest,
                   function_record* record) {
    minic10_translate_errors();
    Base::init(owner, called, overloads, rest..., record);
  }
  static void precall(function_call& call) {
    Base::precall(call);
    minic10::python::enter_call();
  }
  static void postcall(function_call& call, handle result) {
    Base::postcall(call, result);
    if (!result || minic10::python::leave_call()) return;
    result.dec_ref();
    throw error_already_set();
  }
};
template <class... Rest>
struct process_attributes<name, scope, sibling, Rest...> : minic10_call_hooks<scope, Rest...> {};
template <class... Rest>
struct process_attributes<name, is_method, sibling, Rest...> : minic10_call_hooks<is_method, Rest...> {};

}  // namespace detail
}  // namespace PYBIND11_NAMESPACE
