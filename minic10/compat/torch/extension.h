#pragma once

#include <minic10/python/Casters.h>
#include <torch/all.h>
#include <torch/csrc/autograd/python_variable.h>

// Extensions count on getting these too.
#include <queue>
#include <random>

MINIC10_BEGIN_NAMESPACE
namespace compat {

/// libtorch wraps a function to translate its errors and warnings. Here every bound function has that.
template <class Function>
Function wrap_pybind_function(Function function) {
  return function;
}

}  // namespace compat
MINIC10_END_NAMESPACE

namespace torch::python::detail {
inline Dtype py_object_to_dtype(const pybind11::object& object) { return object.cast<Dtype>(); }
inline Device py_object_to_device(const pybind11::object& object) { return object.cast<Device>(); }
}  // namespace torch::python::detail

namespace py = pybind11;
