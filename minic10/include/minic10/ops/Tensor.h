// The tensor handle with its operators. ops/operators.txt lists them.
#pragma once

#include <minic10/core/Generator.h>
#include <minic10/core/IValue.h>
#include <minic10/cpu/SimdLevel.h>
#include <minic10/util/MaybeOwned.h>

#include <array>
#include <cstdio>
#include <functional>
#include <tuple>

MINIC10_BEGIN_NAMESPACE

namespace indexing {
class TensorIndex;
}

using TensorList = ArrayRef<Tensor>;

namespace autograd {
/// A step of the graph that `backward` walks.
class Node {
 public:
  virtual ~Node() = default;
  virtual std::string name() const = 0;
};
// The tag keeps its inline members apart from those of the released class of this name.
class __attribute__((abi_tag("live"))) GradientSlot;
}  // namespace autograd

/// What `Tensor::type()` returns: device and dtype together, as older extensions ask for them.
struct DeprecatedTypeProperties {
  TensorOptions value;

  ScalarType scalarType() const { return value.dtype(); }
  DeviceType device_type() const { return value.device().type(); }
  bool is_cuda() const { return device_type() == kCUDA; }
  bool is_sparse() const { return false; }
  TensorOptions options() const { return value; }
  operator TensorOptions() const { return value; }
  DeprecatedTypeProperties toScalarType(ScalarType dtype) const { return {value.dtype(dtype)}; }
  std::string toString() const { return str(dispatch_key_of(device_type()), scalarType(), "Type"); }
  bool operator==(const DeprecatedTypeProperties& other) const {
    return scalarType() == other.scalarType() && device_type() == other.device_type();
  }
  bool operator!=(const DeprecatedTypeProperties& other) const { return !(*this == other); }
  friend std::ostream& operator<<(std::ostream& stream, const DeprecatedTypeProperties& type) {
    return stream << type.toString();
  }
};

class Tensor : public TensorBase {
 public:
  Tensor() = default;
  explicit Tensor(TensorImplPtr impl) : TensorBase(std::move(impl)) {}
  explicit Tensor(const TensorBase& base) : TensorBase(base) {}
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;

  // Assigning to a variable rebinds the handle. Assigning to a temporary, as in `a[0] = b`, writes elements.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  Tensor& operator=(const Tensor& source) && { return copy_(source); }
  Tensor& operator=(const Scalar& value) && { return fill_(value); }

#include <minic10/ops/HostMethods.inc>
#include <minic10/ops/MethodDeclarations.inc>
#include <minic10/ops/SymIntMethods.inc>

  template <class T>
  T item() const {
    if constexpr (std::is_constructible_v<T, double, double>) {
      // A complex number, which no Scalar holds.
      return *to(kCPU, scalar_type_of<T>).resolve_conj().view({1}).template data_ptr<T>();
    } else {
      return item().to<T>();
    }
  }
  template <class T>
  T* data() const {
    return data_ptr<T>();
  }
  DeprecatedTypeProperties type() const { return {options()}; }
  Tensor to(TypeMeta dtype, bool non_blocking = false, bool copy = false) const {
    return to(dtype.toScalarType(), non_blocking, copy);
  }
  Tensor toType(ScalarType dtype) const { return to(dtype); }
  Tensor cuda() const { return to(kCUDA); }
  Tensor conj() const { return is_complex() ? _conj() : *this; }
  void print() const { std::fprintf(stderr, "%s\n", str('[', toString(), ' ', sizes(), ']').c_str()); }
  Tensor mT() const { return transpose(-2, -1); }
  // Without these, an int would choose the overload that takes `unbiased`.
  Tensor var(int dim) const { return var(IntArrayRef(dim)); }
  Tensor std(int dim) const { return std(IntArrayRef(dim)); }

  // Gradients; see autograd/Engine.h.
  MINIC10_CPU_API const Tensor& requires_grad_(bool value = true) const;
  /// Unlike `requires_grad_`, it lets `false` pass without effect on a tensor that is no leaf.
  const Tensor& set_requires_grad(bool value) const {
    return value || is_leaf() ? requires_grad_(value) : *this;
  }
  MINIC10_CPU_API const Tensor& grad() const&;
  MINIC10_CPU_API const autograd::GradientSlot& mutable_grad() const&;
  // A reference would end with the temporary. These are const, since assigning to one would write elements.
  const Tensor grad() const&& { return grad(); }
  MINIC10_CPU_API const autograd::GradientSlot mutable_grad() const&&;
  MINIC10_CPU_API std::shared_ptr<autograd::Node> grad_fn() const;
  bool is_leaf() const { return !grad_fn(); }
  /// Which result of its `grad_fn` it is.
  MINIC10_CPU_API int64_t output_nr() const;
  /// The tensor that it is a view of.
  MINIC10_CPU_API Tensor _base() const;
  MINIC10_CPU_API void retain_grad() const;
  MINIC10_CPU_API bool retains_grad() const;
  MINIC10_CPU_API void backward(const Tensor& gradient = {}, std::optional<bool> retain_graph = {},
                                bool create_graph = false, std::optional<TensorList> inputs = {}) const;
  /// `hook` gets the gradient, and may return another in its place.
  template <class Hook>
  unsigned register_hook(Hook hook) const {
    return add_hook([hook](const Tensor& gradient) mutable {
      if constexpr (std::is_void_v<decltype(hook(gradient))>) {
        hook(gradient);
        return Tensor();
      } else {
        return Tensor(hook(gradient));
      }
    });
  }
  MINIC10_CPU_API void remove_hook(unsigned position) const;
  /// The same elements, with no history and a version counter of their own.
  MINIC10_CPU_API Tensor data() const;
  Tensor variable_data() const { return data(); }
  Tensor tensor_data() const { return detach(); }
  MINIC10_CPU_API void set_data(const Tensor& source) const;

  MaybeOwned<Tensor> expect_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const& {
    return is_contiguous(format) ? MaybeOwned<Tensor>::borrowed(*this)
                                 : MaybeOwned<Tensor>::owned(clone(format));
  }
  MaybeOwned<Tensor> expect_contiguous(MemoryFormat format = MemoryFormat::Contiguous) && = delete;

  Tensor operator[](int64_t index) const { return select(0, index); }
  MINIC10_CPU_API Tensor operator[](const Scalar& index) const;
  MINIC10_CPU_API Tensor operator[](const Tensor& index) const;

  // Python's subscripts; see TensorIndex.h.
  using Subscripts = std::initializer_list<indexing::TensorIndex>;
  MINIC10_CPU_API Tensor index(ArrayRef<indexing::TensorIndex> subscripts) const;
  MINIC10_CPU_API Tensor& index_put_(ArrayRef<indexing::TensorIndex> subscripts, const Tensor& value) const;
  MINIC10_CPU_API Tensor& index_put_(ArrayRef<indexing::TensorIndex> subscripts, const Scalar& value) const;
  MINIC10_CPU_API Tensor index(Subscripts subscripts) const;
  MINIC10_CPU_API Tensor& index_put_(Subscripts subscripts, const Tensor& value) const;
  MINIC10_CPU_API Tensor& index_put_(Subscripts subscripts, const Scalar& value) const;

  Tensor operator-() const { return neg(); }
  Tensor operator~() const { return bitwise_not(); }
#define MINIC10_ASSIGNMENT(op, method)                               \
  Tensor& operator op(const Tensor& other) { return method(other); } \
  Tensor& operator op(const Scalar& other) { return method(other); }
  MINIC10_ASSIGNMENT(+=, add_)
  MINIC10_ASSIGNMENT(-=, sub_)
  MINIC10_ASSIGNMENT(*=, mul_)
  MINIC10_ASSIGNMENT(/=, div_)
  MINIC10_ASSIGNMENT(%=, remainder_)
  MINIC10_ASSIGNMENT(&=, bitwise_and_)
  MINIC10_ASSIGNMENT(|=, bitwise_or_)
  MINIC10_ASSIGNMENT(^=, bitwise_xor_)
#undef MINIC10_ASSIGNMENT

 private:
  MINIC10_CPU_API unsigned add_hook(std::function<Tensor(const Tensor&)> hook) const;
};

/// A tensor's gradient. `mutable_grad()` gives no plain `Tensor&`, since torch would not learn of an
/// assignment to one. It gives a const slot, and assigning to that replaces the gradient. A copy is not
/// const, and is a handle like any other.
class __attribute__((abi_tag("live"))) autograd::GradientSlot : public Tensor {
 public:
  explicit GradientSlot(TensorImpl& owner, Tensor kept_alive = {})
      : owner_(&owner), kept_alive_(std::move(kept_alive)) {}

  MINIC10_CPU_API const GradientSlot& operator=(const Tensor& gradient) const&;
  void reset() const { *this = Tensor(); }
  using Tensor::operator=;
  using Tensor::reset;

#define MINIC10_ASSIGNMENT(op)                        \
  template <class Operand>                            \
  const Tensor& operator op(const Operand& x) const { \
    Tensor handle = *this;                            \
    handle op x;                                      \
    return *this;                                     \
  }
  MINIC10_ASSIGNMENT(+=)
  MINIC10_ASSIGNMENT(-=)
  MINIC10_ASSIGNMENT(*=)
  MINIC10_ASSIGNMENT(/=)
  MINIC10_ASSIGNMENT(%=)
#undef MINIC10_ASSIGNMENT

 private:
  TensorImpl* owner_;
  Tensor kept_alive_;
};

static_assert(sizeof(Tensor) == sizeof(void*));

#include <minic10/ops/Functions.inc>
#include <minic10/ops/MethodDefinitions.inc>

inline Tensor IValue::toTensor() const { return Tensor(toTensorBase()); }

#define MINIC10_OPERATOR(op, method, reflected)                                       \
  inline Tensor operator op(const Tensor& x, const Tensor& y) { return x.method(y); } \
  inline Tensor operator op(const Tensor& x, const Scalar& y) { return x.method(y); } \
  inline Tensor operator op(const Scalar& x, const Tensor& y) { return reflected; }
MINIC10_OPERATOR(+, add, y.add(x))
MINIC10_OPERATOR(*, mul, y.mul(x))
// libtorch's C++ API gives the number the tensor's dtype in these three, unlike its Python API.
MINIC10_OPERATOR(-, sub, full_like(y, x).sub_(y))
MINIC10_OPERATOR(/, div, full_like(y, x).div_(y))
MINIC10_OPERATOR(%, remainder, full_like(y, x).remainder_(y))
MINIC10_OPERATOR(&, bitwise_and, y.bitwise_and(x))
MINIC10_OPERATOR(|, bitwise_or, y.bitwise_or(x))
MINIC10_OPERATOR(^, bitwise_xor, y.bitwise_xor(x))
MINIC10_OPERATOR(==, eq, y.eq(x))
MINIC10_OPERATOR(!=, ne, y.ne(x))
MINIC10_OPERATOR(<, lt, y.gt(x))
MINIC10_OPERATOR(<=, le, y.ge(x))
MINIC10_OPERATOR(>, gt, y.lt(x))
MINIC10_OPERATOR(>=, ge, y.le(x))
#undef MINIC10_OPERATOR

inline Tensor var(const Tensor& self, int dim) { return self.var(dim); }
inline Tensor std(const Tensor& self, int dim) { return self.std(dim); }
// The generator leaves these defaults out, since the other calls of each overload would be ambiguous.
inline Tensor& var_out(const Tensor& out, const Tensor& self) { return var_out(out, self, std::nullopt); }
inline Tensor& std_out(const Tensor& out, const Tensor& self) { return std_out(out, self, std::nullopt); }
inline Tensor& resize_as_(const Tensor& self, const Tensor& other) { return self.resize_as_(other); }
inline int64_t numel(const Tensor& self) { return self.numel(); }
inline int64_t size(const Tensor& self, int64_t dim) { return self.size(dim); }
inline int64_t stride(const Tensor& self, int64_t dim) { return self.stride(dim); }
inline bool is_floating_point(const Tensor& self) { return self.is_floating_point(); }
inline bool is_complex(const Tensor& self) { return self.is_complex(); }
inline bool is_signed(const Tensor& self) { return self.is_signed(); }
inline bool is_same_size(const Tensor& self, const Tensor& other) { return self.is_same_size(other); }
inline Tensor conj(const Tensor& self) { return self.conj(); }
inline bool can_cast(ScalarType from, ScalarType to) { return canCast(from, to); }
inline ScalarType promote_types(ScalarType a, ScalarType b) { return promoteTypes(a, b); }
MINIC10_CPU_API ScalarType result_type(const Tensor& a, const Tensor& b);
MINIC10_CPU_API ScalarType result_type(const Tensor& a, const Scalar& b);

/// libtorch's older names for the linalg_ functions.
#include <minic10/ops/LinalgFunctions.inc>
namespace linalg {
inline Tensor pinv(const Tensor& self, double rcond = 1e-15, bool hermitian = false) {
  return linalg_pinv(self, rcond, hermitian);
}
inline Tensor& pinv_out(const Tensor& out, const Tensor& self, double rcond = 1e-15, bool hermitian = false) {
  return linalg_pinv_out(out, self, rcond, hermitian);
}
using minic10::linalg_det, minic10::linalg_norm, minic10::linalg_norm_out;
}  // namespace linalg

/// Restarts the one generator behind `rand` and its relatives. Inside torch, that is torch's.
MINIC10_CPU_API void manual_seed(uint64_t seed);

/// Prints in libtorch's format, splitting the columns of a matrix to fit `line_width`.
MINIC10_CPU_API std::ostream& print(std::ostream& stream, const Tensor& tensor, int64_t line_width);
inline std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return print(stream, tensor, 80);
}

MINIC10_END_NAMESPACE
