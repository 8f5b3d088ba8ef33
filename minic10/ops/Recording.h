// Between an operator's C++ signature and minic10's own autograd. autograd/ defines what is declared here.
#pragma once

#include <minic10/core/Host.h>

#include <algorithm>

#include "ops/Routing.h"

MINIC10_BEGIN_NAMESPACE

namespace autograd {
struct Derivative;
class OperatorNode;
}  // namespace autograd

namespace ops {

inline bool has_history(const Tensor& tensor) { return tensor.unsafeGetTensorImpl()->requires_grad(); }
inline bool has_history(const std::optional<Tensor>& tensor) { return tensor && has_history(*tensor); }
inline bool has_history(TensorList tensors) {
  return std::ranges::any_of(tensors, [](const Tensor& tensor) { return has_history(tensor); });
}

template <class... Tensors>
bool is_recorded(const Tensors&... tensors) {
  return MINIC10_UNLIKELY((has_history(tensors) || ...)) && detail::thread_state().records();
}

[[noreturn]] void refuse_out_with_gradients();

/// An operator may return a view of its own temporary, where libtorch's result is no view.
inline void forget_hidden_base(const Tensor& result) {
  TensorImpl& impl = *result.unsafeGetTensorImpl();
  if (impl.base() && detail::RefCounts::strong(impl.base()) == 1 && result.use_count() == 1)
    impl.forget_base();
}
template <class... Result>
void forget_hidden_base(const std::tuple<Result...>& results) {
  std::apply([](const auto&... result) { (forget_hidden_base(result), ...); }, results);
}

/// Makes one call of an operator a step of the graph. While it lasts, no other call is recorded.
class Recording {
 public:
  enum class Form : uint8_t { NewResult, InPlace, NewGeometry };

  /// Throws if the first argument may not be written in this form.
  Recording(const autograd::Derivative& derivative, Addresses arguments, Form form);
  Recording(const Recording&) = delete;
  ~Recording();

  /// Call one of these with what the operator returned.
  Tensor finish(Tensor result);
  std::vector<Tensor> finish(std::vector<Tensor> results);
  template <class... Result>
  std::tuple<Result...> finish(std::tuple<Result...> results) {
    std::apply([&](const auto&... result) { finish_each({result...}); }, results);
    return results;
  }
  Tensor& finish_write(Tensor& self);

 private:
  void finish_each(TensorList results);

  std::shared_ptr<autograd::OperatorNode> node_;
  const void* first_argument_;
  Form form_;
  detail::ThreadState& state_ = detail::thread_state();
};

}  // namespace ops
MINIC10_END_NAMESPACE
