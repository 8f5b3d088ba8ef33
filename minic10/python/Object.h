// Python references and errors for C++ code that unwinds.
#pragma once

#include <minic10/core/Host.h>
#include <minic10/python/Exchange.h>

MINIC10_BEGIN_NAMESPACE
namespace python {

/// Thrown when a Python error is already set.
struct ErrorIsSet {};

/// One owned reference.
class Object {
 public:
  Object() = default;
  /// Takes the result of an API call, and throws if that is null.
  static Object own(PyObject* result) {
    if (!result) throw ErrorIsSet();
    Object object;
    object.pointer_ = result;
    return object;
  }
  static Object borrow(PyObject* pointer) {
    Py_XINCREF(pointer);
    return own(pointer);
  }
  Object(const Object& other) : pointer_(other.pointer_) { Py_XINCREF(pointer_); }
  Object(Object&& other) noexcept : pointer_(other.release()) {}
  Object& operator=(Object other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Object() { Py_XDECREF(pointer_); }

  PyObject* get() const { return pointer_; }
  PyObject* release() { return std::exchange(pointer_, nullptr); }
  explicit operator bool() const { return pointer_; }
  bool is_true() const { return pointer_ == Py_True; }

 private:
  PyObject* pointer_ = nullptr;
};

template <class Range, class Convert>
Object tuple_of(const Range& range, const Convert& convert) {
  Object tuple = Object::own(PyTuple_New(Py_ssize_t(range.size())));
  Py_ssize_t index = 0;
  for (const auto& element : range)
    PyTuple_SET_ITEM(tuple.get(), index++, Object(convert(element)).release());
  return tuple;
}

Object to_tuple(IntArrayRef values);
Object to_string(std::string_view text);
inline Object to_bool(bool value) { return Object::borrow(value ? Py_True : Py_False); }
inline Object from_integer(int64_t value) { return Object::own(PyLong_FromLongLong(value)); }
int64_t to_integer(PyObject* object);
std::string_view text_of(PyObject* string);

/// Holds a reference that any thread may drop.
IValue to_opaque(Object object);
inline PyObject* from_opaque(const IValue& value) {
  return static_cast<PyObject*>(const_cast<void*>(value.object()));
}

/// The elements of a list or a tuple.
inline ArrayRef<PyObject*> items_of(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence), size_t(PySequence_Fast_GET_SIZE(sequence))};
}
inline bool is_list_or_tuple(PyObject* object) { return PyList_Check(object) || PyTuple_Check(object); }

Object compile(const char* source, const char* file_name);
Object run_as_module(const char* name, const Object& code);

/// host.py, which is compiled into this library so that a static extension needs no package.
PyObject* host_module();

/// Calls a function of host.py. `format` is that of Py_BuildValue, for a tuple.
template <class... Args>
Object host(const char* function, const char* format, Args... args) {
  return Object::own(PyObject_CallMethod(host_module(), function, format, args...));
}

/// Throws the pending Python error as an Error of the nearest class. Back in Python it is itself again.
[[noreturn]] void throw_python_error();

/// Set while an exception leaves a call from torch. `set_error` then raises the very class that libtorch
/// would.
extern thread_local constinit bool is_unwinding_to_torch;

/// Call inside a catch block.
void translate_exception() noexcept;

/// The edge between C++ and Python: runs `body`, and turns an exception into a Python error and `failure`.
template <class Result, class Body>
Result guarded(Result failure, const Body& body) noexcept {
  try {
    return body();
  } catch (...) {
    translate_exception();
    return failure;
  }
}
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  return guarded<PyObject*>(nullptr, [&] { return body().release(); });
}

/// Runs `task` under the GIL, with any pending Python error set aside. On a thread that Python does not know
/// it runs later, on the main thread, since the holder of the GIL may be waiting for this thread.
void run_with_gil(void (*task)(void*), void* argument) noexcept;

/// Whether a pybind11 function of a released binary is running. See Note [Code outside calls].
bool is_in_released_call();
void enter_released_call();
void leave_released_call();

/// What `minic10.no_grad` sets. torch's switch is another.
extern thread_local constinit bool own_grad_enabled;

/// Says that Python called minic10 itself, or with tensors that are not torch's.
class OutsideTorch {
 public:
  OutsideTorch()
      : before_(std::exchange(detail::thread_state(),
                              {.caller = detail::Caller::Minic10, .grad_enabled = own_grad_enabled})) {}
  OutsideTorch(const OutsideTorch&) = delete;
  ~OutsideTorch() { detail::thread_state() = before_; }

 private:
  detail::ThreadState before_;
};

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() { PyEval_RestoreThread(state_); }

 private:
  PyThreadState* state_;
};

/// A type that only C++ makes instances of.
PyTypeObject* make_type(const char* name, size_t size, std::vector<PyType_Slot> slots);

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

/// A Python object with a C++ value inside.
template <class T>
struct Boxing {
  PyObject head;
  T value;

  static T& of(PyObject* object) { return reinterpret_cast<Boxing*>(object)->value; }
  static Object make(PyTypeObject* type, T value) {
    Object object = Object::own(type->tp_alloc(type, 0));
    new (&of(object.get())) T(std::move(value));
    return object;
  }
  static void destroy(PyObject* object) {
    PyTypeObject* type = Py_TYPE(object);
    of(object).~T();
    type->tp_free(object);
    Py_DECREF(type);
  }
};

}  // namespace python
MINIC10_END_NAMESPACE
