// The public operators. Each checks where its tensors are and whether to record the call, and then calls its
// implementation, the host or the dispatcher. See Note [Built-in operators skip the table] and Note [Errors
// name the operator].
#include <minic10/ops/Boxing.h>

#include <algorithm>

#include "ops/Implementations.h"
#include "ops/Recording.h"

MINIC10_BEGIN_NAMESPACE

#include "DerivativeDeclarations.inc"

namespace ops {
namespace {

MINIC10_INLINE_CALLEES bool is_on_cpu(const Tensor& tensor) {
  return tensor.key_set() == DispatchKeySet(DispatchKey::CPU);
}
bool is_on_cpu(TensorOptions options) { return options.device().is_cpu(); }
bool is_on_cpu(const std::optional<Tensor>& tensor) {
  return !tensor || !tensor->defined() || is_on_cpu(*tensor);
}
template <class Tensors, class = typename Tensors::iterator>
bool is_on_cpu(const Tensors& tensors) {
  return std::all_of(tensors.begin(), tensors.end(), [](const auto& tensor) { return is_on_cpu(tensor); });
}

void require_defined(TensorList tensors) {
  for (const Tensor& tensor : tensors) MINIC10_CHECK(tensor.defined(), "a tensor argument is undefined");
}

/// libtorch's `to` has no use for the flag, and says so.
void refuse_requires_grad(TensorOptions options) {
  MINIC10_CHECK(!options.requires_grad(),
                "to: the options may not set requires_grad; call requires_grad_() on the result");
}

Stack call_boxed(const char* name, const char* overload, Stack stack) {
  const OperatorHandle op = Dispatcher::singleton().findSchemaOrThrow(str("aten::", name).c_str(), overload);
  for (size_t i = 0; i < stack.size(); ++i) {
    const ArgumentType& type = op.schema().arguments[i].type;
    if (type.base != ArgumentType::Base::Tensor || type.is_optional || type.has_optional_elements) continue;
    for (const IValue& value : type.is_list ? stack[i].toListRef() : Stack{stack[i]})
      require_defined(value.toTensor());
  }
  op.callBoxed(stack);
  return stack;
}

template <class... Args>
MINIC10_COLD Stack redispatch(const char* name, const char* overload, const Args&... args) {
  Stack stack;
  (stack.push_back(IValue(args)), ...);
  return call_boxed(name, overload, std::move(stack));
}

}  // namespace
}  // namespace ops

#include "FunctionDefinitions.inc"

MINIC10_END_NAMESPACE
