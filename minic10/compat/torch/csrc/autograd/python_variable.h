// Tensors to and from Python objects, for functions that are bound by hand.
#pragma once

#include <minic10/python/Casters.h>
#include <torch/types.h>

MINIC10_BEGIN_NAMESPACE
namespace compat {

/// Stands for libtorch's reference into the Python object. What would point into a temporary does not
/// compile.
struct UnpackedTensor : Tensor {
  explicit UnpackedTensor(Tensor tensor) : Tensor(std::move(tensor)) {}
  IntArrayRef sizes() const& { return Tensor::sizes(); }
  IntArrayRef strides() const& { return Tensor::strides(); }
  void sizes() const&& = delete;
  void strides() const&& = delete;
};

}  // namespace compat
MINIC10_END_NAMESPACE

inline bool THPVariable_Check(PyObject* object) {
  return pybind11::isinstance(object, pybind11::module_::import("torch").attr("Tensor"));
}
inline minic10::compat::UnpackedTensor THPVariable_Unpack(PyObject* object) {
  return minic10::compat::UnpackedTensor(pybind11::handle(object).cast<minic10::Tensor>());
}
inline PyObject* THPVariable_Wrap(const minic10::TensorBase& tensor) {
  return minic10::python::export_attached(minic10::Tensor(tensor));
}
