// What each thread keeps for itself. It is one variable, since a shared library pays a call into the loader
// to find each, and making a small tensor needs all of it.
#pragma once

#include <minic10/core/Host.h>

#include <new>
#include <utility>

MINIC10_BEGIN_NAMESPACE
namespace detail {

/// A few blocks of one size that dead tensors have left, since most tensors are temporaries. malloc and free
/// would take a third of their time. They are blocks of the global `new`.
class SpareBlocks {
 public:
  void* take(size_t size) {
    if (MINIC10_UNLIKELY(!first_)) return new_block(size);
    ++room_;
    return std::exchange(first_, first_->next);
  }
  void give_back(void* block) noexcept {
    if (MINIC10_UNLIKELY(room_ == 0)) return ::operator delete(block);
    --room_;
    first_ = ::new (block) Link{first_};
  }

 private:
  struct Link {
    Link* next;
  };
  struct Keeper;
  static void* new_block(size_t size);

  Link* first_ = nullptr;
  int room_ = 0;  // 0 also before the thread has arranged to free them, and after it has done so
};

/// The most data that shares one block with its StorageImpl, in cache lines.
inline constexpr size_t kMostInlineLines = 8;

struct ThreadLocals {
  ThreadState state;
  SpareBlocks tensors;
  SpareBlocks storages[kMostInlineLines];  // for one line of data, for two, and so on
  bool keeps_blocks = false;
};

/// `const` lets the compiler merge calls.
__attribute__((const, noinline)) ThreadLocals& thread_locals() noexcept;

}  // namespace detail
MINIC10_END_NAMESPACE
