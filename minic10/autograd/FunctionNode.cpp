// A Function as a step of minic10's own graph.
#include <minic10/core/Host.h>

#include "autograd/Edges.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {
namespace {

std::optional<size_t> position_in(TensorList list, const Tensor& tensor) {
  for (size_t i = 0; i < list.size(); ++i)
    if (tensor.defined() && list[i].is_same(tensor)) return i;
  return std::nullopt;
}

class FunctionNode final : public GraphNode {
 public:
  FunctionNode(std::shared_ptr<FunctionCall> call, TensorList arguments, TensorList outputs,
               bool materializes)
      : call_(std::move(call)), argument_count_(arguments.size()) {
    output_count = uint32_t(outputs.size());
    for (size_t i = 0; i < arguments.size(); ++i)
      if (Edge edge = edge_of(arguments[i]); edge.node) inputs.emplace_back(std::move(edge), arguments[i], i);
    for (size_t i = 0; materializes && i < outputs.size(); ++i)
      if (outputs[i].defined()) blanks_.emplace_back(Edge(), outputs[i], i);
  }
  std::string name() const override { return call_->name(); }

  void save(const AutogradContext::Marks& marks) {
    for (const Tensor& tensor : marks.to_save) {
      if (producer_of(tensor).get() == this)
        saved_.push_back(SavedTensor::result(tensor, edge_of(tensor).output));
      else if (position_in(marks.dirty, tensor) && tensor.is_view() && tensor.requires_grad())
        saved_.push_back(SavedTensor::result(tensor, 0));
      else
        saved_.push_back(SavedTensor::input(tensor));
    }
  }
  void release() override {
    const std::lock_guard lock(mutex_);
    saved_.clear();
    is_released_ = true;
  }

  void apply(const Step& step) override {
    variable_list gradients(step.output_gradients.begin(), step.output_gradients.end());
    for (const NodeInput& blank : blanks_)
      if (!gradients[blank.argument].defined())
        gradients[blank.argument] = zeros(blank.sizes, TensorOptions(blank.device).dtype(blank.dtype));
    const variable_list found = call_->backward(std::move(gradients), Context(*this, step));
    for (size_t i = 0; i < inputs.size(); ++i) step.input_gradients[i] = found[inputs[i].argument];
  }

 private:
  class Context final : public AutogradContext::Step {
   public:
    Context(FunctionNode& node, const autograd::Step& step) : node_(node), step_(step) {}

    variable_list saved_variables() const override {
      const std::lock_guard lock(node_.mutex_);
      if (node_.is_released_) refuse_second_pass(node_);
      variable_list tensors;
      for (const SavedTensor& saved : node_.saved_)
        tensors.push_back(saved.unpack(node_, step_, SavedTensor::With::History));
      return tensors;
    }
    bool needs_input_grad(size_t index) const override {
      MINIC10_CHECK_INDEX(index < node_.argument_count_, "needs_input_grad: there is no tensor argument ",
                          index);
      for (size_t i = 0; i < node_.inputs.size(); ++i)
        if (node_.inputs[i].argument == index) return step_.is_wanted[i];
      return false;
    }

   private:
    FunctionNode& node_;
    const autograd::Step& step_;
  };

  std::shared_ptr<FunctionCall> call_;
  size_t argument_count_;
  std::vector<NodeInput> blanks_;  // what the gradient of an unused output looks like
  std::mutex mutex_;
  std::vector<SavedTensor> saved_;
  bool is_released_ = false;
};

Tensor unrecorded_view(const Tensor& tensor) {
  const NoGradGuard no_grad;
  return tensor.alias();
}

Tensor without_gradient(const Tensor& output, bool is_input, bool is_written) {
  if (!output.requires_grad()) return is_input && !is_written ? unrecorded_view(output) : output;
  if (is_input) return output.detach();
  if (!output.is_view()) clear_history(output);
  return output;
}

}  // namespace

variable_list record_function(std::shared_ptr<FunctionCall> call, TensorList inputs, TensorList outputs,
                              const AutogradContext::Marks& marks) {
  std::shared_ptr<FunctionNode> node;
  if (detail::thread_state().records() && std::ranges::any_of(inputs, &Tensor::requires_grad))
    node = make_node<FunctionNode>(std::move(call), inputs, outputs, marks.materialize_grads);
  for (const Tensor& written : marks.dirty) {
    MINIC10_CHECK(position_in(outputs, written), "mark_dirty: forward must return each tensor that it marks");
    increment_version(written);
  }

  variable_list results = outputs.vec();
  for (size_t i = 0; i < results.size(); ++i) {
    Tensor& result = results[i];
    if (!result.defined()) continue;
    const std::optional<size_t> argument = position_in(inputs, result);
    const bool is_written = position_in(marks.dirty, result).has_value();
    if (!node || !result.is_floating_point() || position_in(marks.non_differentiable, result)) {
      result = without_gradient(result, argument.has_value(), is_written);
    } else if (is_written) {
      check_can_record_write(result);
      MINIC10_CHECK(!result.is_view() || results.size() == 1,
                    "mark_dirty: a Function that writes to a view must have no other output");
      record_write(result, {node, uint32_t(i)}, argument.value_or(inputs.size()));
    } else {
      if (argument) result = unrecorded_view(result);
      set_producer(result, {node, uint32_t(i)});
    }
    if (result.is_view() && !(argument && is_written))
      impl_of(result).set_view_kind(TensorImpl::ViewKind::FromFunction);
  }
  if (node) node->save(marks);
  return results;
}

}  // namespace autograd
MINIC10_END_NAMESPACE
