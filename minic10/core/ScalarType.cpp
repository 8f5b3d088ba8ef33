#include <minic10/core/Host.h>
#include <minic10/core/ScalarType.h>
#include <minic10/core/TensorOptions.h>

#include <atomic>

MINIC10_BEGIN_NAMESPACE
namespace {
std::atomic<ScalarType> default_dtype{kFloat};

MINIC10_COLD ScalarType promote_hosted_types(ScalarType a, ScalarType b) {
  if (a == b) return a;
  const ScalarType real_a = toRealValueType(a), real_b = toRealValueType(b);
  if (has_kernels(real_a) && has_kernels(real_b))
    return ScalarType(int(promoteTypes(real_a, real_b)) - int(kHalf) + int(kComplexHalf));
  if (isBarebonesUnsignedType(a) && isFloatingType(b) && has_kernels(b)) return b;
  if (isBarebonesUnsignedType(b) && isFloatingType(a) && has_kernels(a)) return a;
  MINIC10_FAIL("there is no promotion between ", a, " and ", b);
}

}  // namespace

ScalarType promoteTypes(ScalarType a, ScalarType b) {
  if (a == ScalarType::Undefined || b == ScalarType::Undefined) return ScalarType::Undefined;
  if (MINIC10_UNLIKELY(!has_kernels(a) || !has_kernels(b))) return promote_hosted_types(a, b);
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
#define MINIC10_HOSTED_NAME(Name, number, size) MINIC10_NAME(, Name)
  MINIC10_FOR_EACH_HOSTED_TYPE(MINIC10_HOSTED_NAME)
#undef MINIC10_HOSTED_NAME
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
    case kComplexFloat: return "c10::complex<float>";
    case kComplexDouble: return "c10::complex<double>";
    case kUInt16: return "short unsigned int";
    case kUInt32: return "unsigned int";
    case kUInt64: return "long unsigned int";
    case ScalarType::Undefined: return "nullptr (uninitialized)";
    default: return toString(type_);
  }
}

TypeMeta get_default_dtype() {
  if (MINIC10_UNLIKELY(detail::installed_host)) {
    const detail::ThreadState state = detail::effective_state();
    if (state.caller == detail::Caller::Torch) return state.default_dtype;
  }
  return default_dtype.load(std::memory_order_relaxed);
}

void set_default_dtype(TypeMeta dtype) {
  MINIC10_CHECK(isFloatingType(dtype), "set_default_dtype: ", dtype.toScalarType(), " is not floating-point");
  if (detail::is_called_by_torch())
    detail::installed_host->ask(detail::HostRequest::set_default_dtype, {dtype.toScalarType()});
  else
    default_dtype = dtype;
}

std::ostream& operator<<(std::ostream& stream, Layout layout) {
  static constexpr const char* kNames[] = {"Strided",   "Sparse",    "SparseCsr", "Mkldnn",
                                           "SparseCsc", "SparseBsr", "SparseBsc", "Jagged"};
  return stream << kNames[int(layout)];
}

std::ostream& operator<<(std::ostream& stream, MemoryFormat format) {
  static constexpr const char* kNames[] = {"Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"};
  return stream << kNames[int(format)];
}

std::ostream& operator<<(std::ostream& stream, const TensorOptions& options) {
  const auto field = [&](const char* label, const auto& value, bool is_given) {
    stream << label << value << (is_given ? "" : " (default)");
  };
  stream << std::boolalpha;  // libtorch leaves this on too
  field("TensorOptions(dtype=", options.dtype(), options.has_dtype());
  field(", device=", options.device(), options.has_device());
  field(", layout=", options.layout(), options.has_layout());
  field(", requires_grad=", options.requires_grad(), options.requires_grad());
  field(", pinned_memory=", options.pinned_memory(), options.pinned_memory());
  if (const auto format = options.memory_format_opt()) return stream << ", memory_format=" << *format << ')';
  return stream << ", memory_format=(nullopt))";
}

MINIC10_END_NAMESPACE
