// An operation with a derivative of its own:
//
//   struct Square : Function<Square> {
//     static Tensor forward(AutogradContext* context, const Tensor& x);
//     static variable_list backward(AutogradContext* context, variable_list gradients);
//   };
//   Tensor y = Square::apply(x);
#pragma once

#include <minic10/core/Modes.h>
#include <minic10/ops/Boxing.h>
#include <minic10/util/FunctionRef.h>

#include <typeinfo>
#include <unordered_map>

MINIC10_BEGIN_NAMESPACE
namespace autograd {

using Variable = Tensor;
using variable_list = std::vector<Tensor>;
using tensor_list = std::vector<Tensor>;

MINIC10_CPU_API void backward(const variable_list& tensors, const variable_list& grad_tensors = {},
                              std::optional<bool> retain_graph = {}, bool create_graph = false,
                              const variable_list& inputs = {});
MINIC10_CPU_API variable_list grad(const variable_list& outputs, const variable_list& inputs,
                                   const variable_list& grad_outputs = {},
                                   std::optional<bool> retain_graph = {}, bool create_graph = false,
                                   bool allow_unused = false);

/// What `forward` leaves for `backward`.
class MINIC10_CPU_API AutogradContext {
 public:
  AutogradContext();
  AutogradContext(const AutogradContext&) = delete;
  ~AutogradContext();

  std::unordered_map<std::string, IValue> saved_data;

  void save_for_backward(variable_list tensors);
  void mark_dirty(const variable_list& inputs);
  void mark_non_differentiable(const variable_list& outputs);
  void set_materialize_grads(bool value) { marks_.materialize_grads = value; }

  /// Throws when one of them has been written since it was saved.
  variable_list get_saved_variables() const;
  /// `index` counts only the tensors among the arguments of `forward`.
  bool needs_input_grad(size_t index) const;
  /// Whether any does in these half-open ranges.
  bool needs_input_grad(std::initializer_list<std::pair<size_t, size_t>> ranges) const;

  struct Marks {
    variable_list to_save, dirty, non_differentiable;
    bool materialize_grads = true;
  };
  /// The engine's side of one run of `backward`.
  class Step {
   public:
    virtual variable_list saved_variables() const = 0;
    virtual bool needs_input_grad(size_t index) const = 0;

   protected:
    ~Step() = default;
  };

 private:
  friend class FunctionCall;
  Marks marks_;
  const Step* step_ = nullptr;
};

/// One use of a Function, with its type erased. The engine keeps it for as long as the graph lasts.
class MINIC10_CPU_API FunctionCall {
 public:
  using Backward = variable_list (*)(AutogradContext*, variable_list&);

  struct Inputs {
    void add(const Tensor& tensor);
    void add(const std::optional<Tensor>& tensor) {
      if (tensor && tensor->defined())
        add(*tensor);
      else
        is_tensor.push_back(false);
    }
    void add(const TensorList& list) {
      for (const Tensor& tensor : list) add(tensor);
    }
    template <class Other>
    void add(const Other&) {
      is_tensor.push_back(false);
    }

    variable_list tensors;
    InlineVector<bool, 16> is_tensor;
  };

  static variable_list apply(const std::type_info& function, const Inputs& inputs,
                             function_ref<variable_list(AutogradContext*)> forward, Backward backward);

  virtual ~FunctionCall() = default;
  virtual const std::string& name() const = 0;
  /// Returns a gradient for each tensor among the inputs.
  virtual variable_list backward(variable_list gradients, const AutogradContext::Step& step) = 0;

 private:
  class Implementation;
};

template <class T>
struct Function {
  template <class X = T, class... Args>
  static auto apply(Args&&... args) -> std::decay_t<decltype(X::forward(nullptr, std::declval<Args>()...))> {
    using Result = std::decay_t<decltype(X::forward(nullptr, std::declval<Args>()...))>;
    constexpr bool kIsOneTensor = std::is_same_v<Result, Tensor>;
    static_assert(kIsOneTensor || std::is_same_v<Result, variable_list>,
                  "forward returns a Tensor or a variable_list");

    FunctionCall::Inputs inputs;
    (inputs.add(args), ...);
    const auto forward = [&](AutogradContext* context) -> variable_list {
      if constexpr (kIsOneTensor)
        return variable_list(1, X::forward(context, std::forward<Args>(args)...));
      else
        return X::forward(context, std::forward<Args>(args)...);
    };
    const auto backward = [](AutogradContext* context, variable_list& gradients) -> variable_list {
      return X::backward(context, gradients);
    };
    variable_list results = FunctionCall::apply(typeid(X), inputs, forward, backward);
    if constexpr (kIsOneTensor)
      return std::move(results[0]);
    else
      return results;
  }
};

}  // namespace autograd
MINIC10_END_NAMESPACE
