// The forward half of an operator's step: it ties the node to the arguments, and saves what the formulas
// read.
#include "ops/Recording.h"

#include <bit>

#include "autograd/Derivative.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

using autograd::OperatorNode;
using autograd::SavedTensor;
using autograd::SavedValue;
using detail::HostType;

template <class T>
const T& at(const void* address) {
  return *static_cast<const T*>(address);
}

TensorList tensors_at(HostType type, const void* address) {
  if (type == HostType::Tensor) return at<Tensor>(address);
  if (type == HostType::TensorList) return at<TensorList>(address);
  if (type == HostType::OptionalTensor && at<std::optional<Tensor>>(address))
    return *at<std::optional<Tensor>>(address);
  return {};
}

template <class T, class Stored = T>
SavedValue if_given(const void* address) {
  if (const std::optional<T>& value = at<std::optional<T>>(address)) return Stored(*value);
  return {};
}

SavedValue saved_argument(HostType type, const void* address) {
  switch (type) {
    case HostType::Tensor:
    case HostType::OptionalTensor: {
      const TensorList given = tensors_at(type, address);
      if (given.empty() || !given[0].defined()) return {};
      return SavedTensor::input(given[0]);
    }
    case HostType::TensorList: {
      autograd::Shapes shapes;
      for (const Tensor& tensor : at<TensorList>(address)) shapes.push_back(tensor.sizes().vec());
      return shapes;
    }
    case HostType::OptionalTensorList: {
      std::vector<SavedTensor> indices;
      for (const auto& index : at<List<std::optional<Tensor>>>(address))
        indices.push_back(SavedTensor::input(index.value_or(Tensor())));
      return indices;
    }
    case HostType::Scalar: return at<Scalar>(address);
    case HostType::OptionalScalar: return if_given<Scalar>(address);
    case HostType::Int: return at<int64_t>(address);
    case HostType::OptionalInt: return if_given<int64_t>(address);
    case HostType::IntList: return at<IntArrayRef>(address).vec();
    case HostType::OptionalIntList: return at<OptionalIntArrayRef>(address).value_or(IntArrayRef()).vec();
    case HostType::Float: return at<double>(address);
    case HostType::Bool: return at<bool>(address);
    case HostType::String: return std::string(at<std::string_view>(address));
    case HostType::OptionalString: return if_given<std::string_view, std::string>(address);
    default: throw InternalError("a derivative reads an argument of a type that cannot be saved");
  }
}

void tie_to_arguments(OperatorNode& node, ArrayRef<const void*> arguments) {
  node.inputs.reserve(std::min<size_t>(arguments.size(), 2));
  for (size_t i = 0; i < arguments.size(); ++i) {
    const TensorList tensors = tensors_at(HostType(node.derivative.types[i]), arguments[i]);
    for (size_t element = 0; element < tensors.size(); ++element) {
      if (!has_history(tensors[element])) continue;
      if (autograd::Edge edge = autograd::edge_of(tensors[element]); edge.node)
        node.inputs.emplace_back(std::move(edge), tensors[element], i, element);
    }
  }
}

void save_arguments(OperatorNode& node, ArrayRef<const void*> arguments, Recording::Form form) {
  unsigned reads = 0;
  bool reads_geometry = false;
  for (const autograd::NodeInput& input : node.inputs) {
    const autograd::Formula* formula = node.derivative.formula_for(input.argument);
    if (!formula) continue;
    reads |= formula->reads_arguments;
    reads_geometry |= formula->reads_geometry;
  }
  // libtorch saves a result whichever argument needs it, and so refuses a later write to it.
  for (const autograd::Formula& formula : node.derivative.formulas)
    node.reads_results |= formula.reads_results;
  if (reads == 0 && node.reads_results == 0) return;
  node.argument_count = uint8_t(arguments.size());
  node.saved.resize(arguments.size() + std::bit_width(node.reads_results));
  if (reads_geometry) node.saved[0] = autograd::Geometry(at<Tensor>(arguments[0]));
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!(reads >> i & 1)) continue;
    if (i == 0 && form == Recording::Form::InPlace)
      node.saved[i] = SavedTensor::input(at<Tensor>(arguments[0]).clone());
    else
      node.saved[i] = saved_argument(HostType(node.derivative.types[i]), arguments[i]);
    node.has_saved_tensors |= std::holds_alternative<SavedTensor>(node.saved[i]) ||
                              std::holds_alternative<std::vector<SavedTensor>>(node.saved[i]);
  }
}

void save_results(OperatorNode& node, TensorList results) {
  for (size_t i = 0; node.reads_results >> i; ++i) {
    if (!(node.reads_results >> i & 1)) continue;
    const bool is_differentiable = has_history(results[i]);
    node.saved[node.argument_count + i] =
        is_differentiable ? SavedTensor::result(results[i], i) : SavedTensor::input(results[i]);
    node.has_saved_tensors = true;
  }
}

}  // namespace

void refuse_out_with_gradients() {
  MINIC10_FAIL(
      "functions with out=... arguments don't support automatic differentiation, and an argument requires "
      "grad");
}

Recording::Recording(const autograd::Derivative& derivative, Addresses arguments, Form form)
    : first_argument_(*arguments.begin()), form_(form) {
  MINIC10_CHECK(!detail::is_called_by_torch(), detail::kOwnGradientInsideTorch);
  if (form == Form::NewResult || at<Tensor>(first_argument_).is_floating_point()) {
    if (form != Form::NewResult) autograd::check_can_record_write(at<Tensor>(first_argument_));
    node_ = autograd::make_node<OperatorNode>(derivative);
    tie_to_arguments(*node_, arguments);
    save_arguments(*node_, arguments, form);
  }
  state_.is_inside_recorded_operator = true;
}

Recording::~Recording() { state_.is_inside_recorded_operator = false; }

void Recording::finish_each(TensorList results) {
  node_->output_count = uint32_t(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const bool is_constant = i < 8 && node_->derivative.constant_results >> i & 1;
    if (results[i].is_floating_point() && !is_constant)
      autograd::set_producer(results[i], {node_, uint32_t(i)});
  }
  save_results(*node_, results);
}

Tensor Recording::finish(Tensor result) {
  // `to` returns its argument when there is nothing to convert.
  if (HostType(node_->derivative.types[0]) != HostType::Tensor ||
      !result.is_same(at<Tensor>(first_argument_)))
    finish_each(result);
  return result;
}

std::vector<Tensor> Recording::finish(std::vector<Tensor> results) {
  finish_each(results);
  return results;
}

Tensor& Recording::finish_write(Tensor& self) {
  if (!node_) return self;
  if (form_ == Form::NewGeometry)
    autograd::replace_producer(self, {node_});
  else
    autograd::record_write(self, {node_}, 0);
  save_results(*node_, self);
  return self;
}

}  // namespace ops
MINIC10_END_NAMESPACE
