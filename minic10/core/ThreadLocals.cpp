#include "core/ThreadLocals.h"

MINIC10_BEGIN_NAMESPACE
namespace detail {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr int kMostSpareBlocks = 0;  // a block that is used again would hide a use after free
#else
constexpr int kMostSpareBlocks = 16;
#endif

thread_local constinit ThreadLocals this_threads_locals;

}  // namespace

ThreadLocals& thread_locals() noexcept { return this_threads_locals; }
ThreadState& thread_state() noexcept { return this_threads_locals.state; }

/// Lets a thread keep blocks until it ends.
struct SpareBlocks::Keeper {
  Keeper() { reset_all(kMostSpareBlocks); }
  ~Keeper() { reset_all(0); }

  static void reset_all(int room) {
    reset(thread_locals().tensors, room);
    for (SpareBlocks& spare : thread_locals().storages) reset(spare, room);
  }
  static void reset(SpareBlocks& spare, int room) {
    while (spare.first_) ::operator delete(std::exchange(spare.first_, spare.first_->next));
    spare.room_ = room;
  }
};

MINIC10_OUT_OF_LINE void* SpareBlocks::new_block(size_t size) {
  if (!std::exchange(thread_locals().keeps_blocks, true)) {
    thread_local const Keeper keeper;
  }
  return ::operator new(size);
}

}  // namespace detail
MINIC10_END_NAMESPACE
