// The functions of minic10._C.
#pragma once

#include "python/Object.h"

MINIC10_BEGIN_NAMESPACE
namespace python {

using Arguments = ArrayRef<PyObject*>;

/// The package's own wrappers are the only callers, and pass `Count` arguments by position.
template <size_t Count, Object (*Body)(Arguments)>
PyMethodDef function(const char* name) {
  const PyCFunction call = [](PyObject*, PyObject* arguments) {
    const OutsideTorch outside;
    return guarded([&] {
      MINIC10_CHECK_WITH(TypeError, items_of(arguments).size() == Count, "expected ", Count, " arguments");
      return Body(items_of(arguments));
    });
  };
  return {name, call, METH_VARARGS, nullptr};
}

/// What minic10/autograd.py calls.
PyMethodDef* autograd_functions();

}  // namespace python
MINIC10_END_NAMESPACE
