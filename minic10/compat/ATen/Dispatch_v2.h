// The form of AT_DISPATCH that takes its dtypes as a list.
#pragma once

#include <ATen/Dispatch.h>

#define AT_WRAP(...) __VA_ARGS__
#define AT_EXPAND(list) list

#define AT_FLOATING_TYPES ::minic10::kDouble, ::minic10::kFloat
#define AT_COMPLEX_TYPES ::minic10::kComplexDouble, ::minic10::kComplexFloat
#define AT_INTEGRAL_TYPES \
  ::minic10::kByte, ::minic10::kChar, ::minic10::kInt, ::minic10::kLong, ::minic10::kShort
#define AT_BAREBONES_UNSIGNED_TYPES ::minic10::kUInt16, ::minic10::kUInt32, ::minic10::kUInt64
#define AT_INTEGRAL_TYPES_V2 AT_INTEGRAL_TYPES, AT_BAREBONES_UNSIGNED_TYPES
#define AT_ALL_TYPES AT_INTEGRAL_TYPES, AT_FLOATING_TYPES
#define AT_ALL_TYPES_AND_COMPLEX AT_ALL_TYPES, AT_COMPLEX_TYPES

MINIC10_BEGIN_NAMESPACE
namespace compat {

template <ScalarType First, ScalarType... Rest, class Body>
decltype(auto) dispatch_among(ScalarType type, const char* name, const Body& body) {
  if constexpr (sizeof...(Rest) > 0) {
    if (type != First) return dispatch_among<Rest...>(type, name, body);
  } else {
    MINIC10_CHECK_WITH(NotImplementedError, type == First, '"', name, "\" not implemented for '", type, "'");
  }
  return body(ScalarTypeToCPPType<First>());
}

}  // namespace compat
MINIC10_END_NAMESPACE

#define AT_DISPATCH_V2(dtype, name, body, ...)                                        \
  ::minic10::compat::dispatch_among<__VA_ARGS__>(dtype, name, [&](auto minic10_tag) { \
    using scalar_t [[maybe_unused]] = typename decltype(minic10_tag)::type;           \
    return body();                                                                    \
  })
