#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "support.h"

namespace {

struct Parallel : testing::Test {
  void SetUp() override { at::set_num_threads(3); }

  static int64_t sum_below(int64_t end) {
    const auto add_range = [](int64_t first, int64_t last, int64_t total) {
      for (const auto i : c10::irange(first, last)) total += i;
      return total;
    };
    return at::parallel_reduce(0, end, 1, int64_t{0}, add_range, std::plus<>());
  }
};

TEST_F(Parallel, EveryIndexIsVisitedOnceAndChunksHaveTheirOwnNumbers) {
  std::vector<int> visitor(100, -1);
  at::parallel_for(0, 100, 1, [&](int64_t first, int64_t last) {
    EXPECT_TRUE(at::in_parallel_region());
    for (const auto i : c10::irange(first, last)) visitor[i] += 1 + at::get_thread_num();
  });
  EXPECT_TRUE(std::is_sorted(visitor.begin(), visitor.end()));
  EXPECT_EQ(visitor.front(), 0);
  EXPECT_EQ(visitor.back(), 2);
}

TEST_F(Parallel, AnExceptionReachesTheCallerAndThePoolGoesOn) {
  EXPECT_ERROR(
      at::parallel_for(0, 9, 1, [](int64_t first, int64_t) { TORCH_CHECK(first != 6, "chunk ", first); }),
      "chunk 6");
  EXPECT_EQ(sum_below(100), 4950);
}

TEST_F(Parallel, LoopsNestAndRunFromSeveralThreads) {
  const auto nested = [] {
    for (int i = 0; i < 200; ++i)
      at::parallel_for(0, 3, 1, [](int64_t, int64_t) { EXPECT_EQ(sum_below(100), 4950); });
  };
  std::thread other(nested);
  nested();
  other.join();
}

TEST_F(Parallel, ResultsDoNotDependOnTheThreadCount) {
  torch::manual_seed(1);
  const torch::Tensor x = torch::randn({300, 700});
  const auto compute = [&] {
    return torch::cat({x.sum().view(1), x.sum(0), x.mm(x.t())[7], x.t().exp().softmax(0)[3]});
  };
  const torch::Tensor threaded = compute();
  at::set_num_threads(1);
  EXPECT_TRUE(threaded.equal(compute()));
}

TEST_F(Parallel, AForkedChildGetsItsOwnPool) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "the sanitizers do not support new threads after a fork";
#endif
  ASSERT_EQ(sum_below(100), 4950);
  const pid_t child = fork();
  if (child == 0) _exit(sum_below(100) != 4950);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
