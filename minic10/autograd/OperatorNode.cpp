// The backward half of an operator's step. Recording.cpp has the forward half.
#include "autograd/Derivative.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {

void OperatorNode::apply(const Step& step) {
  // Another thread's pass may release the saved tensors.
  std::unique_lock lock(mutex_, std::defer_lock);
  if (has_saved_tensors) lock.lock();
  if (is_released_) refuse_second_pass(*this);
  Operands operands(*this, step);
  if (has_saved_tensors) operands.check_saved();
  if (std::ranges::none_of(step.output_gradients, &Tensor::defined)) return;
  // From the back, so that a matrix can build on the gradient of the right-hand side that follows it.
  for (size_t i = inputs.size(); i-- > 0;)
    if (step.is_wanted[i]) step.input_gradients[i] = operands.compute(inputs[i]);
}

void OperatorNode::release() {
  if (!has_saved_tensors) return;
  const std::lock_guard lock(mutex_);
  saved.clear();
  is_released_ = true;
}

Tensor Operands::compute(const NodeInput& input) {
  const Formula* formula = node_.derivative.formula_for(input.argument);
  MINIC10_CHECK_WITH(NotImplementedError, formula, "the derivative for ", node_.derivative.operator_name,
                     " is not implemented for its argument ", input.argument);
  input_ = &input;
  if (formula->of_tensor) return gradient_of(input.argument);
  if (list_gradients_.empty()) list_gradients_ = formula->of_list(*this);
  return std::move(list_gradients_[input.element]);
}

Tensor Operands::gradient_of(size_t argument) {
  if (known_argument_ != argument) {
    known_gradient_ = node_.derivative.formula_for(argument)->of_tensor(*this);
    known_argument_ = argument;
  }
  return known_gradient_;
}

Tensor Operands::zeros() const {
  return minic10::zeros(sizes(), TensorOptions(input_->device).dtype(input_->dtype));
}

Tensor Operands::positions() const { return arange(checked_numel(sizes()), input_->device).view(sizes()); }

Tensor Operands::unpack(const SavedTensor& saved) const {
  return saved.unpack(node_, step_,
                      GradMode::is_enabled() ? SavedTensor::With::History : SavedTensor::With::Values);
}

std::optional<Tensor> Operands::optional_tensor(size_t index) const {
  if (std::holds_alternative<std::monostate>(node_.saved[index])) return std::nullopt;
  return tensor(index);
}

List<std::optional<Tensor>> Operands::indices(size_t index) const {
  List<std::optional<Tensor>> list;
  for (const SavedTensor& saved : get<std::vector<SavedTensor>>(index)) {
    list.push_back(std::nullopt);
    if (Tensor tensor = unpack(saved); tensor.defined()) list.back() = std::move(tensor);
  }
  return list;
}

void Operands::check_saved() const {
  for (const SavedValue& value : node_.saved)
    if (const auto* saved = std::get_if<SavedTensor>(&value)) saved->check_unchanged(node_);
}

}  // namespace autograd
MINIC10_END_NAMESPACE
