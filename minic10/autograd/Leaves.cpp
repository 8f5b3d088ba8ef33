#include "autograd/Leaves.h"

#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {
namespace {

/// A leaf's gradient has the leaf's strides if that is dense, and is contiguous otherwise.
bool has_layout_for(const Tensor& gradient, const Tensor& leaf) {
  if (!leaf.is_non_overlapping_and_dense()) return gradient.is_contiguous();
  for (int64_t d = 0; d < leaf.dim(); ++d)
    if (leaf.sizes()[d] != 1 && leaf.strides()[d] != gradient.strides()[d]) return false;
  return true;
}

Tensor first_gradient(const Tensor& gradient, const Tensor& leaf) {
  if (!GradMode::is_enabled() && can_take_over(gradient) && has_layout_for(gradient, leaf))
    return ops::detached(gradient);
  if (!leaf.is_non_overlapping_and_dense()) return gradient.clone(MemoryFormat::Contiguous);
  return empty_strided(leaf.sizes(), leaf.strides(), gradient.options()).copy_(gradient);
}

class Accumulator final : public GraphNode {
 public:
  // It runs as soon as it can, which frees the gradient early.
  explicit Accumulator(const Tensor& leaf) : GraphNode(UINT64_MAX), leaf_(leaf.getIntrusivePtr()) {}
  std::string name() const override { return "torch::autograd::AccumulateGrad"; }

  void apply(const Step& step) override {
    const Tensor leaf(leaf_.lock());
    const Tensor& gradient = step.output_gradients[0];
    if (!gradient.defined() || !leaf.requires_grad()) return;
    MINIC10_CHECK(gradient.is_same_size(leaf), "a leaf had shape ", gradient.sizes(),
                  " when it was used, and has ", leaf.sizes(), " now");
    const std::lock_guard lock(impl_of(leaf).history()->grad_mutex);
    Tensor& total = slot_of(leaf);
    if (!total.defined())
      total = first_gradient(gradient, leaf);
    else if (GradMode::is_enabled())
      total = total + gradient;
    else
      total.add_(gradient);
  }

 private:
  WeakTensor leaf_;
};

void run_hooks(const HookList& list, Tensor& gradient) {
  // A hook may add or remove hooks, itself among them.
  for (size_t i = 0; i < list.hooks.size(); ++i) {
    const std::shared_ptr<Engine::Hook> hook = list.hooks[i];
    Tensor replacement = hook ? (*hook)(gradient) : Tensor();
    if (!replacement.defined()) continue;
    MINIC10_CHECK(gradient.defined(), "hook ", i, " returned a gradient where there was none");
    MINIC10_CHECK(replacement.is_same_size(gradient) && replacement.options().type_equal(gradient.options()),
                  "hook ", i, " changed the gradient from ", gradient.toString(), gradient.sizes(), " to ",
                  replacement.toString(), replacement.sizes());
    gradient = std::move(replacement);
  }
}

void retain(const Tensor& tensor, const Tensor& gradient) {
  if (!tensor.defined() || !gradient.defined()) return;
  const std::lock_guard lock(impl_of(tensor).history()->grad_mutex);
  Tensor& total = slot_of(tensor);
  total = total.defined() ? total + gradient : gradient.clone(MemoryFormat::Contiguous);
}

}  // namespace

GradientSlot& slot_of(const Tensor& tensor) {
  std::shared_ptr<TensorBase>& slot = impl_of(tensor).history()->grad;
  if (!slot) slot = std::make_shared<GradientSlot>(impl_of(tensor));
  return static_cast<GradientSlot&>(*slot);
}

void store_gradient(const Tensor& tensor, Tensor gradient) {
  const std::lock_guard lock(impl_of(tensor).history()->grad_mutex);
  Tensor& kept = slot_of(tensor);
  // Other threads may be reading it. The old one is freed after the lock, since that can run a user's code.
  if (!kept.is_same(gradient)) std::swap(kept, gradient);
}

NodePtr make_accumulator(const Tensor& leaf) { return make_node<Accumulator>(leaf); }

bool can_take_over(const Tensor& gradient) {
  const StorageImpl& storage = *gradient.storage().unsafeGetStorageImpl();
  // Borrowed memory is never resizable.
  return gradient.use_count() == 1 && gradient.storage().unique() && storage.resizable() &&
         !storage.owner() && !storage.traits() && !gradient.requires_grad() &&
         gradient.is_non_overlapping_and_dense();
}

void show_to_watchers(const GraphNode& node, std::span<Tensor> gradients) {
  const std::vector<Watcher> watchers = node.watchers;
  for (const Watcher& watcher : watchers)
    if (watcher.hooks) run_hooks(*watcher.hooks, gradients[watcher.output]);
  for (const Watcher& watcher : watchers) retain(Tensor(watcher.retainer.lock()), gradients[watcher.output]);
}

}  // namespace autograd
MINIC10_END_NAMESPACE
