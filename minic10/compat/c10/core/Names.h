// libtorch's namespaces and macros as views of minic10's. No symbol is defined under libtorch's names, so the
// two can share a process. They are using-directives, not aliases, because extensions reopen these
// namespaces.
#pragma once

#include <c10/cuda/CUDAMacros.h>
#include <c10/util/Float8.h>
#include <c10/util/Logging.h>
#include <c10/util/complex.h>
#include <c10/util/qint8.h>
#include <minic10/core/DeviceGuard.h>
#include <minic10/core/Modes.h>
#include <minic10/core/Parallel.h>
#include <minic10/core/Scalar.h>
#include <minic10/core/TensorBase.h>
#include <minic10/util/MaybeOwned.h>
#include <minic10/util/irange.h>

MINIC10_BEGIN_NAMESPACE

/// What exists only so that code written for libtorch compiles.
namespace compat {

inline const bool kIsAnnounced = detail::announce_source_for_libtorch();

using detail::bit_cast;
using std::in_place;
using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;
using std::string_view;
using std::to_string;

using SymInt = int64_t;
using SymIntArrayRef = IntArrayRef;
using SymDimVector = DimVector;
using IntList = IntArrayRef;
template <class T, size_t N = 4>
using SmallVector =
    std::conditional_t<std::is_trivially_copyable_v<T>, InlineVector<T, N + (N == 0)>, std::vector<T>>;

template <class Iterator>
int64_t multiply_integers(Iterator first, Iterator last) {
  int64_t product = 1;
  for (; first != last; ++first) product *= *first;
  return product;
}
template <class Container>
int64_t multiply_integers(const Container& values) {
  return multiply_integers(values.begin(), values.end());
}

template <class Container>
int64_t sum_integers(const Container& values) {
  int64_t sum = 0;
  for (const auto value : values) sum += value;
  return sum;
}

inline int64_t size_from_dim_(int dim, IntArrayRef sizes) { return multiply_integers(sizes.slice(dim)); }
inline int64_t size_to_dim_(int dim, IntArrayRef sizes) { return multiply_integers(sizes.slice(0, dim)); }

template <class Container>
std::string Join(const std::string& separator, const Container& parts) {
  std::ostringstream stream;
  size_t count = 0;
  for (const auto& part : parts) stream << (count++ ? separator : "") << part;
  return stream.str();
}

inline IntArrayRef fromIntArrayRefSlow(IntArrayRef sizes) { return sizes; }

struct AutoNonVariableTypeMode : AutoDispatchBelowAutograd {
  explicit AutoNonVariableTypeMode(bool = true) {}
};

}  // namespace compat

inline std::optional<Device> device_of(const TensorBase& tensor) {
  return tensor.defined() ? std::optional(tensor.device()) : std::nullopt;
}
template <class T>
std::optional<Device> device_of(const std::optional<T>& tensor) {
  return tensor ? device_of(*tensor) : std::nullopt;
}
template <class T>
std::optional<Device> device_of(ArrayRef<T> tensors) {
  return tensors.empty() ? std::nullopt : device_of(tensors[0]);
}
template <class T>
std::optional<Device> device_of(const std::vector<T>& tensors) {
  return device_of(ArrayRef<T>(tensors));
}

MINIC10_END_NAMESPACE

namespace c10 {
using namespace minic10;
using namespace minic10::compat;
namespace impl {
using minic10::ExcludeDispatchKeyGuard;
using minic10::ScalarTypeToCPPType;
template <ScalarType Type>
using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<Type>::type;
}  // namespace impl
}  // namespace c10

namespace at {
using namespace minic10;
using namespace minic10::compat;
namespace native {}
}  // namespace at

namespace torch {
using namespace minic10;
using namespace minic10::compat;
using Dtype = ScalarType;
}  // namespace torch

namespace caffe2 {
using minic10::TypeMeta;
}

#define TORCH_CHECK(...) MINIC10_CHECK(__VA_ARGS__)
#define TORCH_CHECK_WITH(...) MINIC10_CHECK_WITH(__VA_ARGS__)
#define TORCH_CHECK_INDEX(...) MINIC10_CHECK_WITH(IndexError, __VA_ARGS__)
#define TORCH_CHECK_VALUE(...) MINIC10_CHECK_WITH(ValueError, __VA_ARGS__)
#define TORCH_CHECK_TYPE(...) MINIC10_CHECK_WITH(TypeError, __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) MINIC10_CHECK_WITH(NotImplementedError, __VA_ARGS__)
#define TORCH_CHECK_ARG(condition, position, ...) \
  MINIC10_CHECK(condition, "invalid argument ", position, ": ", __VA_ARGS__)
#define TORCH_INTERNAL_ASSERT(...) MINIC10_INTERNAL_ASSERT(__VA_ARGS__)
#define AT_ASSERT(...) MINIC10_INTERNAL_ASSERT(__VA_ARGS__)
#define AT_ASSERTM(...) MINIC10_CHECK(__VA_ARGS__)
#define AT_CHECK(...) MINIC10_CHECK(__VA_ARGS__)
#define AT_ERROR(...) MINIC10_FAIL(__VA_ARGS__)
#define C10_THROW_ERROR(Kind, message) throw ::minic10::Kind(message)

#ifdef NDEBUG
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) \
  while (false) MINIC10_INTERNAL_ASSERT(__VA_ARGS__)
#else
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) MINIC10_INTERNAL_ASSERT(__VA_ARGS__)
#endif

#define TORCH_WARN(...) ::minic10::detail::warn(::minic10::str(__VA_ARGS__))
#define TORCH_WARN_ONCE(...)                                                        \
  [[maybe_unused]] static const bool MINIC10_CONCAT(minic10_warned_, __COUNTER__) = \
      (TORCH_WARN(__VA_ARGS__), true)

#define C10_AS_INTARRAYREF_SLOW(sizes) ::minic10::IntArrayRef(sizes)
#define LEGACY_CONTIGUOUS_MEMORY_FORMAT ::minic10::MemoryFormat::Contiguous
#define C10_NODISCARD [[nodiscard]]
#define C10_DIAGNOSTIC_PUSH_AND_IGNORED_IF_DEFINED(warning)
#define C10_DIAGNOSTIC_POP()
#define C10_LIKELY(condition) MINIC10_LIKELY(condition)
#define C10_UNLIKELY(condition) MINIC10_UNLIKELY(condition)
#define C10_ALWAYS_INLINE __attribute__((always_inline)) inline
#define C10_NOINLINE MINIC10_OUT_OF_LINE
#define C10_UNUSED __attribute__((unused))
#define C10_RESTRICT __restrict__
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define C10_DISABLE_COPY_AND_ASSIGN(Class) \
  Class(const Class&) = delete;            \
  Class& operator=(const Class&) = delete
// NOLINTEND(bugprone-macro-parentheses)
#define C10_EXPORT __attribute__((visibility("default")))
#define C10_CONCATENATE(a, b) MINIC10_CONCAT(a, b)
#define MINIC10_STRINGIZE_TOKENS(text) #text
#define C10_STRINGIZE(text) MINIC10_STRINGIZE_TOKENS(text)
#define TORCH_API
