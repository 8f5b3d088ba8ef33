#include "python/Block.h"

#include "python/Session.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

constexpr size_t kLargestSpare = 16384, kSpareCount = 256, kWays = 4;

// No lock, so that a forked child cannot find one held.
std::atomic<Block*> spare_blocks[kSpareCount];

std::atomic<Block*>& spare_slot(size_t hash, size_t way) {
  return spare_blocks[(hash * kWays + way) % kSpareCount];
}

size_t hash_of(IntArrayRef sizes, ScalarType dtype) {
  auto hash = uint64_t(dtype);
  for (int64_t size : sizes) hash = (hash + uint64_t(size)) * 0x9e3779b97f4a7c15;
  return hash >> 40;
}

}  // namespace

Block::Block(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype, size_t nbytes, bool is_inference)
    : sizes_(sizes),
      strides_(strides),
      dtype_(dtype),
      is_inference_(is_inference),
      nbytes_(nbytes),
      hash_(hash_of(sizes, dtype)) {}

Block::~Block() {
  if (handle_ && Py_IsInitialized()) Torch::get().shim->destroy(handle_);
}

void Block::allocate() {
  const Torch& torch = Torch::get();
  if (torch.shim) {
    constexpr int32_t kTorchCpu = 0;
    const bool failed = torch.shim->empty_strided(int64_t(sizes_.size()), sizes_.data(), strides_.data(),
                                                  int32_t(dtype_), kTorchCpu, 0, &handle_) ||
                        torch.shim->get_data_ptr(handle_, &data_);
    MINIC10_CHECK(!failed, "out of memory: cannot allocate ", nbytes_, " bytes");
    return;
  }
  in_torch([&] {
    const Object made = torch.call("allocate", to_tuple(sizes_), to_tuple(strides_),
                                   Torch::enumerator(torch.dtypes, int(dtype_)));
    object_ = to_opaque(Object::borrow(items_of(made.get())[0]));
    data_ = PyLong_AsVoidPtr(items_of(made.get())[1]);
  });
}

std::unique_ptr<Block> Block::take(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype, size_t nbytes) {
  const bool is_inference = detail::thread_state().inference;
  const size_t hash = hash_of(sizes, dtype);
  for (size_t way = 0; way < kWays && nbytes <= kLargestSpare; ++way) {
    std::atomic<Block*>& slot = spare_slot(hash, way);
    if (!slot.load(std::memory_order_relaxed)) continue;
    std::unique_ptr<Block> spare(slot.exchange(nullptr, std::memory_order_acquire));
    if (spare && spare->dtype_ == dtype && spare->is_inference_ == is_inference && sizes == spare->sizes_ &&
        strides == spare->strides_)
      return spare;
    spare.reset(slot.exchange(spare.release(), std::memory_order_acq_rel));
  }
  std::unique_ptr<Block> block(new Block(sizes, strides, dtype, nbytes, is_inference));
  block->allocate();
  return block;
}

void Block::give_back(std::unique_ptr<Block> block) {
  if (block->nbytes_ > kLargestSpare) return;
  size_t way = 0;
  while (way + 1 < kWays && spare_slot(block->hash_, way).load(std::memory_order_relaxed)) ++way;
  std::atomic<Block*>& slot = spare_slot(block->hash_, way);
  block.reset(slot.exchange(block.release(), std::memory_order_acq_rel));
}

Object Block::into_tensor(const TensorImpl* tensor) {
  const Torch& torch = Torch::get();
  bool differs =
      tensor && (tensor->sizes() != sizes_ || tensor->strides() != strides_ || tensor->storage_offset() != 0);
  TorchShim::Handle reshaped = nullptr;
  if (differs && handle_ && is_inference_ == detail::thread_state().inference &&
      torch.shim->reinterpret(handle_, tensor->dim(), tensor->sizes().data(), tensor->strides().data(),
                              tensor->storage_offset(), &reshaped) == 0) {
    torch.shim->destroy(std::exchange(handle_, reshaped));
    differs = false;
  }
  Object object =
      handle_ ? torch.wrap(std::exchange(handle_, nullptr)) : Object::borrow(from_opaque(object_));
  if (!differs) return object;
  const Torch::OutsideModes outside;
  torch.call("restride", object, to_tuple(tensor->sizes()), to_tuple(tensor->strides()),
             from_integer(tensor->storage_offset()));
  return object;
}

}  // namespace python
MINIC10_END_NAMESPACE
