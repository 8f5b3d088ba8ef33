// Element types and how they promote.
#pragma once

#include <minic10/util/Exception.h>
#include <minic10/util/Half.h>

#include <cstddef>
#include <string_view>

MINIC10_BEGIN_NAMESPACE

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define MINIC10_FOR_EACH_SCALAR_TYPE(X) \
  X(uint8_t, Byte)                      \
  X(int8_t, Char)                       \
  X(int16_t, Short)                     \
  X(int32_t, Int)                       \
  X(int64_t, Long)                      \
  X(::minic10::Half, Half)              \
  X(float, Float)                       \
  X(double, Double)                     \
  X(bool, Bool)                         \
  X(::minic10::BFloat16, BFloat16)

/// The numbers are libtorch's, which leaves gaps for the types that minic10 lacks.
enum class ScalarType : int8_t {
  Byte,
  Char,
  Short,
  Int,
  Long,
  Half,
  Float,
  Double,
  Bool = 11,
  BFloat16 = 15,
  Undefined = -1
};

template <class T>
struct CppTypeToScalarType;
template <ScalarType Type>
struct ScalarTypeToCPPType;

#define MINIC10_DEFINE_SCALAR_TYPE(T, Name)                                                \
  inline constexpr ScalarType k##Name = ScalarType::Name;                                  \
  template <>                                                                              \
  struct CppTypeToScalarType<T> : std::integral_constant<ScalarType, ScalarType::Name> {}; \
  template <>                                                                              \
  struct ScalarTypeToCPPType<ScalarType::Name> {                                           \
    using type = T;                                                                        \
  };
MINIC10_FOR_EACH_SCALAR_TYPE(MINIC10_DEFINE_SCALAR_TYPE)
#undef MINIC10_DEFINE_SCALAR_TYPE
// NOLINTEND(bugprone-macro-parentheses)

inline constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong,
                            kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble, kU8 = kByte, kI8 = kChar,
                            kI16 = kShort, kI32 = kInt, kI64 = kLong, kF16 = kHalf, kF32 = kFloat,
                            kF64 = kDouble;

template <class T>
inline constexpr ScalarType scalar_type_of = CppTypeToScalarType<std::remove_cv_t<T>>::value;

constexpr size_t elementSize(ScalarType type) {
  // One hexadecimal digit for each type, from Byte at the right.
  return type == ScalarType::Undefined ? 0 : (0x2000'1000'8428'4211ULL >> (4 * int(type))) & 0xf;
}
constexpr bool isReducedFloatingType(ScalarType type) { return type == kHalf || type == kBFloat16; }
constexpr bool isFloatingType(ScalarType type) {
  return type == kFloat || type == kDouble || isReducedFloatingType(type);
}
constexpr bool isIntegralType(ScalarType type, bool include_bool = false) {
  return (type >= kByte && type <= kLong) || (include_bool && type == kBool);
}
constexpr bool isComplexType(ScalarType) { return false; }
constexpr bool isSignedType(ScalarType type) { return type != kByte && type != kBool; }

/// Whether a result may be stored in another type: not floating in integral, nor a number in bool.
constexpr bool canCast(ScalarType from, ScalarType to) {
  return (!isFloatingType(from) || isFloatingType(to)) && (from == kBool || to != kBool);
}

MINIC10_API ScalarType promoteTypes(ScalarType a, ScalarType b);
MINIC10_API const char* toString(ScalarType type);
inline std::ostream& operator<<(std::ostream& stream, ScalarType type) { return stream << toString(type); }

/// What `Tensor::dtype()` returns. It differs from ScalarType in printing the C++ name of the type.
class TypeMeta final {
 public:
  constexpr TypeMeta(ScalarType type = ScalarType::Undefined) : type_(type) {}
  static constexpr TypeMeta fromScalarType(ScalarType type) { return type; }
  template <class T>
  static constexpr TypeMeta Make() {
    return scalar_type_of<T>;
  }
  template <class T>
  constexpr bool Match() const {
    return type_ == scalar_type_of<T>;
  }

  constexpr ScalarType toScalarType() const { return type_; }
  constexpr operator ScalarType() const { return type_; }
  constexpr size_t itemsize() const { return elementSize(type_); }
  MINIC10_API std::string_view name() const;
  friend std::ostream& operator<<(std::ostream& stream, TypeMeta meta) { return stream << meta.name(); }

 private:
  ScalarType type_;
};

constexpr ScalarType typeMetaToScalarType(TypeMeta meta) { return meta; }
constexpr TypeMeta scalarTypeToTypeMeta(ScalarType type) { return type; }

/// The type of floating-point results that nothing else decides: float, until it is set.
MINIC10_API TypeMeta get_default_dtype();
MINIC10_API void set_default_dtype(TypeMeta dtype);
inline ScalarType get_default_dtype_as_scalartype() { return get_default_dtype(); }

MINIC10_END_NAMESPACE
