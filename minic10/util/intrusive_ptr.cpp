// Out of line, because a handle dies on nearly every line of tensor code and this would be inlined in each.
#include <minic10/util/intrusive_ptr.h>

MINIC10_BEGIN_NAMESPACE

// See Note [One word for both counts].
MINIC10_OUT_OF_LINE void detail::RefCounts::drop_strong(const Target* t) noexcept {
  uint64_t before = t->counts_.load(std::memory_order_acquire);
  if (before == kUnique)
    t->counts_.store(0, std::memory_order_relaxed);
  else
    before = t->counts_.fetch_sub(kStrong, std::memory_order_acq_rel);

  if (before == kUnique) {
    delete t;
  } else if (uint32_t(before) == 1) {
    const_cast<Target*>(t)->release_resources();
    drop_weak(t);
  }
}

void detail::RefCounts::drop_weak(const Target* t) noexcept {
  if (t->counts_.fetch_sub(kWeak, std::memory_order_acq_rel) == kWeak) delete t;
}

MINIC10_END_NAMESPACE
