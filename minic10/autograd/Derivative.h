// What codegen/derivative_sources.py makes of the `d` lines of the operator table, and what those can read.
#pragma once

#include <variant>

#include "autograd/Edges.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {

class Operands;

/// The gradient of one argument.
struct Formula {
  uint8_t argument;
  uint8_t reads_arguments, reads_results;  // a bit for each
  bool reads_geometry;                     // of the first argument
  Tensor (*of_tensor)(Operands&);
  variable_list (*of_list)(Operands&) = nullptr;
};

struct Derivative {
  const char* operator_name;
  const char* node_name;
  const char* types;  // a HostType for each argument
  ArrayRef<Formula> formulas;
  uint8_t constant_results;  // a bit for each

  /// Null if there is none.
  const Formula* formula_for(size_t argument) const {
    for (const Formula& formula : formulas)
      if (formula.argument == argument) return &formula;
    return nullptr;
  }
};

using Shapes = std::vector<std::vector<int64_t>>;
/// An argument or a result. A number that was not given, or anything that no formula reads, is a monostate.
using SavedValue = std::variant<std::monostate, SavedTensor, std::vector<SavedTensor>, Shapes, Geometry,
                                Scalar, int64_t, double, bool, std::vector<int64_t>, std::string>;

/// One call of an operator.
class OperatorNode final : public GraphNode {
 public:
  explicit OperatorNode(const Derivative& its_derivative) : derivative(its_derivative) {}
  std::string name() const override { return derivative.node_name; }
  void apply(const Step& step) override;
  void release() override;

  const Derivative& derivative;
  std::vector<SavedValue> saved;  // the arguments, and then the results
  uint8_t argument_count = 0;
  uint8_t reads_results = 0;
  bool has_saved_tensors = false;

 private:
  std::mutex mutex_;
  bool is_released_ = false;
};

/// The variables of a formula. ops/operators.txt describes them.
class Operands {
 public:
  Operands(const OperatorNode& node, const Step& step) : node_(node), step_(step) {}
  /// The gradient of one of the node's inputs.
  Tensor compute(const NodeInput& input);

  TensorList gradients() const { return {step_.output_gradients.data(), step_.output_gradients.size()}; }
  Tensor gradient_of(size_t argument);
  IntArrayRef sizes() const { return input_->sizes; }
  Tensor zeros() const;
  Tensor positions() const;

  Tensor result(size_t index) const { return tensor(node_.argument_count + index); }
  Tensor tensor(size_t index) const { return unpack(get<SavedTensor>(index)); }
  std::optional<Tensor> optional_tensor(size_t index) const;
  List<std::optional<Tensor>> indices(size_t index) const;
  const Shapes& shapes(size_t index) const { return get<Shapes>(index); }
  IntArrayRef integers(size_t index) const { return get<std::vector<int64_t>>(index); }
  template <class T>
  const T& get(size_t index) const {
    return std::get<T>(node_.saved[index]);
  }
  template <class T>
  std::optional<T> optional(size_t index) const {
    if (const T* value = std::get_if<T>(&node_.saved[index])) return *value;
    return std::nullopt;
  }

  /// Throws if any saved tensor has been written, whether or not a formula reads it.
  void check_saved() const;

 private:
  Tensor unpack(const SavedTensor& saved) const;

  const OperatorNode& node_;
  const Step& step_;
  const NodeInput* input_ = nullptr;
  // What has been computed last, since formulas build on each other, and one serves a whole list.
  std::optional<size_t> known_argument_;
  Tensor known_gradient_;
  variable_list list_gradients_;
};

}  // namespace autograd
MINIC10_END_NAMESPACE
