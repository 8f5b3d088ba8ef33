// The AT_DISPATCH family: runs a lambda with `scalar_t` set to the C++ type of a dtype.
#pragma once

#include <c10/core/Names.h>

MINIC10_BEGIN_NAMESPACE
namespace compat {

constexpr ScalarType dispatched_type(ScalarType type) { return type; }
template <class Properties>
auto dispatched_type(const Properties& type) -> decltype(type.scalarType()) {
  return type.scalarType();
}

}  // namespace compat
MINIC10_END_NAMESPACE

#define AT_DISPATCH_SWITCH(type, name, ...)                                                                \
  [&] {                                                                                                    \
    const ::minic10::ScalarType minic10_dispatched = ::minic10::compat::dispatched_type(type);             \
    switch (minic10_dispatched) {                                                                          \
      __VA_ARGS__                                                                                          \
      default:                                                                                             \
        ::minic10::detail::fail<::minic10::NotImplementedError>("", '"', name, "\" not implemented for '", \
                                                                minic10_dispatched, "'");                  \
    }                                                                                                      \
  }()

// NOLINTBEGIN(bugprone-macro-parentheses): `alias` is a name to declare.
#define AT_PRIVATE_CASE_TYPE_USING_HINT(dtype, alias, ...)                   \
  case dtype: {                                                              \
    using alias [[maybe_unused]] = ::c10::impl::ScalarTypeToCPPTypeT<dtype>; \
    return __VA_ARGS__();                                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define AT_DISPATCH_CASE(type, ...) AT_PRIVATE_CASE_TYPE_USING_HINT(type, scalar_t, __VA_ARGS__)

#define MINIC10_CASES_2(a, b, ...) AT_DISPATCH_CASE(a, __VA_ARGS__) AT_DISPATCH_CASE(b, __VA_ARGS__)
#define MINIC10_CASES_3(a, b, c, ...) MINIC10_CASES_2(a, b, __VA_ARGS__) AT_DISPATCH_CASE(c, __VA_ARGS__)

#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  MINIC10_CASES_2(::minic10::kDouble, ::minic10::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) \
  MINIC10_CASES_2(::minic10::kHalf, ::minic10::kBFloat16, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...)                       \
  MINIC10_CASES_2(::minic10::kByte, ::minic10::kChar, __VA_ARGS__) \
  MINIC10_CASES_3(::minic10::kShort, ::minic10::kInt, ::minic10::kLong, __VA_ARGS__)
#define AT_DISPATCH_CASE_COMPLEX_TYPES(...) \
  MINIC10_CASES_2(::minic10::kComplexDouble, ::minic10::kComplexFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)

#define AT_DISPATCH_INDEX_TYPES(type, name, ...)                                            \
  AT_DISPATCH_SWITCH(type, name,                                                            \
                     AT_PRIVATE_CASE_TYPE_USING_HINT(::minic10::kInt, index_t, __VA_ARGS__) \
                         AT_PRIVATE_CASE_TYPE_USING_HINT(::minic10::kLong, index_t, __VA_ARGS__))
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(__VA_ARGS__))
#define MINIC10_QINT_CASE(dtype, ...)                                    \
  AT_DISPATCH_CASE(dtype, [&] {                                          \
    using underlying_t [[maybe_unused]] = typename scalar_t::underlying; \
    return __VA_ARGS__();                                                \
  })
#define AT_DISPATCH_QINT_TYPES(type, name, ...)                             \
  AT_DISPATCH_SWITCH(type, name,                                            \
                     MINIC10_QINT_CASE(::minic10::kQInt8, __VA_ARGS__)      \
                         MINIC10_QINT_CASE(::minic10::kQUInt8, __VA_ARGS__) \
                             MINIC10_QINT_CASE(::minic10::kQInt32, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) AT_DISPATCH_FLOATING_TYPES_AND(::minic10::kHalf, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_HALF(...) AT_DISPATCH_ALL_TYPES_AND(::minic10::kHalf, __VA_ARGS__)

#define AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES(...) \
  AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND_COMPLEX(...) \
  AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND1(...) \
  AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND(__VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES_AND1(...) \
  AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES_AND(__VA_ARGS__)

// AT_DISPATCH_FAMILY for each family of cases above, and the forms of both that end in _AND to _AND5.
#include <minic10/ops/DispatchMacros.inc>
