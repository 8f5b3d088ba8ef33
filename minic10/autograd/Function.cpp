#include <cxxabi.h>
#include <minic10/autograd/Engine.h>
#include <minic10/core/Host.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "autograd/Graph.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {
namespace {

const std::string& node_name(const std::type_info& function) {
  thread_local std::unordered_map<const std::type_info*, std::string> known;
  std::string& name = known[&function];
  if (name.empty()) {
    const std::unique_ptr<char, void (*)(void*)> readable(
        abi::__cxa_demangle(function.name(), nullptr, nullptr, nullptr), std::free);
    name = str("torch::autograd::CppNode<", readable ? readable.get() : function.name(), '>');
  }
  return name;
}

/// What `forward` can learn of the gradients to come.
class BeforeBackward final : public AutogradContext::Step {
 public:
  explicit BeforeBackward(TensorList inputs) : inputs_(inputs) {}
  variable_list saved_variables() const override { return {}; }
  bool needs_input_grad(size_t index) const override {
    MINIC10_CHECK(records_, "needs_input_grad: this call of forward is not recorded");
    return inputs_.at(index).requires_grad();
  }

 private:
  TensorList inputs_;
  bool records_ = GradMode::is_enabled() && std::ranges::any_of(inputs_, &Tensor::requires_grad);
};

bool is_torchs(TensorList inputs) {
  return detail::is_called_by_torch() || std::ranges::any_of(inputs, [](const Tensor& input) {
           return input.has_trait(StorageImpl::kAttached);
         });
}

bool torch_must_record(TensorList inputs, TensorList outputs, const AutogradContext::Marks& marks) {
  const detail::ThreadState state = detail::effective_state();
  if (state.grad_enabled && std::ranges::any_of(inputs, &Tensor::requires_grad)) return true;
  if (state.caller != detail::Caller::Torch) return false;
  // Even without a graph, written inputs get a new version, and an input that is returned becomes a view.
  return state.in_mode || !marks.dirty.empty() || std::ranges::any_of(outputs, [&](const Tensor& output) {
           return output.requires_grad() ||
                  std::ranges::any_of(inputs, [&](const Tensor& input) { return input.is_same(output); });
         });
}

}  // namespace

AutogradContext::AutogradContext() = default;
AutogradContext::~AutogradContext() = default;

void AutogradContext::save_for_backward(variable_list tensors) { marks_.to_save = std::move(tensors); }
void AutogradContext::mark_dirty(const variable_list& inputs) { marks_.dirty = inputs; }
void AutogradContext::mark_non_differentiable(const variable_list& outputs) {
  marks_.non_differentiable = outputs;
}

variable_list AutogradContext::get_saved_variables() const {
  if (!step_) return {};
  return step_->saved_variables();
}

bool AutogradContext::needs_input_grad(size_t index) const {
  MINIC10_CHECK(step_, "needs_input_grad: this is known only in forward and backward");
  return step_->needs_input_grad(index);
}

bool AutogradContext::needs_input_grad(std::initializer_list<std::pair<size_t, size_t>> ranges) const {
  for (const auto& [first, end] : ranges)
    for (size_t index = first; index < end; ++index)
      if (needs_input_grad(index)) return true;
  return false;
}

void FunctionCall::Inputs::add(const Tensor& tensor) {
  is_tensor.push_back(true);
  tensors.push_back(tensor);
}

class FunctionCall::Implementation final : public FunctionCall {
 public:
  Implementation(const std::type_info& function, const Inputs& inputs, Backward backward)
      : name_(node_name(function)), is_tensor_(inputs.is_tensor), backward_(backward) {}

  AutogradContext* context() { return &context_; }
  const std::string& name() const override { return name_; }

  variable_list backward(variable_list gradients, const AutogradContext::Step& step) override {
    // Threads that share a retained graph share the context too.
    const std::lock_guard lock(mutex_);
    struct Restore {
      const AutogradContext::Step *&slot, *before;
      ~Restore() { slot = before; }
    } restore{context_.step_, std::exchange(context_.step_, &step)};
    return for_tensor_inputs(backward_(&context_, gradients));
  }

 private:
  variable_list for_tensor_inputs(variable_list all) const {
    const size_t wanted = is_tensor_.size();
    if (all.size() > wanted &&
        std::none_of(all.begin() + ptrdiff_t(wanted), all.end(), std::mem_fn(&Tensor::defined)))
      all.resize(wanted);
    MINIC10_CHECK(all.size() == wanted, "function ", name_,
                  " returned an incorrect number of gradients (expected ", wanted, ", got ", all.size(), ")");
    variable_list chosen;
    for (size_t i = 0; i < wanted; ++i) {
      MINIC10_CHECK(is_tensor_[i] || !all[i].defined(), "function ", name_,
                    " returned a gradient at position ", i + 1,
                    ", where the argument of forward was not a tensor");
      if (is_tensor_[i]) chosen.push_back(std::move(all[i]));
    }
    return chosen;
  }

  std::string name_;
  InlineVector<bool, 16> is_tensor_;
  Backward backward_;
  AutogradContext context_;
  std::recursive_mutex mutex_;
};

variable_list FunctionCall::apply(const std::type_info& function, const Inputs& inputs,
                                  function_ref<variable_list(AutogradContext*)> forward, Backward backward) {
  const auto call = std::make_shared<Implementation>(function, inputs, backward);
  variable_list outputs;
  {
    const BeforeBackward step(inputs.tensors);
    const NoGradGuard no_grad;
    call->context()->step_ = &step;
    outputs = forward(call->context());
    call->context()->step_ = nullptr;
  }
  const AutogradContext::Marks marks = std::exchange(call->context()->marks_, {});
  if (!is_torchs(inputs.tensors)) return own_engine().record(call, inputs.tensors, outputs, marks);
  if (!torch_must_record(inputs.tensors, outputs, marks)) return outputs;
  return detail::installed_host->engine().record(call, inputs.tensors, outputs, marks);
}

}  // namespace autograd
MINIC10_END_NAMESPACE
