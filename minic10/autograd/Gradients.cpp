// The front end for gradients of tensors: it checks arguments, chooses the engine and passes them on.
#include <minic10/autograd/Engine.h>
#include <minic10/core/Host.h>

#include "autograd/Leaves.h"
#include "ops/Output.h"

MINIC10_BEGIN_NAMESPACE
namespace {

using autograd::Engine, autograd::GradientSlot, autograd::WeakTensor;

Engine& engine_for(const Tensor& tensor, const char* caller) {
  MINIC10_CHECK(tensor.defined(), caller, ": the tensor is undefined");
  if (tensor.has_trait(StorageImpl::kAttached) || (detail::is_called_by_torch() && !tensor.requires_grad()))
    return detail::installed_host->engine();
  return autograd::own_engine();
}

/// Torch's tensors whose gradient C++ may hold a reference to. Their slots are copies of what torch has, and
/// are renewed after each pass.
class Mirrors {
 public:
  static Mirrors& all() {
    static auto& instance = *new Mirrors;
    return instance;
  }

  void add(const Tensor& tensor) {
    const std::lock_guard lock(mutex_);
    if (autograd::impl_of(tensor).ensure_history().mirrors_torch) return;
    autograd::impl_of(tensor).history()->mirrors_torch = true;
    if (tensors_.size() == tensors_.capacity()) std::erase_if(tensors_, std::mem_fn(&WeakTensor::expired));
    tensors_.emplace_back(tensor.getIntrusivePtr());
  }

  void renew(Engine& engine) {
    std::unique_lock lock(mutex_);
    const std::vector<WeakTensor> known = tensors_;
    lock.unlock();
    for (const WeakTensor& weak : known)
      if (const Tensor tensor(weak.lock()); tensor.defined())
        autograd::store_gradient(tensor, engine.grad(tensor));
  }

 private:
  std::mutex mutex_;
  std::vector<WeakTensor> tensors_;
};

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

const Tensor& Tensor::grad() const& {
  static const Tensor none;
  if (&engine_for(*this, "grad") == &autograd::own_engine() && !impl_->history()) return none;
  return mutable_grad();
}

const GradientSlot& Tensor::mutable_grad() const& {
  Engine& engine = engine_for(*this, "mutable_grad");
  if (&engine != &autograd::own_engine()) {
    Mirrors::all().add(*this);
    autograd::store_gradient(*this, engine.grad(*this));
  }
  const std::lock_guard lock(impl_->ensure_history().grad_mutex);
  return autograd::slot_of(*this);
}

const GradientSlot Tensor::mutable_grad() const&& {
  GradientSlot slot(*impl_, *this);
  static_cast<Tensor&>(slot) = grad();
  return slot;
}

const GradientSlot& GradientSlot::operator=(const Tensor& gradient) const& {
  const Tensor owner(TensorImplPtr::reclaim_copy(owner_));
  Engine& engine = engine_for(owner, "mutable_grad");
  if (gradient.defined() || engine.grad(owner).defined()) engine.set_grad(owner, gradient);
  // This may be a slot that a temporary gave out.
  if (const Tensor& now = owner.grad(); !is_same(now)) ops::unconst(*this) = now;
  return *this;
}

std::shared_ptr<autograd::Node> Tensor::grad_fn() const {
  if (!requires_grad()) return nullptr;
  return engine_for(*this, "grad_fn").grad_fn(*this);
}

int64_t Tensor::output_nr() const {
  if (!requires_grad()) return 0;
  return engine_for(*this, "output_nr").output_number(*this);
}

Tensor Tensor::_base() const {
  MINIC10_CHECK(is_view(), "_base: the tensor is not a view");
  return engine_for(*this, "_base").view_base(*this);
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
  Engine& engine = engine_for(tensors[0], "backward");
  engine.accumulate({tensors, gradients, inputs, retain_graph.value_or(create_graph), create_graph});
  if (&engine != &own_engine()) Mirrors::all().renew(engine);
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
