// minic10's own autograd for minic10.Tensor. The package gives these functions torch's names.
#include <minic10/autograd/Function.h>

#include "python/Foreign.h"
#include "python/Module.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

using autograd::variable_list;

Tensor tensor_or_undefined(PyObject* object) {
  if (object == Py_None) return {};
  MINIC10_CHECK_WITH(TypeError, Py_TYPE(object) == tensor_type(), "expected a minic10.Tensor, not a ",
                     Py_TYPE(object)->tp_name);
  return unwrap(object);
}

Object tensor_or_none(const Tensor& tensor) {
  return tensor.defined() ? wrap(tensor) : Object::borrow(Py_None);
}

variable_list tensors_of(PyObject* sequence) {
  variable_list tensors;
  const Object snapshot = Object::own(PySequence_Tuple(sequence));
  for (PyObject* item : items_of(snapshot.get())) tensors.push_back(tensor_or_undefined(item));
  return tensors;
}

/// Hands `action` the first argument as a tensor, and returns None.
template <void (*Action)(const Tensor&, Arguments)>
Object on_tensor(Arguments arguments) {
  Action(tensor_or_undefined(arguments[0]), arguments.slice(1));
  return Object::borrow(Py_None);
}

void set_requires_grad(const Tensor& tensor, Arguments rest) { tensor.requires_grad_(rest[0] == Py_True); }
void retain_grad(const Tensor& tensor, Arguments) { tensor.retain_grad(); }
void set_data(const Tensor& tensor, Arguments rest) { tensor.set_data(tensor_or_undefined(rest[0])); }

void set_grad(const Tensor& tensor, Arguments rest) {
  const Tensor gradient = tensor_or_undefined(rest[0]);
  MINIC10_CHECK(!gradient.defined() || (gradient.is_same_size(tensor) && gradient.dtype() == tensor.dtype()),
                "grad: expected ", tensor.scalar_type(), " of shape ", tensor.sizes(), ", not ",
                gradient.scalar_type(), " of shape ", gradient.sizes());
  tensor.mutable_grad() = gradient;
}

Object requires_grad(Arguments arguments) {
  return to_bool(tensor_or_undefined(arguments[0]).requires_grad());
}
Object retains_grad(Arguments arguments) { return to_bool(tensor_or_undefined(arguments[0]).retains_grad()); }
Object grad_of(Arguments arguments) { return tensor_or_none(tensor_or_undefined(arguments[0]).grad()); }
Object data_of(Arguments arguments) { return wrap(tensor_or_undefined(arguments[0]).data()); }

Object grad_fn_name(Arguments arguments) {
  const auto node = tensor_or_undefined(arguments[0]).grad_fn();
  return node ? to_string(node->name()) : Object::borrow(Py_None);
}

Object is_grad_enabled(Arguments) { return to_bool(own_grad_enabled); }

Object set_grad_enabled(Arguments arguments) {
  own_grad_enabled = arguments[0] == Py_True;
  return Object::borrow(Py_None);
}

/// Takes the GIL, and gives Python the grad mode of the pass.
class InsideHook {
 public:
  InsideHook() = default;
  InsideHook(const InsideHook&) = delete;
  ~InsideHook() {
    own_grad_enabled = before_;
    PyGILState_Release(gil_);
  }

 private:
  PyGILState_STATE gil_ = PyGILState_Ensure();
  bool before_ = std::exchange(own_grad_enabled, GradMode::is_enabled());
};

Object add_hook(Arguments arguments) {
  const auto hook = [function = to_opaque(Object::borrow(arguments[1]))](const Tensor& gradient) {
    const InsideHook inside;
    try {
      return tensor_or_undefined(
          Object::own(PyObject_CallOneArg(from_opaque(function), tensor_or_none(gradient).get())).get());
    } catch (const ErrorIsSet&) {
      throw_python_error();
    }
  };
  return from_integer(tensor_or_undefined(arguments[0]).register_hook(hook));
}

/// The arguments that `backward` and `grad` share.
struct PassArguments {
  explicit PassArguments(Arguments arguments)
      : outputs(tensors_of(arguments[0])),
        seeds(tensors_of(arguments[1])),
        inputs(tensors_of(arguments[2])),
        retain_graph(arguments[3] == Py_True),
        create_graph(arguments[4] == Py_True) {}

  variable_list outputs, seeds, inputs;
  bool retain_graph, create_graph;
};

Object backward(Arguments arguments) {
  const PassArguments pass(arguments);
  {
    const WithoutGil unlocked;
    autograd::backward(pass.outputs, pass.seeds, pass.retain_graph, pass.create_graph, pass.inputs);
  }
  return Object::borrow(Py_None);
}

Object gradients(Arguments arguments) {
  const PassArguments pass(arguments);
  variable_list found;
  {
    const WithoutGil unlocked;
    found = autograd::grad(pass.outputs, pass.inputs, pass.seeds, pass.retain_graph, pass.create_graph,
                           arguments[5] == Py_True);
  }
  return tuple_of(found, tensor_or_none);
}

}  // namespace

PyMethodDef* autograd_functions() {
  static PyMethodDef functions[] = {function<1, requires_grad>("requires_grad"),
                                    function<2, on_tensor<set_requires_grad>>("set_requires_grad"),
                                    function<1, grad_of>("grad_of"),
                                    function<2, on_tensor<set_grad>>("set_grad"),
                                    function<1, data_of>("data_of"),
                                    function<2, on_tensor<set_data>>("set_data"),
                                    function<1, grad_fn_name>("grad_fn_name"),
                                    function<1, on_tensor<retain_grad>>("retain_grad"),
                                    function<1, retains_grad>("retains_grad"),
                                    function<2, add_hook>("add_hook"),
                                    function<0, is_grad_enabled>("is_grad_enabled"),
                                    function<1, set_grad_enabled>("set_grad_enabled"),
                                    function<5, backward>("backward"),
                                    function<6, gradients>("gradients"),
                                    {}};
  return functions;
}

}  // namespace python
MINIC10_END_NAMESPACE
