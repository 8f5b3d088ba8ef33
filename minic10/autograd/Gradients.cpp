// The front end for gradients of tensors: it checks arguments, chooses the engine and passes them on.
#include <minic10/autograd/Engine.h>
#include <minic10/core/Host.h>

#include "autograd/Graph.h"

MINIC10_BEGIN_NAMESPACE
namespace {

using autograd::Engine;

Engine& engine_for(const Tensor& tensor, const char* caller) {
  MINIC10_CHECK(tensor.defined(), caller, ": the tensor is undefined");
  if (tensor.has_trait(StorageImpl::kAttached) || (detail::is_called_by_torch() && !tensor.requires_grad()))
    return detail::installed_host->engine();
  return autograd::own_engine();
}

autograd::variable_list one_for_each(const autograd::variable_list& outputs,
                                     const autograd::variable_list& gradients, const char* caller) {
  MINIC10_CHECK(!outputs.empty(), caller, ": there is no tensor to start from");
  if (gradients.empty()) return autograd::variable_list(outputs.size());
  MINIC10_CHECK(gradients.size() == outputs.size(), caller, ": got ", outputs.size(), " tensors and ",
                gradients.size(), " gradients");
  return gradients;
}

}  // namespace

const Tensor& Tensor::requires_grad_(bool value) const {
  if (value || requires_grad()) engine_for(*this, "requires_grad").set_requires_grad(*this, value);
  return *this;
}

const Tensor Tensor::grad() const { return engine_for(*this, "grad").grad(*this); }

void autograd::GradientSlot::operator=(const Tensor& gradient) && {
  if (gradient.defined() || defined()) engine_for(owner_, "mutable_grad").set_grad(owner_, gradient);
}

std::shared_ptr<autograd::Node> Tensor::grad_fn() const {
  if (!requires_grad()) return nullptr;
  return engine_for(*this, "grad_fn").grad_fn(*this);
}

void Tensor::retain_grad() const { engine_for(*this, "retain_grad").retain_grad(*this); }

bool Tensor::retains_grad() const {
  return requires_grad() && engine_for(*this, "retains_grad").retains_grad(*this);
}

Tensor Tensor::data() const { return engine_for(*this, "data").data(*this); }

void Tensor::set_data(const Tensor& source) const { engine_for(*this, "set_data").set_data(*this, source); }

unsigned Tensor::add_hook(std::function<Tensor(const Tensor&)> hook) const {
  return engine_for(*this, "register_hook").add_hook(*this, std::move(hook));
}

void Tensor::remove_hook(unsigned position) const {
  engine_for(*this, "remove_hook").remove_hook(*this, position);
}

void Tensor::backward(const Tensor& gradient, std::optional<bool> retain_graph, bool create_graph,
                      std::optional<TensorList> inputs) const {
  MINIC10_CHECK(!inputs || !inputs->empty(), "backward: the list of inputs is empty");
  autograd::backward({*this}, {gradient}, retain_graph, create_graph, inputs.value_or(TensorList()).vec());
}

void autograd::backward(const variable_list& tensors, const variable_list& grad_tensors,
                        std::optional<bool> retain_graph, bool create_graph, const variable_list& inputs) {
  const variable_list gradients = one_for_each(tensors, grad_tensors, "backward");
  engine_for(tensors[0], "backward")
      .accumulate({tensors, gradients, inputs, retain_graph.value_or(create_graph), create_graph});
}

autograd::variable_list autograd::grad(const variable_list& outputs, const variable_list& inputs,
                                       const variable_list& grad_outputs, std::optional<bool> retain_graph,
                                       bool create_graph, bool allow_unused) {
  const variable_list gradients = one_for_each(outputs, grad_outputs, "grad");
  return engine_for(outputs[0], "grad")
      .gradients({outputs, gradients, inputs, retain_graph.value_or(create_graph), create_graph},
                 allow_unused);
}

MINIC10_END_NAMESPACE
