// What records and walks the graph of gradients. `Tensor::backward`, `Function` and the rest of the front end
// only check their arguments and call this. Attached tensors have torch's engine, and all others minic10's
// own.
#pragma once

#include <minic10/autograd/Function.h>

MINIC10_BEGIN_NAMESPACE
namespace autograd {

class Engine {
 public:
  virtual void set_requires_grad(const Tensor& tensor, bool value) = 0;
  virtual Tensor grad(const Tensor& tensor) = 0;
  virtual void set_grad(const Tensor& tensor, const Tensor& gradient) = 0;
  virtual std::shared_ptr<Node> grad_fn(const Tensor& tensor) = 0;
  virtual void retain_grad(const Tensor& tensor) = 0;
  virtual bool retains_grad(const Tensor& tensor) = 0;
  virtual Tensor data(const Tensor& tensor) = 0;
  virtual void set_data(const Tensor& tensor, const Tensor& source) = 0;

  /// An undefined result leaves the gradient as it is.
  using Hook = std::function<Tensor(const Tensor&)>;
  virtual unsigned add_hook(const Tensor& tensor, Hook hook) = 0;
  virtual void remove_hook(const Tensor& tensor, unsigned position) = 0;

  struct Pass {
    TensorList outputs;
    TensorList output_gradients;  // one for each output; undefined stands for 1
    TensorList inputs;
    bool retain_graph, create_graph;
  };
  /// Adds to the `grad` of the pass's inputs, or of every leaf if it names none.
  virtual void accumulate(const Pass& pass) = 0;
  virtual variable_list gradients(const Pass& pass, bool allow_unused) = 0;

  /// Makes `call`, whose `forward` has run, the step from the inputs to the outputs. Returns the outputs.
  virtual variable_list record(std::shared_ptr<FunctionCall> call, TensorList inputs, TensorList outputs,
                               const AutogradContext::Marks& marks) = 0;

  virtual int64_t output_number(const Tensor& tensor) = 0;
  virtual Tensor view_base(const Tensor& view) = 0;

 protected:
  ~Engine() = default;
};

}  // namespace autograd
MINIC10_END_NAMESPACE
