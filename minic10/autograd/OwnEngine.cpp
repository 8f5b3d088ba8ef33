// autograd::Engine where there is no torch.
#include <minic10/core/Host.h>

#include "autograd/Edges.h"
#include "autograd/Leaves.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {
namespace {

class OwnEngine final : public Engine {
 public:
  void set_requires_grad(const Tensor& tensor, bool value) override {
    if (producer_of(tensor)) {
      MINIC10_CHECK(value, "requires_grad: only a leaf can stop requiring grad; use detach()");
      return;
    }
    if (value) {
      MINIC10_CHECK(tensor.is_floating_point(),
                    "requires_grad: only floating point tensors can require gradients, not ",
                    tensor.scalar_type());
      MINIC10_CHECK(
          !tensor.is_inference() || InferenceMode::is_enabled(),
          "requires_grad: an inference tensor cannot require grad outside InferenceMode; clone() it first");
      detail::History& history = impl_of(tensor).ensure_history();
      if (!history.node) history.node = make_accumulator(tensor);
    }
    impl_of(tensor).set_requires_grad(value);
  }

  Tensor grad(const Tensor& tensor) override {
    detail::History* history = impl_of(tensor).history();
    if (!history) return {};
    const std::lock_guard lock(history->grad_mutex);
    return slot_of(tensor);
  }
  void set_grad(const Tensor& tensor, const Tensor& gradient) override {
    impl_of(tensor).ensure_history();
    store_gradient(tensor, gradient);
  }
  std::shared_ptr<Node> grad_fn(const Tensor& tensor) override { return producer_of(tensor); }

  void retain_grad(const Tensor& tensor) override {
    MINIC10_CHECK(tensor.requires_grad(), "retain_grad: the tensor does not require grad");
    if (!has_producer(impl_of(tensor))) return;
    const Edge edge = edge_of(tensor);
    if (!std::exchange(impl_of(tensor).history()->retains_grad, true))
      edge.node->watchers.push_back({edge.output, nullptr, WeakTensor(tensor.getIntrusivePtr())});
  }
  bool retains_grad(const Tensor& tensor) override {
    return impl_of(tensor).history() && impl_of(tensor).history()->retains_grad;
  }

  Tensor data(const Tensor& tensor) override {
    Tensor result = ops::detached(tensor);
    impl_of(result).use_own_counter(0);
    return result;
  }
  void set_data(const Tensor& tensor, const Tensor& source) override {
    MINIC10_CHECK(source.defined() && source.device().type() == tensor.device().type(),
                  "set_data: the new data is undefined, or on another kind of device");
    MINIC10_CHECK(source.is_floating_point() || !tensor.requires_grad(),
                  "set_data: a tensor that requires grad cannot take data of type ", source.scalar_type());
    impl_of(tensor).set_dtype(source.scalar_type());
    ops::adopt_view(tensor, source);
  }

  unsigned add_hook(const Tensor& tensor, Hook hook) override {
    MINIC10_CHECK(tensor.requires_grad(), "register_hook: the tensor does not require grad");
    const Edge edge = edge_of(tensor);
    std::shared_ptr<HookList>& list = impl_of(tensor).ensure_history().hooks;
    if (!list) {
      list = std::make_shared<HookList>();
      if (edge.node) edge.node->watchers.push_back({edge.output, list, {}});
    }
    list->hooks.push_back(std::make_shared<Hook>(std::move(hook)));
    return unsigned(list->hooks.size() - 1);
  }
  void remove_hook(const Tensor& tensor, unsigned position) override {
    const detail::History* history = impl_of(tensor).history();
    MINIC10_CHECK(history && history->hooks && position < history->hooks->hooks.size(),
                  "remove_hook: there is no hook at position ", position);
    history->hooks->hooks[position].reset();
  }

  void accumulate(const Pass& pass) override { run_pass(pass, nullptr); }
  variable_list gradients(const Pass& pass, bool allow_unused) override {
    MINIC10_CHECK(!pass.inputs.empty(), "grad: the list of inputs is empty");
    variable_list found(pass.inputs.size());
    run_pass(pass, &found);
    for (size_t i = 0; i < found.size(); ++i)
      MINIC10_CHECK(allow_unused || found[i].defined(), "grad: element ", i,
                    " of the inputs appears to not have been used in the graph; pass allow_unused=true if it "
                    "may not be");
    return found;
  }

  variable_list record(std::shared_ptr<FunctionCall> call, TensorList inputs, TensorList outputs,
                       const AutogradContext::Marks& marks) override {
    return record_function(std::move(call), inputs, outputs, marks);
  }

  int64_t output_number(const Tensor& tensor) override { return edge_of(tensor).output; }
  Tensor view_base(const Tensor& view) override { return base_of(view); }
};

}  // namespace

Engine& own_engine() {
  static constinit OwnEngine engine;
  return engine;
}

}  // namespace autograd
MINIC10_END_NAMESPACE
