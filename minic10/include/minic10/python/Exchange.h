// What libminic10_python.so offers to binding code. Every function needs the GIL, and reports failure by a
// null or false result with a Python error set.
//
// Note [Calls]
// A call remembers the tensors that came in without being attached. That tells which kind of tensor to give
// back, and lets the owners be told of writes when it ends. It belongs to the thread and the Python frame
// that made it.
#pragma once

#include <Python.h>
#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace python {

/// Whether this is a torch tensor, a NumPy array, a minic10.Tensor or anything else with `__dlpack__`.
MINIC10_PYTHON_API bool is_tensor(PyObject* object) noexcept;

/// Attaches a torch tensor, and treats any other as `import_argument` does.
MINIC10_PYTHON_API bool attach_argument(PyObject* object, Tensor* tensor, PyObject** call) noexcept;
/// A new reference to the torch tensor of `tensor`, or in a call without torch what `export_result` gives.
MINIC10_PYTHON_API PyObject* export_attached(const Tensor& tensor) noexcept;
/// Starts a C++ function under torch's modes. Returns a new reference, to be held until the function's result
/// has been converted. It stands in for `enter_call`.
MINIC10_PYTHON_API PyObject* open_session(ArrayRef<PyObject*> arguments) noexcept;
/// As `import_value` and `export_value`, with all of torch's dtypes, its layouts and its generators.
MINIC10_PYTHON_API bool import_any_value(PyObject* object, IValue::Kind kind, IValue* value) noexcept;
MINIC10_PYTHON_API PyObject* export_any_value(const IValue& value) noexcept;

/// Shares the memory of `object`. If that starts a call, `*call` gets a new reference, to be held until it
/// ends.
MINIC10_PYTHON_API bool import_argument(PyObject* object, Tensor* tensor, PyObject** call) noexcept;
/// A new reference to a tensor of the kind that the current call was given. An undefined tensor is None.
MINIC10_PYTHON_API PyObject* export_result(const Tensor& tensor) noexcept;

/// These bracket the C++ function. Without them the call still ends properly, but cannot raise an error then.
MINIC10_PYTHON_API void enter_call() noexcept;
MINIC10_PYTHON_API bool leave_call() noexcept;

/// For numbers, dtypes, devices and memory formats. A value of another kind gives false and no error.
MINIC10_PYTHON_API bool import_value(PyObject* object, IValue::Kind kind, IValue* value) noexcept;
MINIC10_PYTHON_API PyObject* export_value(const IValue& value) noexcept;

/// Raises a RuntimeError, which for an IndexError, ValueError or TypeError is of that class too. After a
/// call from torch it is of that class alone.
MINIC10_PYTHON_API void set_error(const Error& error) noexcept;

}  // namespace python
MINIC10_END_NAMESPACE
