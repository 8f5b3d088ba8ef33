#include <thread>

#include "support.h"

namespace {

struct CountingAllocator : c10::Allocator {
  c10::DataPtr allocate(size_t nbytes) override {
    total += nbytes;
    return c10::GetDefaultCPUAllocator()->allocate(nbytes);
  }
  size_t total = 0;
};

TEST(Storage, ComesFromTheInstalledAllocator) {
  CountingAllocator counting;
  c10::SetAllocator(c10::kCPU, &counting);
  EXPECT_EQ(torch::empty({2, 3}).storage().allocator(), &counting);
  c10::SetAllocator(c10::kCPU, c10::GetDefaultCPUAllocator());
  EXPECT_EQ(counting.total, 24);
}

TEST(Storage, IsAlignedAtEverySize) {
  for (int64_t size : {1, 7, 128, 129, 100000})
    EXPECT_EQ(reinterpret_cast<uintptr_t>(torch::empty({size}).data_ptr()) % c10::kCpuAlignment, 0);
}

TEST(Storage, ASmallOneIsNotUsedAgainWhileAnythingHoldsIt) {
  for (const auto size : c10::irange(1, 130)) {
    const c10::Storage held = torch::full({size}, 1.f).storage();
    const auto watched = torch::empty({size}).storage().getWeakStorageImpl();
    const torch::Tensor view = torch::full({size}, 2.f).view({1, size}), later = torch::zeros({size});
    EXPECT_EQ(static_cast<const float*>(held.data())[size - 1], 1);
    EXPECT_TRUE(watched.expired());
    EXPECT_EQ((view + later).sum().item<float>(), 2 * size);
  }
}

TEST(Storage, ASmallOneMayOutliveTheThreadThatMadeIt) {
  std::vector<torch::Tensor> made;
  std::thread([&] {
    thread_local torch::Tensor dies_after_the_threads_own_blocks;
    dies_after_the_threads_own_blocks = torch::ones({3});
    for (const auto size : c10::irange(200)) made.push_back(torch::ones({size}) + 1);
  }).join();
  EXPECT_EQ(torch::cat(made).sum().item<float>(), 199 * 200);
  std::thread([&] { made.resize(100); }).join();
  made.clear();
  for (const auto size : c10::irange(200)) EXPECT_EQ(torch::ones({size}).sum().item<float>(), size);
}

TEST(Storage, GrowingKeepsTheContentsAndTheViews) {
  const torch::Tensor tensor = torch::arange(4), view = tensor.slice(0, 2);
  tensor.resize_({1000})[3] = 9;
  EXPECT_TENSOR(view, {2, 9});
}

TEST(Storage, BorrowedMemoryIsFreedOnceAndCannotGrow) {
  int values[] = {1, 2, 3, 4}, deleted = 0;
  torch::Tensor tensor = torch::from_blob(
      values, {2, 2}, [&](void* data) { deleted += data == values; }, torch::kInt);
  EXPECT_ERROR(tensor.resize_({5}),
               "resize_: cannot resize a storage of 16 bytes to 20: it is not resizable");
  torch::Tensor column = tensor.t()[1];
  tensor.reset();
  column += 10;
  EXPECT_EQ(values[3], 14);
  EXPECT_EQ(deleted, 0);
  column.reset();
  EXPECT_EQ(deleted, 1);
}

TEST(Tensor, AWeakReferenceDoesNotHoldTheStorage) {
  torch::Tensor tensor = torch::ones({3});
  const auto storage = tensor.storage().getWeakStorageImpl();
  const c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> weak(tensor.getIntrusivePtr());
  tensor.reset();
  EXPECT_TRUE(weak.expired() && storage.expired());
}

TEST(Tensor, ViewsShareTheVersionAndCopiesDoNot) {
  const torch::Tensor tensor = torch::zeros({2, 2}), view = tensor.t(), copy = tensor.clone();
  view[0].add_(1);
  tensor.zero_();
  EXPECT_EQ(view._version(), 2);
  EXPECT_EQ(copy._version(), 0);
}

TEST(Tensor, BorrowingLeavesTheCountAlone) {
  const torch::Tensor tensor = torch::ones({2, 3}), transposed = tensor.t().detach();
  {
    const at::TensorRef ref(tensor);
    at::OptionalTensorRef optional;
    EXPECT_FALSE(optional.has_value());
    optional = at::OptionalTensorRef(tensor);
    const auto borrowed = tensor.expect_contiguous(), owned = transposed.expect_contiguous();
    EXPECT_TRUE(ref->is_same(tensor) && optional->is_same(tensor) && borrowed->is_same(tensor));
    EXPECT_TRUE(owned->is_contiguous() && !owned.unsafeIsBorrowed());
    EXPECT_EQ(tensor.use_count(), 1);
  }
  EXPECT_EQ(tensor.use_count(), 1);
}

TEST(Tensor, RanksPassTheInlineLimitBothWays) {
  const torch::Tensor tensor = torch::arange(6);
  for (int i = 0; i < 8; ++i) tensor.unsqueeze_(0);
  EXPECT_EQ(tensor.transpose(0, -1).sizes()[0], 6);
  EXPECT_TENSOR(tensor.squeeze_(), {0, 1, 2, 3, 4, 5});
}

TEST(Tensor, AccessorsFollowStridesAndCheckTypeAndRank) {
  const torch::Tensor tensor = torch::arange(6).view({2, 3}).t();
  EXPECT_EQ((tensor.accessor<int64_t, 2>()[2][1]), 5);
  EXPECT_EQ((tensor.packed_accessor32<const int64_t, 2, at::RestrictPtrTraits>()[1][0]), 1);
  EXPECT_ERROR((tensor.accessor<float, 2>()), "data_ptr: expected scalar type Float but found Long");
  EXPECT_ERROR((tensor.accessor<int64_t, 1>()), "accessor: expected 1 dims but the tensor has shape [3, 2]");
}

TEST(Tensor, MetaTensorsHaveShapesAndNoData) {
  const torch::Tensor tensor = torch::zeros({1 << 20, 1 << 20}, torch::kMeta).t().contiguous();
  EXPECT_EQ(tensor.numel(), int64_t{1} << 40);
  EXPECT_ERROR(tensor.data_ptr<float>(), "data_ptr: a meta tensor has no data");
  EXPECT_ERROR(tensor.exp(), "exp: aten::exp has no kernel for the Meta back end");
}

}  // namespace
