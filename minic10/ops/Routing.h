// Between an operator's C++ signature and the host. See Note [Attached tensors].
#pragma once

#include <minic10/core/Host.h>
#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace ops {

using detail::HostOperator;
/// The addresses of an operator's arguments, in the order of its `types`.
using Addresses = std::initializer_list<const void*>;

/// Whether torch must run this call of an operator that minic10 has a kernel for.
bool is_for_host(const HostOperator& op, Addresses arguments);

/// Call inside a catch block. Inside torch it returns, so that torch gives its own result or its own error.
/// That is safe because a failed operator has changed nothing.
void rethrow_unless_host_can_retry(const char* name);

void run_on_host(HostOperator& op, Addresses arguments, void* const* results);

template <class Result>
struct HostCall {
  MINIC10_OUT_OF_LINE static Result run(HostOperator& op, Addresses arguments) {
    Result result{};
    void* address = &result;
    run_on_host(op, arguments, &address);
    return result;
  }
};
template <>
struct HostCall<void> {
  static void run(HostOperator& op, Addresses arguments) { run_on_host(op, arguments, nullptr); }
};
template <class... Element>
struct HostCall<std::tuple<Element...>> {
  MINIC10_OUT_OF_LINE static std::tuple<Element...> run(HostOperator& op, Addresses arguments) {
    std::tuple<Element...> result;
    std::apply(
        [&](auto&... element) {
          run_on_host(op, arguments, std::array<void*, sizeof...(Element)>{&element...}.data());
        },
        result);
    return result;
  }
};

}  // namespace ops
MINIC10_END_NAMESPACE
