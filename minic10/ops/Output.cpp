#include "ops/Output.h"

#include <minic10/core/Host.h>

#include <algorithm>

#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

bool overlaps_itself(const Tensor& tensor) {
  if (tensor.is_contiguous()) return false;
  std::vector<std::pair<int64_t, int64_t>> steps;  // stride and size
  for (int64_t d = 0; d < tensor.dim(); ++d)
    if (tensor.sizes()[d] > 1) steps.emplace_back(tensor.strides()[d], tensor.sizes()[d]);
  std::sort(steps.begin(), steps.end());

  // Nearly always, each stride steps over everything that the smaller ones reach.
  int64_t reach = 1;
  bool nested = true;
  for (const auto& [stride, size] : steps) {
    nested &= stride >= reach;
    reach += stride * (size - 1);
  }
  if (nested) return false;
  if (reach < tensor.numel()) return true;

  // Interleaved strides, which only as_strided makes: visit every address.
  std::vector<bool> seen(reach);
  for (int64_t element = 0; element < tensor.numel(); ++element) {
    int64_t offset = 0, rest = element;
    for (const auto& [stride, size] : steps) offset += std::exchange(rest, rest / size) % size * stride;
    if (seen[offset]) return true;
    seen[offset] = true;
  }
  return false;
}

uintptr_t start_of(const Tensor& tensor) { return reinterpret_cast<uintptr_t>(tensor.data_ptr()); }

uintptr_t end_of(const Tensor& tensor) {
  int64_t last = tensor.numel() - 1;
  if (!tensor.is_contiguous()) {
    last = 0;
    for (int64_t d = 0; d < tensor.dim(); ++d) last += (tensor.sizes()[d] - 1) * tensor.strides()[d];
  }
  return start_of(tensor) + (last + 1) * tensor.itemsize();
}

bool same_elements(const Tensor& a, const Tensor& b) {
  if (start_of(a) != start_of(b) || a.itemsize() != b.itemsize() || a.numel() != b.numel()) return false;
  for (int64_t d = -std::min(a.dim(), b.dim()); d < 0; ++d)
    if (a.size(d) != b.size(d) || (a.size(d) > 1 && a.stride(d) != b.stride(d))) return false;
  return true;
}

}  // namespace

void check_owner_allows_writes(const Tensor& tensor) {
  MINIC10_CHECK(!is_own_inference_tensor(tensor) || detail::thread_state().inference,
                "cannot write to an inference tensor outside InferenceMode; clone() it first");
  const StorageOwner* owner = tensor.storage().unsafeGetStorageImpl()->owner();
  const char* refusal = owner ? owner->write_refusal() : nullptr;
  MINIC10_CHECK(!refusal, "cannot write to the tensor: ", refusal);
}

void check_writable(const Tensor& tensor) {
  check_owner_allows_writes(tensor);
  MINIC10_CHECK(!overlaps_itself(tensor), "cannot write to a tensor of shape ", tensor.sizes(),
                " and strides ", tensor.strides(),
                ": more than one element refers to a single memory location; clone() it first");
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  return a.numel() > 0 && b.numel() > 0 && start_of(a) < end_of(b) && start_of(b) < end_of(a);
}

bool can_read_while_writing(const Tensor& input, const Tensor& output) {
  if (input.is_same(output) || !may_overlap(input, output) || same_elements(input, output)) return true;
  MINIC10_CHECK(!input.is_non_overlapping_and_dense() || !output.is_non_overlapping_and_dense(),
                "an input of shape ", input.sizes(), " partly overlaps the written tensor of shape ",
                output.sizes(), "; clone() it first");
  return false;
}

void check_output(Output out, IntArrayRef sizes, ScalarType dtype) {
  const Tensor& tensor = *out.tensor;
  MINIC10_CHECK(canCast(dtype, tensor.scalar_type()), "the result type ", dtype,
                " cannot be cast to the output type ", tensor.scalar_type());
  if (tensor.sizes() == sizes) return check_writable(tensor);
  MINIC10_CHECK(!out.in_place, "a result of shape ", sizes, " does not fit in place in shape ",
                tensor.sizes());
  const StorageOwner* owner = tensor.storage().unsafeGetStorageImpl()->owner();
  MINIC10_CHECK(!owner || !owner->keeps_shape() || tensor.numel() == 0, "a result of shape ", sizes,
                " does not fit an output of shape ", tensor.sizes(),
                ", and only a torch tensor can be resized");
  check_owner_allows_writes(tensor);
}

void deliver(const Tensor& result, Output out) {
  check_output(out, result.sizes(), result.scalar_type());
  if (!out.tensor->is_same_size(result)) out.tensor->resize_(result.sizes());
  out.tensor->copy_(result);
}

void deliver_with_layout(const Tensor& result, Output out) {
  check_output(out, result.sizes(), result.scalar_type());
  if (!out.tensor->is_same_size(result) && !result.is_contiguous() && result.is_non_overlapping_and_dense())
    out.tensor->resize_(result.sizes()).as_strided_(result.sizes(), result.strides());
  deliver(result, out);
}

void deliver_each(ArrayRef<const Tensor*> results, ArrayRef<const Tensor*> outputs) {
  for (size_t i = 0; i < results.size(); ++i) {
    MINIC10_CHECK(outputs[i]->scalar_type() == results[i]->scalar_type(), "output ", i, " must be ",
                  results[i]->scalar_type(), ", not ", outputs[i]->scalar_type());
    check_output({outputs[i]}, results[i]->sizes(), results[i]->scalar_type());
  }
  for (size_t i = 0; i < results.size(); ++i) deliver_with_layout(*results[i], {outputs[i]});
}

}  // namespace ops
MINIC10_END_NAMESPACE
