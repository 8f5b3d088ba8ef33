// Checks on arguments whose messages name the argument and the function.
#pragma once

#include <c10/core/Names.h>
#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace compat {

using CheckedFrom = const char*;

struct TensorArg {
  TensorArg(const Tensor& tensor, const char* name, int pos) : tensor(tensor), name(name), pos(pos) {}
  TensorArg(Tensor&&, const char*, int) = delete;
  const Tensor* operator->() const { return &tensor; }
  const Tensor& operator*() const { return tensor; }

  const Tensor& tensor;
  const char* name;
  int pos;  // from 1; 0 for a result

  friend std::ostream& operator<<(std::ostream& stream, const TensorArg& arg) {
    if (arg.pos > 0) stream << "argument #" << arg.pos << ' ';
    return stream << '\'' << arg.name << '\'';
  }
};

template <class T>
void check_property(CheckedFrom from, const TensorArg& arg, const char* property, const T& actual,
                    const T& wanted) {
  MINIC10_CHECK(actual == wanted, from, ": expected ", arg, " to have ", property, ' ', wanted, ", not ",
                actual);
}

template <class T>
void check_agree(CheckedFrom from, const TensorArg& a, const TensorArg& b, const char* property,
                 const T& of_a, const T& of_b) {
  MINIC10_CHECK(of_a == of_b, from, ": expected ", a, " and ", b, " to have the same ", property, ", not ",
                of_a, " and ", of_b);
}

inline void checkDefined(CheckedFrom from, const TensorArg& arg) {
  MINIC10_CHECK(arg->defined(), from, ": expected ", arg, " to be defined");
}
inline void checkContiguous(CheckedFrom from, const TensorArg& arg) {
  MINIC10_CHECK(arg->is_contiguous(), from, ": expected ", arg, " to be contiguous");
}
inline void checkDim(CheckedFrom from, const TensorArg& arg, int64_t dim) {
  check_property(from, arg, "rank", arg->dim(), dim);
}
inline void checkDim(CheckedFrom from, const Tensor& tensor, const char* name, int pos, int64_t dim) {
  checkDim(from, {tensor, name, pos}, dim);
}
inline void checkDimRange(CheckedFrom from, const TensorArg& arg, int64_t start, int64_t end) {
  MINIC10_CHECK(arg->dim() >= start && arg->dim() < end, from, ": expected ", arg, " to have a rank from ",
                start, " to ", end - 1, ", not ", arg->dim());
}
inline void checkSize(CheckedFrom from, const TensorArg& arg, IntArrayRef sizes) {
  check_property(from, arg, "shape", arg->sizes(), sizes);
}
inline void checkSize(CheckedFrom from, const TensorArg& arg, int64_t dim, int64_t size) {
  MINIC10_CHECK(arg->size(dim) == size, from, ": expected ", arg, " to have size ", size, " in dimension ",
                dim, ", not shape ", arg->sizes());
}
inline void checkNumel(CheckedFrom from, const TensorArg& arg, int64_t numel) {
  check_property(from, arg, "element count", arg->numel(), numel);
}
inline void checkScalarType(CheckedFrom from, const TensorArg& arg, ScalarType type) {
  check_property(from, arg, "scalar type", arg->scalar_type(), type);
}
inline void checkScalarTypes(CheckedFrom from, const TensorArg& arg, ArrayRef<ScalarType> types) {
  for (ScalarType type : types)
    if (arg->scalar_type() == type) return;
  MINIC10_FAIL(from, ": expected ", arg, " to have one of the scalar types ", types, ", not ",
               arg->scalar_type());
}
inline void checkDeviceType(CheckedFrom from, TensorList tensors, DeviceType type) {
  for (const Tensor& tensor : tensors)
    if (tensor.defined())
      check_property(from, {tensor, "tensor", 0}, "device type", tensor.device().type(), type);
}
inline void checkLayout(CheckedFrom from, TensorList tensors, Layout layout) {
  for (const Tensor& tensor : tensors)
    if (tensor.defined()) check_property(from, {tensor, "tensor", 0}, "layout", tensor.layout(), layout);
}
inline void check_dim_size(const Tensor& tensor, int64_t rank, int64_t dim, int64_t size) {
  checkDim("check_dim_size", tensor, "tensor", 0, rank);
  checkSize("check_dim_size", {tensor, "tensor", 0}, dim, size);
}

inline void checkSameType(CheckedFrom from, const TensorArg& a, const TensorArg& b) {
  check_agree(from, a, b, "type", a->type(), b->type());
}
inline void checkSameDim(CheckedFrom from, const TensorArg& a, const TensorArg& b) {
  check_agree(from, a, b, "rank", a->dim(), b->dim());
}
inline void checkSameSize(CheckedFrom from, const TensorArg& a, const TensorArg& b) {
  check_agree(from, a, b, "shape", a->sizes(), b->sizes());
}
inline void checkSameNumel(CheckedFrom from, const TensorArg& a, const TensorArg& b) {
  check_agree(from, a, b, "element count", a->numel(), b->numel());
}

inline void checkSameGPU(CheckedFrom from, const TensorArg& a, const TensorArg& b) {
  for (const TensorArg* arg : {&a, &b})
    MINIC10_CHECK(!(*arg)->is_cpu(), from, ": expected ", *arg, " to be on a GPU, and it is on the CPU");
  check_agree(from, a, b, "device", a->device(), b->device());
}

/// Compares each defined argument with the first defined one.
inline void checkAllSame(CheckedFrom from, ArrayRef<TensorArg> args,
                         void (*check)(CheckedFrom, const TensorArg&, const TensorArg&)) {
  const TensorArg* first = nullptr;
  for (const TensorArg& arg : args) {
    if (!arg->defined()) continue;
    if (first) check(from, *first, arg);
    if (!first) first = &arg;
  }
}
inline void checkAllSameType(CheckedFrom from, ArrayRef<TensorArg> args) {
  checkAllSame(from, args, checkSameType);
}
inline void checkAllSameGPU(CheckedFrom from, ArrayRef<TensorArg> args) {
  checkAllSame(from, args, checkSameGPU);
}
inline void checkAllSameSize(CheckedFrom from, ArrayRef<TensorArg> args) {
  checkAllSame(from, args, checkSameSize);
}
inline void checkAllSameNumel(CheckedFrom from, ArrayRef<TensorArg> args) {
  checkAllSame(from, args, checkSameNumel);
}
inline void checkAllDefined(CheckedFrom from, ArrayRef<TensorArg> args) {
  for (const TensorArg& arg : args) checkDefined(from, arg);
}
inline void checkAllContiguous(CheckedFrom from, ArrayRef<TensorArg> args) {
  for (const TensorArg& arg : args) checkContiguous(from, arg);
}

}  // namespace compat
MINIC10_END_NAMESPACE
