// autograd::Engine on torch's engine, through torch_host/autograd.py.
#include <minic10/autograd/Engine.h>

#include "python/TorchValues.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

using autograd::variable_list;

IValue read(const char* function, const Stack& arguments) {
  return call_torch_host(function, arguments, TorchArguments::Effect::Reads);
}
IValue change(const char* function, const Stack& arguments) {
  return call_torch_host(function, arguments, TorchArguments::Effect::Changes);
}

/// The engine runs Python hooks, which must see __torch_function__ as it is, and may change any tensor.
IValue run_engine(const char* function, const Stack& arguments) {
  IValue result = call_torch_host(function, arguments, TorchArguments::Effect::Reads, false);
  in_torch(end_epoch);
  return result;
}

class NamedNode final : public autograd::Node {
 public:
  explicit NamedNode(std::string name) : name_(std::move(name)) {}
  std::string name() const override { return name_; }

 private:
  std::string name_;
};

class TorchStep final : public autograd::AutogradContext::Step {
 public:
  explicit TorchStep(IValue context) : context_(std::move(context)) {}
  variable_list saved_variables() const override {
    return call_torch_host("get_attribute", {context_, "saved_tensors"}, TorchArguments::Effect::Reads, false)
        .toTensorVector();
  }
  bool needs_input_grad(size_t index) const override {
    return read("needs_input_grad", {context_, index}).toBool();
  }

 private:
  IValue context_;
};

/// A function for torch's engine to call. As under libtorch, it runs without the GIL.
IValue callback(std::function<IValue(const Stack&)> function) {
  return in_torch([&] {
    return to_opaque(
        make_callable([function = std::move(function)](ArrayRef<PyObject*> positional, PyObject*) {
          Stack arguments;
          for (PyObject* object : positional) arguments.push_back(from_torch(object));
          IValue result;
          {
            const WithoutGil unlocked;
            result = function(arguments);
          }
          report_writes();
          return TorchArguments(TorchArguments::Effect::Reads).of(result);
        }));
  });
}

class TorchEngine final : public autograd::Engine {
 public:
  void set_requires_grad(const Tensor& tensor, bool value) override {
    change("set_requires_grad", {tensor, value});
  }
  Tensor grad(const Tensor& tensor) override { return read("get_attribute", {tensor, "grad"}).to<Tensor>(); }
  void set_grad(const Tensor& tensor, const Tensor& gradient) override {
    read("set_attribute", {tensor, "grad", gradient});
  }
  std::shared_ptr<autograd::Node> grad_fn(const Tensor& tensor) override {
    const IValue name = read("grad_fn_name", {tensor});
    if (name.isNone()) return nullptr;
    return std::make_shared<NamedNode>(name.toStringRef());
  }
  void retain_grad(const Tensor& tensor) override { read("retain_grad", {tensor}); }
  bool retains_grad(const Tensor& tensor) override {
    return read("get_attribute", {tensor, "retains_grad"}).toBool();
  }
  Tensor data(const Tensor& tensor) override { return read("get_attribute", {tensor, "data"}).toTensor(); }
  void set_data(const Tensor& tensor, const Tensor& source) override {
    change("set_attribute", {tensor, "data", source});
  }

  unsigned add_hook(const Tensor& tensor, Hook hook) override {
    const auto run = [hook = std::move(hook)](const Stack& arguments) {
      return hook(arguments[0].to<Tensor>());
    };
    return unsigned(read("add_hook", {tensor, callback(run)}).toInt());
  }
  void remove_hook(const Tensor& tensor, unsigned position) override {
    read("remove_hook", {tensor, position});
  }

  void accumulate(const Pass& pass) override {
    run_engine("accumulate",
               {pass.outputs, pass.output_gradients, pass.inputs, pass.retain_graph, pass.create_graph});
  }
  variable_list gradients(const Pass& pass, bool allow_unused) override {
    return run_engine("gradients", {pass.outputs, pass.output_gradients, pass.inputs, pass.retain_graph,
                                    pass.create_graph, allow_unused})
        .toTensorVector();
  }

  variable_list record(std::shared_ptr<autograd::FunctionCall> call, TensorList inputs, TensorList outputs,
                       const autograd::AutogradContext::Marks& marks) override {
    const auto backward = [call](const Stack& arguments) {
      return call->backward(arguments[1].toTensorVector(), TorchStep(arguments[0]));
    };
    const Stack arguments{call->name(),  inputs,      callback(backward),       outputs,
                          marks.to_save, marks.dirty, marks.non_differentiable, marks.materialize_grads};
    return call_torch_host("record", arguments, TorchArguments::Effect::Changes, false).toTensorVector();
  }

  int64_t output_number(const Tensor& tensor) override {
    return read("get_attribute", {tensor, "output_nr"}).toInt();
  }
  Tensor view_base(const Tensor& view) override { return read("get_attribute", {view, "_base"}).toTensor(); }
};

}  // namespace

autograd::Engine& torch_engine() {
  static auto* engine = new TorchEngine;
  return *engine;
}

}  // namespace python
MINIC10_END_NAMESPACE
