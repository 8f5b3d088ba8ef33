#include <minic10/core/ScalarType.h>
#include <minic10/core/TensorOptions.h>

#include <atomic>

MINIC10_BEGIN_NAMESPACE
namespace {
std::atomic<ScalarType> default_dtype{kFloat};
}

ScalarType promoteTypes(ScalarType a, ScalarType b) {
  if (a == ScalarType::Undefined || b == ScalarType::Undefined) return ScalarType::Undefined;
  if (a == b || b == kBool) return a;
  if (a == kBool) return b;
  if (isFloatingType(a) != isFloatingType(b)) return isFloatingType(a) ? a : b;
  // Neither of two different types of one width holds the other.
  if (elementSize(a) == elementSize(b)) return isFloatingType(a) ? kFloat : kShort;
  return elementSize(a) > elementSize(b) ? a : b;
}

const char* toString(ScalarType type) {
#define MINIC10_NAME(T, Name) \
  if (type == ScalarType::Name) return #Name;
  MINIC10_FOR_EACH_SCALAR_TYPE(MINIC10_NAME)
#undef MINIC10_NAME
  return "Undefined";
}

std::string_view TypeMeta::name() const {
  switch (type_) {
    case kByte: return "unsigned char";
    case kChar: return "signed char";
    case kShort: return "short int";
    case kInt: return "int";
    case kLong: return "long int";
    case kHalf: return "c10::Half";
    case kFloat: return "float";
    case kDouble: return "double";
    case kBool: return "bool";
    case kBFloat16: return "c10::BFloat16";
    default: return "nullptr (uninitialized)";
  }
}

TypeMeta get_default_dtype() { return default_dtype.load(std::memory_order_relaxed); }

void set_default_dtype(TypeMeta dtype) {
  MINIC10_CHECK(isFloatingType(dtype), "set_default_dtype: ", dtype.toScalarType(), " is not floating-point");
  default_dtype = dtype;
}

std::ostream& operator<<(std::ostream& stream, Layout layout) {
  return stream << (layout == kStrided ? "Strided" : "Sparse");
}

std::ostream& operator<<(std::ostream& stream, MemoryFormat format) {
  static constexpr const char* kNames[] = {"Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"};
  return stream << kNames[int(format)];
}

std::ostream& operator<<(std::ostream& stream, const TensorOptions& options) {
  return stream << "TensorOptions(dtype=" << options.dtype() << ", device=" << options.device() << ")";
}

MINIC10_END_NAMESPACE
