// What all elementwise operators share: promotion, broadcasting, the layout of the result, and aliasing.
#include <minic10/core/Parallel.h>

#include <algorithm>

#include "cpu/Copy.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

int category(ScalarType dtype) {
  return isFloatingType(dtype) ? 3 : isIntegralType(dtype) ? 2 : dtype == kBool;
}

/// Small tensors are the common case, and for them planning would take longer than computing.
bool is_plain(ArrayRef<Operand> operands) {
  for (Operand operand : operands) {
    if (!operand.tensor) return false;
    const TensorImpl &first = *operands[0].tensor->unsafeGetTensorImpl(),
                     &own = *operand.tensor->unsafeGetTensorImpl();
    if (!own.is_contiguous() || own.dtype() != first.dtype()) return false;
    if (&own != &first && own.sizes() != first.sizes()) return false;
  }
  return true;
}

Tensor allocate_result(IntArrayRef sizes, ScalarType dtype, ArrayRef<Operand> operands) {
  InlineVector<const Tensor*, cpu::kMaxInputs> models;
  bool contiguous = true;
  for (Operand operand : operands) {
    if (!operand.tensor) continue;
    models.push_back(operand.tensor);
    contiguous &= operand.tensor->is_contiguous();
  }
  if (contiguous) return allocate(sizes, dtype);
  checked_numel(sizes);
  return empty_strided_impl(sizes, strides_like(sizes, models), dtype);
}

/// Narrow dtypes are computed in a wider one, so an operand must first lose what the narrow one cannot hold.
/// As in libtorch, a single number keeps its precision in most floating-point arithmetic.
bool needs_rounding(const Pointwise& kernel, ScalarType common, bool is_single_number) {
  if (cpu::compute_type(common) == common) return false;
  return !is_single_number || !isFloatingType(common) || kernel.rounds_numbers;
}

MINIC10_OUT_OF_LINE Tensor pointwise_broadcasting(const Pointwise& kernel, ArrayRef<Operand> operands,
                                                  ScalarType common, ScalarType result_dtype, Output out) {
  DimVector sizes;
  for (Operand operand : operands)
    if (operand.tensor && operand.tensor->sizes() != sizes)
      sizes = infer_size_dimvector(sizes, operand.tensor->sizes());
  if (out.tensor) check_output(out, sizes, result_dtype);
  // Writing elsewhere first keeps the inputs whole if the output is one of them and must be resized.
  if (out.tensor && (out.tensor->sizes() != sizes ||
                     (out.dtype() != result_dtype && cpu::compute_type(result_dtype) != result_dtype))) {
    deliver_with_layout(pointwise_broadcasting(kernel, operands, common, result_dtype, {}), out);
    return *out.tensor;
  }

  Tensor inputs[cpu::kMaxInputs];
  cpu::Input views[cpu::kMaxInputs];
  for (size_t i = 0; i < operands.size(); ++i) {
    const Tensor* tensor = operands[i].tensor;
    const bool round = needs_rounding(kernel, common, !tensor || tensor->dim() == 0);
    if (tensor) {
      if (out.tensor && !can_read_while_writing(*tensor, *out.tensor))
        tensor = &(inputs[i] = tensor->clone());
      if (round && tensor->scalar_type() != common) tensor = &(inputs[i] = tensor->to(common));
      views[i].tensor = tensor;
    } else {
      views[i].number = round ? cpu::wrapped_to(common, *operands[i].scalar) : *operands[i].scalar;
    }
  }
  Tensor result = out.tensor ? *out.tensor : allocate_result(sizes, result_dtype, operands);
  cpu::run_strided(kernel, common, result, {views, operands.size()});
  if (out.tensor) mark_written(result);
  return result;
}

MINIC10_INLINE_CALLEES Tensor pointwise_plain(cpu::Loop loop, ArrayRef<Operand> operands,
                                              ScalarType result_dtype) {
  const TensorImpl& first = *operands[0].tensor->unsafeGetTensorImpl();
  Tensor result = allocate_like(first, result_dtype);
  const void* data[cpu::kMaxInputs];
  for (size_t i = 0; i < operands.size(); ++i) data[i] = operands[i].tensor->unsafeGetTensorImpl()->data();
  if (first.numel() <= internal::GRAIN_SIZE)
    loop(result.unsafeGetTensorImpl()->mutable_data(), data, first.numel());
  else
    cpu::run_contiguous(loop, result, {data, operands.size()}, first.itemsize());
  return result;
}

}  // namespace

// Tensors with dimensions outrank 0-d tensors, which outrank numbers. A lower rank counts only when it is of
// a higher category: bool, then integral, then floating.
ScalarType common_dtype(ArrayRef<Operand> operands) {
  ScalarType by_rank[3] = {ScalarType::Undefined, ScalarType::Undefined, ScalarType::Undefined};
  for (Operand operand : operands) {
    ScalarType& slot = by_rank[operand.scalar ? 2 : operand.tensor->dim() == 0];
    const ScalarType dtype = operand.scalar && operand.scalar->isFloatingPoint()
                                 ? get_default_dtype_as_scalartype()
                                 : operand.dtype();
    slot = slot == ScalarType::Undefined ? dtype : promoteTypes(slot, dtype);
  }
  ScalarType common = by_rank[0];
  for (ScalarType dtype : by_rank)
    if (category(dtype) > category(common)) common = dtype;
  return common;
}

Tensor pointwise(const Pointwise& kernel, ArrayRef<Operand> operands, Output out) {
  const bool plain = is_plain(operands);
  const ScalarType stored =
      plain ? operands[0].tensor->unsafeGetTensorImpl()->dtype().toScalarType() : ScalarType::Undefined;
  ScalarType common = plain ? stored : common_dtype(operands);
  if (kernel.result == Pointwise::Result::Floating && !isFloatingType(common)) common = get_default_dtype();
  const cpu::Loop loop = kernel.loop_for(common);
  MINIC10_CHECK(loop, "not implemented for ", common);
  const ScalarType result_dtype = kernel.result == Pointwise::Result::Bool ? kBool : common;
  if (out.tensor || cpu::compute_type(common) != stored)
    return pointwise_broadcasting(kernel, operands, common, result_dtype, out);
  return pointwise_plain(loop, operands, result_dtype);
}

}  // namespace ops

ScalarType result_type(const Tensor& a, const Tensor& b) { return ops::common_dtype({a, b}); }
ScalarType result_type(const Tensor& a, const Scalar& b) { return ops::common_dtype({a, b}); }

MINIC10_END_NAMESPACE
