#include "python/CudaAllocation.h"

#include "python/Session.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

/// The C interface prints its errors, so what may well run out of memory goes through Python. Beside the
/// kernel for such a tensor, that costs nothing.
constexpr int64_t kMostElements = 1 << 20;

template <class T>
const T& argument_at(const void* const* arguments, int place) {
  return *static_cast<const T*>(arguments[place]);
}

bool is_small(IntArrayRef sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes)
    if (size <= 0 || size > kMostElements || (count *= size) > kMostElements) return false;
  return true;
}

bool is_ordinary(TensorOptions options) {
  return options.device().is_cuda() && !options.needs_host() && !options.has_memory_format();
}

Tensor allocate_on_gpu(IntArrayRef sizes, IntArrayRef strides, TensorOptions options) {
  constexpr int32_t kTorchCuda = 1;
  const Torch& torch = Torch::get();
  TorchShim::Handle handle = nullptr;
  if (torch.shim->empty_strided(int64_t(sizes.size()), sizes.data(), strides.data(),
                                int32_t(options.dtype().toScalarType()), kTorchCuda, options.device_index(),
                                &handle) != 0)
    return {};
  return attach(torch.wrap(handle).get());
}

Tensor allocate_contiguous(IntArrayRef sizes, TensorOptions options) {
  if (!is_ordinary(options) || !is_small(sizes)) return {};
  return allocate_on_gpu(sizes, contiguous_strides(sizes), options);
}

}  // namespace

Allocation allocation_of(const detail::HostOperator& op) {
  const std::string_view signature = op.signature;
  if (signature.starts_with("empty.memory_format ")) return Allocation::Empty;
  if (signature.starts_with("empty_like.default ")) return Allocation::EmptyLike;
  if (signature.starts_with("new_empty.default ")) return Allocation::NewEmpty;
  return Allocation::None;
}

Tensor try_cuda_allocation(Allocation allocation, const void* const* arguments) {
  const Torch& torch = Torch::get();
  if (!torch.shim || !torch.has_seen_cuda() || detail::thread_state().in_mode) return {};
  if (allocation != Allocation::NewEmpty && argument_at<std::optional<MemoryFormat>>(arguments, 2)) return {};
  if (allocation == Allocation::Empty)
    return allocate_contiguous(argument_at<IntArrayRef>(arguments, 0),
                               argument_at<TensorOptions>(arguments, 1));

  const auto& model = argument_at<Tensor>(arguments, 0);
  if (!model.has_trait(StorageImpl::kPlainCuda)) return {};
  if (allocation == Allocation::NewEmpty)
    return allocate_contiguous(argument_at<IntArrayRef>(arguments, 1),
                               model.options().merge_in(argument_at<TensorOptions>(arguments, 2)));
  const TensorOptions options = model.options().merge_in(argument_at<TensorOptions>(arguments, 1));
  if (!is_ordinary(options) || !is_small(model.sizes()) || !model.is_non_overlapping_and_dense()) return {};
  return allocate_on_gpu(model.sizes(), model.strides(), options);
}

}  // namespace python
MINIC10_END_NAMESPACE
