#include "python/Object.h"

#include <mutex>

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

constexpr char kHostSource[] =
#include "host.inc"
    ;

struct GilTask {
  void (*task)(void*);
  void* argument;

  void run() const {
    PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
    PyErr_Fetch(&type, &value, &traceback);
    if (!guarded(false, [&] { return task(argument), true; })) PyErr_WriteUnraisable(nullptr);
    PyErr_Restore(type, value, traceback);
  }
};

struct CarriesException {
  IValue exception;
};

template <class Kind>
struct ErrorFromPython : Kind, CarriesException {
  ErrorFromPython(std::string message, IValue original)
      : Kind(std::move(message)), CarriesException{std::move(original)} {}
};

void warn_in_python(const std::string& message) {
  const auto warn = [](void* erased) {
    const std::unique_ptr<std::string> text(static_cast<std::string*>(erased));
    if (PyErr_WarnEx(PyExc_UserWarning, text->c_str(), 1) != 0) throw ErrorIsSet();
  };
  if (Py_IsInitialized()) run_with_gil(warn, new std::string(message));
}

[[maybe_unused]] const bool warnings_redirected = (set_warning_handler(warn_in_python), true);

}  // namespace

Object to_tuple(IntArrayRef values) { return tuple_of(values, from_integer); }

Object to_string(std::string_view text) {
  return Object::own(PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "replace"));
}

int64_t to_integer(PyObject* object) {
  const int64_t value = PyLong_AsLongLong(Object::own(PyNumber_Index(object)).get());
  if (value == -1 && PyErr_Occurred()) throw ErrorIsSet();
  return value;
}

std::string_view text_of(PyObject* string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string, &size);
  if (!text) throw ErrorIsSet();
  return {text, size_t(size)};
}

IValue to_opaque(Object object) {
  return IValue::from_object(std::shared_ptr<void>(object.release(), [](void* held) {
    run_with_gil([](void* last) { Py_DECREF(static_cast<PyObject*>(last)); }, held);
  }));
}

Object compile(const char* source, const char* file_name) {
  return Object::own(Py_CompileString(source, file_name, Py_file_input));
}

Object run_as_module(const char* name, const Object& code) {
  Object module = Object::own(PyModule_New(name));
  PyObject* globals = PyModule_GetDict(module.get());
  PyDict_SetItemString(globals, "__builtins__", PyEval_GetBuiltins());
  Object::own(PyEval_EvalCode(code.get(), globals, globals));
  return module;
}

// The GIL guards the caches in this library. A guarded static could deadlock with it.
PyObject* host_module() {
  static PyObject* cached = nullptr;
  if (cached) return cached;
  Object module = run_as_module("minic10.host", compile(kHostSource, "<minic10 host.py>"));
  if (!cached) cached = module.release();
  return cached;
}

thread_local constinit bool is_unwinding_to_torch = false;
thread_local constinit bool own_grad_enabled = true;

void throw_python_error() {
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  IValue exception = to_opaque(Object::own(value));
  std::string message =
      guarded(std::string(), [&] { return std::string(text_of(Object::own(PyObject_Str(value)).get())); });
  PyErr_Clear();

  const auto is = [&](PyObject* kind) { return PyErr_GivenExceptionMatches(value, kind); };
  if (is(PyExc_IndexError)) throw ErrorFromPython<IndexError>(std::move(message), std::move(exception));
  if (is(PyExc_ValueError)) throw ErrorFromPython<ValueError>(std::move(message), std::move(exception));
  if (is(PyExc_TypeError)) throw ErrorFromPython<TypeError>(std::move(message), std::move(exception));
  if (is(PyExc_NotImplementedError))
    throw ErrorFromPython<NotImplementedError>(std::move(message), std::move(exception));
  if (std::string_view(Py_TYPE(value)->tp_name).ends_with("LinAlgError"))
    throw ErrorFromPython<LinAlgError>(std::move(message), std::move(exception));
  if (std::string_view(Py_TYPE(value)->tp_name).ends_with("OutOfMemoryError"))
    throw ErrorFromPython<OutOfMemoryError>(std::move(message), std::move(exception));
  throw ErrorFromPython<Error>(std::move(message), std::move(exception));
}

void set_error(const Error& error) noexcept {
  const bool as_libtorch = std::exchange(is_unwinding_to_torch, false);
  if (const auto* carrier = dynamic_cast<const CarriesException*>(&error)) {
    PyObject* exception = from_opaque(carrier->exception);
    return PyErr_SetObject(PyExceptionInstance_Class(exception), exception);
  }
  PyObject* also = dynamic_cast<const IndexError*>(&error)            ? PyExc_IndexError
                   : dynamic_cast<const ValueError*>(&error)          ? PyExc_ValueError
                   : dynamic_cast<const TypeError*>(&error)           ? PyExc_TypeError
                   : dynamic_cast<const NotImplementedError*>(&error) ? PyExc_NotImplementedError
                                                                      : PyExc_RuntimeError;
  try {
    const Object kind = as_libtorch ? Object::borrow(also) : host("error_class", "(O)", also);
    PyErr_SetObject(kind.get(), to_string(error.what()).get());
  } catch (const ErrorIsSet&) {
    // That error is raised instead.
  }
}

void translate_exception() noexcept {
  try {
    throw;
  } catch (const ErrorIsSet&) {
  } catch (const Error& error) {
    set_error(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  } catch (...) {
    PyErr_SetString(PyExc_RuntimeError, "unknown C++ exception");
  }
}

void run_with_gil(void (*task)(void*), void* argument) noexcept {
  if (!Py_IsInitialized()) return;  // a static tensor's destructor, after the interpreter has gone
  if (!PyGILState_GetThisThreadState()) {
    // Python's own queue is short, so it gets one entry for everything that waits here.
    static std::mutex mutex;
    static std::vector<GilTask> waiting;
    static bool scheduled = false;
    const auto drain = [](void*) {
      std::unique_lock lock(mutex);
      scheduled = false;
      const std::vector<GilTask> tasks = std::exchange(waiting, {});
      lock.unlock();
      for (const GilTask& waited : tasks) waited.run();
      return 0;
    };
    const std::lock_guard lock(mutex);
    waiting.push_back({task, argument});
    scheduled = scheduled || Py_AddPendingCall(drain, nullptr) == 0;
    return;
  }
  const PyGILState_STATE state = PyGILState_Ensure();
  GilTask{task, argument}.run();
  PyGILState_Release(state);
}

PyTypeObject* make_type(const char* name, size_t size, std::vector<PyType_Slot> slots) {
  const newfunc refuse = [](PyTypeObject* type, PyObject*, PyObject*) {
    return PyErr_Format(PyExc_TypeError, "%s cannot be called; use a factory such as minic10.tensor",
                        type->tp_name);
  };
  slots.push_back(slot(Py_tp_new, refuse));
  slots.push_back({0, nullptr});
  PyType_Spec spec{name, int(size), 0, Py_TPFLAGS_DEFAULT, slots.data()};
  return reinterpret_cast<PyTypeObject*>(Object::own(PyType_FromSpec(&spec)).release());
}

}  // namespace python
MINIC10_END_NAMESPACE
