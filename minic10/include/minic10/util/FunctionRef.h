#pragma once

#include <minic10/util/Macros.h>

#include <type_traits>
#include <utility>

MINIC10_BEGIN_NAMESPACE

template <class Signature>
class function_ref;

/// A borrowed callable, for parameters. It never allocates, and keeps its callee out of the header.
template <class Result, class... Args>
class function_ref<Result(Args...)> {
 public:
  template <class F, class = std::enable_if_t<std::is_invocable_r_v<Result, const F&, Args...>>>
  function_ref(const F& callable)
      : callable_(&callable), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const F*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

MINIC10_END_NAMESPACE
