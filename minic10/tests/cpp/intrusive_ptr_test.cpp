#include <thread>

#include "support.h"

namespace {

struct Events {
  std::atomic<int> released{0}, destroyed{0};
};

struct Tracked : c10::intrusive_ptr_target {
  explicit Tracked(Events* events) : events(events) {}
  ~Tracked() override { ++events->destroyed; }
  void release_resources() override {
    payload = 0;
    ++events->released;
  }
  Events* events;
  int payload = 7;
};

TEST(IntrusivePtr, TheLastStrongReferenceDestroys) {
  Events events;
  auto first = c10::make_intrusive<Tracked>(&events);
  c10::intrusive_ptr<c10::intrusive_ptr_target> base = first;
  EXPECT_EQ(first.use_count(), 2);
  first.reset();
  EXPECT_EQ(events.destroyed, 0);
  base.reset();
  EXPECT_EQ(events.destroyed, 1);
}

TEST(IntrusivePtr, AWeakReferenceKeepsTheObjectButNotItsResources) {
  Events events;
  auto strong = c10::make_intrusive<Tracked>(&events);
  c10::weak_intrusive_ptr<Tracked> weak(strong);
  EXPECT_EQ(weak.lock(), strong);
  EXPECT_EQ(strong.weak_use_count(), 2);
  strong.reset();
  EXPECT_TRUE(weak.expired());
  EXPECT_FALSE(weak.lock());
  EXPECT_EQ(events.released, 1);
  EXPECT_EQ(events.destroyed, 0);
  weak.reset();
  EXPECT_EQ(events.destroyed, 1);
}

TEST(IntrusivePtr, ReleaseAndReclaimCarryOneReference) {
  using Pointer = c10::intrusive_ptr<Tracked>;
  Events events;
  Tracked* raw = c10::make_intrusive<Tracked>(&events).release();
  EXPECT_EQ(Pointer::reclaim_copy(raw).use_count(), 2);
  EXPECT_EQ(Pointer::reclaim(raw).use_count(), 1);
  EXPECT_EQ(events.destroyed, 1);
  Tracked unowned(&events);
  EXPECT_ERROR(Pointer::reclaim_copy(&unowned), "reclaim_copy: no intrusive_ptr owns this object");
}

TEST(IntrusivePtr, TheNullTypeIsNeverCountedAndConvertsToNull) {
  const minic10::TensorImplPtr undefined;
  EXPECT_EQ(undefined.get(), c10::UndefinedTensorImpl::singleton());
  EXPECT_EQ(minic10::TensorImplPtr(undefined).use_count(), 0);
  EXPECT_EQ(c10::intrusive_ptr<c10::TensorImpl>(undefined).get(), nullptr);
}

TEST(IntrusivePtr, LockingRacesWithTheLastRelease) {
  constexpr int kRounds = 300;
  Events events;
  for (int round = 0; round < kRounds; ++round) {
    auto strong = c10::make_intrusive<Tracked>(&events);
    std::thread locker([weak = c10::weak_intrusive_ptr<Tracked>(strong)] {
      for (int i = 0; i < 100; ++i) {
        const auto locked = weak.lock();
        EXPECT_TRUE(!locked || locked->payload == 7);
      }
    });
    std::thread holder([copy = strong]() mutable { copy.reset(); });
    strong.reset();
    locker.join();
    holder.join();
  }
  EXPECT_EQ(events.destroyed, kRounds);
}

TEST(IntrusivePtr, ThreadsShareATensorAndItsViews) {
  const torch::Tensor shared = torch::arange(8);
  const auto read = [&] {
    for (int i = 0; i < 2000; ++i) EXPECT_EQ(torch::Tensor(shared).slice(0, 2)[1].item<int64_t>(), 3);
  };
  std::thread other(read);
  read();
  other.join();
  EXPECT_EQ(shared.use_count(), 1);
  EXPECT_EQ(shared.storage().use_count(), 1);
}

}  // namespace
