// The memory of TensorImpl objects. malloc and free would take a third of the time of making a view.
#include <minic10/core/TensorImpl.h>

MINIC10_BEGIN_NAMESPACE
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr int kMostSpareBlocks = 0;  // a block that is used again would hide a use after free
#else
constexpr int kMostSpareBlocks = 16;
#endif

struct SpareBlocks {
  void* blocks[kMostSpareBlocks + 1];
  int count = 0;
  int capacity = 0;  // 0 before the thread has arranged to free them, and after it has done so
  bool has_started = false;
};
thread_local constinit SpareBlocks spare_blocks{};

MINIC10_COLD void start_keeping_blocks() {
  struct Reaper {
    ~Reaper() {
      spare_blocks.capacity = 0;
      while (spare_blocks.count > 0) ::operator delete(spare_blocks.blocks[--spare_blocks.count]);
    }
  };
  thread_local const Reaper reaper;
  spare_blocks.has_started = true;
  spare_blocks.capacity = kMostSpareBlocks;
}

}  // namespace

void* TensorImpl::operator new(size_t size) {
  SpareBlocks& spare = spare_blocks;
  if (MINIC10_LIKELY(size == sizeof(TensorImpl) && spare.count > 0)) return spare.blocks[--spare.count];
  if (!spare.has_started) start_keeping_blocks();
  return ::operator new(size);
}

void TensorImpl::operator delete(void* block, size_t size) {
  SpareBlocks& spare = spare_blocks;
  if (MINIC10_LIKELY(size == sizeof(TensorImpl) && spare.count < spare.capacity))
    spare.blocks[spare.count++] = block;
  else
    ::operator delete(block);
}

MINIC10_END_NAMESPACE
