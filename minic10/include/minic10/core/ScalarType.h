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

// The types that minic10 has no kernels for, and leaves to torch: name, libtorch's number, size.
#define MINIC10_FOR_EACH_HOSTED_TYPE(X) \
  X(ComplexHalf, 8, 4)                  \
  X(ComplexFloat, 9, 8)                 \
  X(ComplexDouble, 10, 16)              \
  X(QInt8, 12, 1)                       \
  X(QUInt8, 13, 1)                      \
  X(QInt32, 14, 4)                      \
  X(QUInt4x2, 16, 1)                    \
  X(QUInt2x4, 17, 1)                    \
  X(Bits1x8, 18, 1)                     \
  X(Bits2x4, 19, 1)                     \
  X(Bits4x2, 20, 1)                     \
  X(Bits8, 21, 1)                       \
  X(Bits16, 22, 2)                      \
  X(Float8_e5m2, 23, 1)                 \
  X(Float8_e4m3fn, 24, 1)               \
  X(Float8_e5m2fnuz, 25, 1)             \
  X(Float8_e4m3fnuz, 26, 1)             \
  X(UInt16, 27, 2)                      \
  X(UInt32, 28, 4)                      \
  X(UInt64, 29, 8)                      \
  X(Float8_e8m0fnu, 44, 1)              \
  X(Float4_e2m1fn_x2, 45, 1)

/// The numbers are libtorch's.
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
  Undefined = -1,
#define MINIC10_ENUMERATOR(Name, number, size) Name = number,
  MINIC10_FOR_EACH_HOSTED_TYPE(MINIC10_ENUMERATOR)
#undef MINIC10_ENUMERATOR
};

#define MINIC10_CONSTANT(Name, number, size) inline constexpr ScalarType k##Name = ScalarType::Name;
MINIC10_FOR_EACH_HOSTED_TYPE(MINIC10_CONSTANT)
#undef MINIC10_CONSTANT

template <class T>
struct CppTypeToScalarType;
template <ScalarType Type>
struct ScalarTypeToCPPType;

#define MINIC10_PAIR_WITH_SCALAR_TYPE(T, Name)                                             \
  template <>                                                                              \
  struct CppTypeToScalarType<T> : std::integral_constant<ScalarType, ScalarType::Name> {}; \
  template <>                                                                              \
  struct ScalarTypeToCPPType<ScalarType::Name> {                                           \
    using type = T;                                                                        \
  };
#define MINIC10_DEFINE_SCALAR_TYPE(T, Name)               \
  inline constexpr ScalarType k##Name = ScalarType::Name; \
  MINIC10_PAIR_WITH_SCALAR_TYPE(T, Name)
MINIC10_FOR_EACH_SCALAR_TYPE(MINIC10_DEFINE_SCALAR_TYPE)
#undef MINIC10_DEFINE_SCALAR_TYPE
MINIC10_PAIR_WITH_SCALAR_TYPE(uint16_t, UInt16)
MINIC10_PAIR_WITH_SCALAR_TYPE(uint32_t, UInt32)
MINIC10_PAIR_WITH_SCALAR_TYPE(uint64_t, UInt64)
// NOLINTEND(bugprone-macro-parentheses)

inline constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong,
                            kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble, kU8 = kByte, kI8 = kChar,
                            kI16 = kShort, kI32 = kInt, kI64 = kLong, kF16 = kHalf, kF32 = kFloat,
                            kF64 = kDouble;

template <class T>
inline constexpr ScalarType scalar_type_of = CppTypeToScalarType<std::remove_cv_t<T>>::value;

/// Whether minic10's own kernels take this type.
constexpr bool has_kernels(ScalarType type) {
  return uint8_t(type) <= uint8_t(kDouble) || type == kBool || type == kBFloat16;
}

constexpr size_t elementSize(ScalarType type) {
  // One hexadecimal digit for each type, from Byte at the right.
  if (MINIC10_LIKELY(has_kernels(type))) return (0x2000'1000'8428'4211ULL >> (4 * int(type))) & 0xf;
#define MINIC10_SIZE(Name, number, size) \
  if (type == ScalarType::Name) return size;
  MINIC10_FOR_EACH_HOSTED_TYPE(MINIC10_SIZE)
#undef MINIC10_SIZE
  return type == ScalarType::Undefined ? 0 : 1;  // the rest are narrower than a byte
}
constexpr bool isFloat8Type(ScalarType type) {
  return (type >= kFloat8_e5m2 && type <= kFloat8_e4m3fnuz) || type == kFloat8_e8m0fnu;
}
constexpr bool isReducedFloatingType(ScalarType type) {
  return type == kHalf || type == kBFloat16 || isFloat8Type(type) || type == kFloat4_e2m1fn_x2;
}
constexpr bool isFloatingType(ScalarType type) {
  return type == kFloat || type == kDouble || isReducedFloatingType(type);
}
constexpr bool isBarebonesUnsignedType(ScalarType type) { return type >= kUInt16 && type <= kUInt64; }
constexpr bool isIntegralType(ScalarType type, bool include_bool = false) {
  return (type >= kByte && type <= kLong) || isBarebonesUnsignedType(type) || (include_bool && type == kBool);
}
constexpr bool isComplexType(ScalarType type) { return type >= kComplexHalf && type <= kComplexDouble; }
constexpr bool isQIntType(ScalarType type) {
  return type >= kQInt8 && type <= kQUInt2x4 && type != kBFloat16;
}
constexpr bool isSignedType(ScalarType type) {
  return type != kByte && type != kBool && !isBarebonesUnsignedType(type) && type != kFloat8_e8m0fnu;
}
constexpr ScalarType toRealValueType(ScalarType type) {
  return isComplexType(type) ? ScalarType(int(type) - int(kComplexHalf) + int(kHalf)) : type;
}

/// Whether a result may be stored in another type: not complex in real, floating in integral, or a number in
/// bool.
constexpr bool canCast(ScalarType from, ScalarType to) {
  if (isComplexType(from) || isComplexType(to)) return isComplexType(to);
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

/// The type of floating-point results that nothing else decides: float, until it is set. Inside torch it is
/// torch's.
MINIC10_API TypeMeta get_default_dtype();
MINIC10_API void set_default_dtype(TypeMeta dtype);
inline ScalarType get_default_dtype_as_scalartype() { return get_default_dtype(); }

MINIC10_END_NAMESPACE
