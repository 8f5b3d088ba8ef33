// One walk over the graph. It counts how many edges lead to each node, and runs a node once all of them have
// brought their gradients. All its state is its own, so threads may walk one graph, and a node may start a
// walk.
#include <memory_resource>
#include <queue>

#include "autograd/Edges.h"
#include "autograd/Leaves.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {
namespace {

struct Task {
  Task(NodePtr its_node, std::pmr::memory_resource* memory)
      : node(std::move(its_node)), gradients(node->output_count, memory), next(node->inputs.size(), memory) {}

  NodePtr node;
  std::pmr::vector<Tensor> gradients;
  std::pmr::vector<Task*> next;  // for each input; null where it has no edge
  size_t waiting_for = 0;
  bool runs = true;
  bool is_captured = false;

  bool is_wanted() const { return runs || is_captured; }
};

struct RunsLater {
  bool operator()(const Task* a, const Task* b) const { return a->node->sequence < b->node->sequence; }
};

/// What the pass starts from: its inputs are the tensors to differentiate.
struct Root final : GraphNode {
  std::string name() const override { return "torch::autograd::GraphRoot"; }
  void apply(const Step& step) override { std::ranges::move(seeds, step.input_gradients.begin()); }

  variable_list seeds;
};

std::shared_ptr<Root> make_root(const Engine::Pass& pass) {
  auto root = make_node<Root>();
  for (size_t i = 0; i < pass.outputs.size(); ++i) {
    const Tensor &output = pass.outputs[i], &seed = pass.output_gradients[i];
    Edge edge = edge_of(output);
    MINIC10_CHECK(edge.node, "element ", i, " of tensors does not require grad and does not have a grad_fn");
    MINIC10_CHECK(seed.defined() || output.numel() == 1,
                  "grad can be implicitly created only for scalar outputs; give one for shape ",
                  output.sizes());
    root->inputs.emplace_back(std::move(edge), output, i);
    root->seeds.push_back(seed.defined() ? seed : ones_like(output, {}, MemoryFormat::Contiguous));
  }
  return root;
}

void add_gradient(Tensor& total, Tensor gradient) {
  if (!total.defined())
    total = std::move(gradient);
  else if (!GradMode::is_enabled() && can_take_over(total))
    total.add_(gradient);
  else
    total = total + gradient;
}

class Walk {
 public:
  Walk(const Engine::Pass& pass, variable_list* captured) : pass_(pass), captured_(captured) {}

  void run() {
    Task& root = discover(make_root(pass_));
    if (!pass_.inputs.empty()) keep_only_paths_to_inputs();
    const AutoGradMode mode(pass_.create_graph);
    for (ready_.push(&root); !ready_.empty();) {
      Task& task = *ready_.top();
      ready_.pop();
      execute(task);
    }
  }

 private:
  /// Makes a task for each node, and lists each after all those that it leads to.
  Task& discover(const NodePtr& root) {
    Task& first = tasks_.try_emplace(root.get(), root, &memory_).first->second;
    std::vector<std::pair<Task*, size_t>> path{{&first, 0}};
    while (!path.empty()) {
      auto& [task, visited] = path.back();
      if (visited == task->next.size()) {
        leaves_first_.push_back(task);
        path.pop_back();
        continue;
      }
      const size_t index = visited++;
      const NodePtr& node = task->node->inputs[index].edge.node;
      if (!node) continue;
      const auto [entry, is_new] = tasks_.try_emplace(node.get(), node, &memory_);
      task->next[index] = &entry->second;
      ++entry->second.waiting_for;
      if (is_new) path.emplace_back(&entry->second, 0);
    }
    return first;
  }

  void keep_only_paths_to_inputs() {
    for (Task* task : leaves_first_) task->runs = false;
    for (size_t i = 0; i < pass_.inputs.size(); ++i) {
      const Tensor& input = pass_.inputs[i];
      MINIC10_CHECK(input.requires_grad(), "element ", i, " of the inputs does not require grad");
      const Edge edge = edge_of(input);
      if (!captured_) input.retain_grad();
      const auto found = tasks_.find(edge.node.get());
      if (found == tasks_.end()) continue;
      if (captured_) {
        found->second.is_captured = true;
        captures_.insert({&found->second, {edge.output, i}});
      } else {
        found->second.runs = true;
      }
    }
    for (Task* task : leaves_first_)
      task->runs |=
          std::ranges::any_of(task->next, [](const Task* next) { return next && next->is_wanted(); });
  }

  void execute(Task& task) {
    GraphNode& node = *task.node;
    if (!node.watchers.empty()) show_to_watchers(node, task.gradients);
    if (task.is_captured) {
      for (auto [capture, end] = captures_.equal_range(&task); capture != end; ++capture)
        (*captured_)[capture->second.position] = task.gradients[capture->second.output];
    }
    if (!task.runs) return;

    InlineVector<bool, 8> is_wanted;
    for (const Task* next : task.next) is_wanted.push_back(next && next->is_wanted());
    found_.assign(task.next.size(), Tensor());
    node.apply({task.node, task.gradients, is_wanted, found_});
    task.gradients.clear();
    if (!pass_.retain_graph) node.release();

    for (size_t i = 0; i < task.next.size(); ++i) {
      if (!is_wanted[i]) continue;
      Task& next = *task.next[i];
      if (found_[i].defined()) {
        fit_to_input(found_[i], node.inputs[i], node);
        add_gradient(next.gradients[node.inputs[i].edge.output], std::move(found_[i]));
      }
      if (--next.waiting_for == 0) ready_.push(&next);
    }
  }

  struct Capture {
    uint32_t output;
    size_t position;
  };

  const Engine::Pass& pass_;
  variable_list* captured_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<const GraphNode*, Task> tasks_{&memory_};
  std::vector<Task*> leaves_first_;
  std::unordered_multimap<const Task*, Capture> captures_;
  std::priority_queue<Task*, std::vector<Task*>, RunsLater> ready_;
  variable_list found_;
};

}  // namespace

void run_pass(const Engine::Pass& pass, variable_list* captured) { Walk(pass, captured).run(); }

}  // namespace autograd
MINIC10_END_NAMESPACE
