#include "autograd/Edges.h"

#include "autograd/Formulas.h"
#include "ops/Implementations.h"
#include "ops/Recording.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {
namespace {

using ViewKind = TensorImpl::ViewKind;

/// The history of a view whose base has been written.
class StridedWindow final : public GraphNode {
 public:
  StridedWindow(Geometry base, Geometry view) : base_(std::move(base)), view_(std::move(view)) {}
  std::string name() const override { return "AsStridedBackward0"; }

  void apply(const Step& step) override {
    if (!inputs.empty() && step.is_wanted[0] && step.output_gradients[0].defined())
      step.input_gradients[0] = as_strided_gradient(step.output_gradients[0], base_, view_);
  }

 private:
  Geometry base_, view_;
};

/// A write to a view, as a step of its base. Input 0 is the base as it was, and the rest are those of the
/// write.
class PartialWrite final : public GraphNode {
 public:
  PartialWrite(const Tensor& base, const Tensor& view, NodePtr write, size_t argument)
      : base_(base), view_(view), write_(std::move(write)), view_argument_(argument) {
    inputs.emplace_back(edge_of(base), base, 0);
    for (const NodeInput& input : write_->inputs)
      if (input.argument != view_argument_) inputs.push_back(input);
  }
  std::string name() const override { return "torch::autograd::CopySlices"; }
  void release() override { write_->release(); }
  void note_new_history(const NodePtr& window) { window_ = window; }

  void apply(const Step& step) override {
    const Tensor& gradient = step.output_gradients[0];
    if (!gradient.defined()) return;
    const Tensor whole = empty_strided(base_.sizes, base_.strides, gradient.options()).copy_(gradient);
    const Tensor part = whole.as_strided(view_.sizes, view_.strides, view_.offset - base_.offset);

    const size_t count = write_->inputs.size();
    InlineVector<size_t, 4> own_index;
    InlineVector<bool, 4> is_wanted;
    for (size_t i = 0, next = 1; i < count; ++i) {
      own_index.push_back(write_->inputs[i].argument == view_argument_ ? 0 : next++);
      is_wanted.push_back(step.is_wanted[own_index[i]]);
    }
    Tensor incoming = part.clone(MemoryFormat::Contiguous);
    variable_list found(count);
    write_->apply({written_view(step.producer, whole), {&incoming, 1}, is_wanted, found});

    for (size_t i = 0; i < count; ++i) step.input_gradients[own_index[i]] = std::move(found[i]);
    if (!step.is_wanted[0]) return;
    if (step.input_gradients[0].defined())
      part.copy_(step.input_gradients[0]);
    else
      part.zero_();
    step.input_gradients[0] = whole;
  }

 private:
  /// For a second derivative through the saved result of the write.
  NodePtr written_view(const NodePtr& self, const Tensor& like_base) const {
    if (NodePtr views_own = window_.lock()) return views_own;
    NodePtr window = make_node<StridedWindow>(base_, view_);
    window->inputs.emplace_back(Edge{self}, like_base, 0);
    return window;
  }

  Geometry base_, view_;
  NodePtr write_;
  std::weak_ptr<GraphNode> window_;
  size_t view_argument_;
};

[[noreturn]] void refuse_view(ViewKind kind, const char* what_happened) {
  const char* origin = "in no_grad mode";
  if (kind == ViewKind::OneOfSeveral) origin = "by an operator that returns multiple views";
  if (kind == ViewKind::FromFunction) origin = "inside a custom Function";
  MINIC10_FAIL("a view was created ", origin, " and ", what_happened,
               ", which gradients cannot follow; clone() it first");
}

void follow_base(const Tensor& view) {
  TensorImpl& impl = impl_of(view);
  if (!impl.is_stale_view() || (!has_producer(impl) && !impl.base()->requires_grad())) return;
  if (impl.view_kind() != ViewKind::Ordinary)
    refuse_view(impl.view_kind(), "its base has been modified inplace");
  const Tensor base = base_of(view);
  NodePtr window = make_node<StridedWindow>(Geometry(base), Geometry(view));
  if (Edge edge = edge_of(base); edge.node) window->inputs.emplace_back(std::move(edge), base, 0);
  replace_producer(view, {std::move(window)});
}

struct CurrentEdge {
  Edge edge;
  bool is_leaf = true;
};

CurrentEdge current_edge(const Tensor& tensor) {
  const TensorImpl& impl = impl_of(tensor);
  // Reading a view may renew its history, and threads may read one tensor.
  static std::mutex mutexes[16];
  std::unique_lock<std::mutex> lock;
  if (impl.base()) {
    lock = std::unique_lock(mutexes[reinterpret_cast<uintptr_t>(&impl) / sizeof impl % std::size(mutexes)]);
    follow_base(tensor);
  }
  const detail::History* history = impl.history();
  if (!history || !impl.requires_grad()) return {};
  return {{history->node, history->output}, history->is_leaf};
}

void tie_to(TensorImpl& impl, Edge edge) {
  detail::History& history = impl.ensure_history();
  history.node = std::move(edge.node);
  history.output = edge.output;
  history.is_leaf = false;
  if (!impl.base()) impl.set_requires_grad(true);  // other threads may be reading the flags of a view
  impl.mark_history_current();
}

void stop_retaining(const Tensor& tensor) {
  for (Watcher& watcher : impl_of(tensor).history()->node->watchers)
    if (watcher.retainer.lock() == tensor.getIntrusivePtr()) watcher.retainer.reset();
}

}  // namespace

Edge edge_of(const Tensor& tensor) { return current_edge(tensor).edge; }

NodePtr producer_of(const Tensor& tensor) {
  CurrentEdge current = current_edge(tensor);
  return current.is_leaf ? nullptr : std::move(current.edge.node);
}

void set_producer(const Tensor& tensor, Edge edge) {
  impl_of(tensor).set_requires_grad(true);
  tie_to(impl_of(tensor), std::move(edge));
}

void replace_producer(const Tensor& tensor, Edge edge) {
  detail::History& history = impl_of(tensor).ensure_history();
  history.hooks.reset();
  if (history.retains_grad) {
    stop_retaining(tensor);
    edge.node->watchers.push_back({edge.output, nullptr, WeakTensor(tensor.getIntrusivePtr())});
  }
  tie_to(impl_of(tensor), std::move(edge));
}

void clear_history(const Tensor& tensor) {
  impl_of(tensor).set_requires_grad(false);
  detail::History* history = impl_of(tensor).history();
  if (!history || history->is_leaf) return;
  if (std::exchange(history->retains_grad, false)) stop_retaining(tensor);
  history->node.reset();
  history->hooks.reset();
  history->output = 0;
  history->is_leaf = true;
}

void check_can_record_write(const Tensor& tensor) {
  const TensorImpl& impl = impl_of(tensor);
  if (impl.base()) {
    if (impl.view_kind() != ViewKind::Ordinary)
      refuse_view(impl.view_kind(), "is being modified inplace with grad mode enabled");
    MINIC10_CHECK(
        !impl.requires_grad() || producer_of(base_of(tensor)),
        "a view of a leaf Variable that requires grad is being used in an in-place operation; write "
        "under NoGradGuard, or clone() it first");
  }
  MINIC10_CHECK(!impl.requires_grad() || has_producer(impl),
                "a leaf Variable that requires grad is being used in an in-place operation; write under "
                "NoGradGuard, or clone() it first");
}

void record_write(const Tensor& tensor, Edge edge, size_t argument) {
  if (!impl_of(tensor).base()) return replace_producer(tensor, std::move(edge));
  const Tensor base = base_of(tensor);
  const auto write = make_node<PartialWrite>(base, tensor, std::move(edge.node), argument);
  replace_producer(base, {write});
  if (impl_of(tensor).is_stale_view()) write->note_new_history(edge_of(tensor).node);
}

SavedTensor::SavedTensor(const Tensor& tensor) : version_(impl_of(tensor).version()) {
  MINIC10_CHECK(!ops::is_own_inference_tensor(tensor),
                "inference tensors cannot be saved for backward; clone() it outside InferenceMode");
}

SavedTensor SavedTensor::input(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  SavedTensor saved(tensor);
  CurrentEdge current = current_edge(tensor);
  // Only a parameter is held. Another tensor may yet be written with this step's result, closing a cycle.
  if (current.is_leaf && current.edge.node) {
    saved.values_ = tensor;
  } else {
    saved.original_ = WeakTensor(tensor.getIntrusivePtr());
    saved.values_ = ops::detached(tensor);
    saved.edge_ = std::move(current.edge);
  }
  return saved;
}

SavedTensor SavedTensor::result(const Tensor& tensor, size_t output) {
  SavedTensor saved(tensor);
  saved.values_ = ops::detached(tensor);
  saved.edge_.output = uint32_t(output);
  saved.is_result_ = true;
  return saved;
}

Tensor SavedTensor::checked_original(const GraphNode& user) const {
  Tensor original(original_.lock());
  const uint32_t version = impl_of(original.defined() ? original : values_).version();
  MINIC10_CHECK(version == version_, "a ", values_.scalar_type(), " tensor of shape ", values_.sizes(),
                " that ", user.name(), " needs has been modified by an inplace operation: it is at version ",
                version, " and was saved at version ", version_, "; write to a clone() of it");
  return original;
}

Tensor SavedTensor::unpack(const GraphNode& user, const Step& step, With wanted) const {
  if (Tensor original = checked_original(user); original.defined()) return original;
  if (wanted == With::Values || (!edge_.node && !is_result_)) return values_;
  Tensor tensor = ops::detached(values_);
  set_producer(tensor, {is_result_ ? step.producer : edge_.node, edge_.output});
  return tensor;
}

void refuse_second_pass(const GraphNode& node) {
  MINIC10_FAIL("trying to backward through the graph a second time, but the saved tensors of ", node.name(),
               " have been freed; pass retain_graph=true the first time");
}

}  // namespace autograd

void ops::detach_impl(const Tensor& self) {
  MINIC10_CHECK(!self.unsafeGetTensorImpl()->base(), "a view cannot be detached in place; use detach()");
  autograd::clear_history(self);
}

MINIC10_END_NAMESPACE
