// The parts of the CUDA headers that a CPU can run.
#include <ATen/cuda/detail/AtomicUpdate.h>

#include <ATen/cuda/detail/IndexUtils.cuh>
#include <random>

#include "support.h"

namespace {

struct CpuSwap {
  template <class Word>
  Word operator()(Word* address, Word expected, Word wanted) const {
    __atomic_compare_exchange_n(address, &expected, wanted, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
  }
};

/// Lets a rival add 1 to each element just before the first swap, which must then be tried again.
template <class T>
struct InterruptedSwap {
  static inline std::vector<T>* elements;
  template <class Word>
  Word operator()(Word* address, Word expected, Word wanted) const {
    if (std::vector<T>* all = std::exchange(elements, nullptr))
      for (T& element : *all) element = T(element + 1);
    return CpuSwap()(address, expected, wanted);
  }
};

template <class T>
void expect_atomic_updates() {
  for (size_t place = 0; place < 8; ++place) {
    std::vector<T> elements(8, T(-3)), expected(8, T(-2));
    InterruptedSwap<T>::elements = &elements;
    const T old =
        minic10::detail::update_atomically<InterruptedSwap<T>>(&elements[place], [](T x) { return x * 5; });
    expected[place] = T(-10);
    EXPECT_EQ(old, T(-2));
    EXPECT_EQ(elements, expected);
  }
}

TEST(DeviceHelpers, AnAtomicUpdateKeepsWhatRivalsWroteToItsWord) {
  expect_atomic_updates<int8_t>();
  expect_atomic_updates<int16_t>();
  expect_atomic_updates<at::Half>();
  expect_atomic_updates<float>();
  expect_atomic_updates<int64_t>();
  expect_atomic_updates<double>();
}

TEST(DeviceHelpers, AnAtomicUpdateOfANanEnds) {
  float element = NAN;
  minic10::detail::update_atomically<CpuSwap>(&element, [](float) { return 1; });
  EXPECT_EQ(element, 1);
}

TEST(DeviceHelpers, CollapsedDimsReachTheSameElements) {
  namespace helpers = at::cuda::detail;
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    at::Tensor x = at::arange(48, at::kInt).view({2, 1, 4, 3, 2});
    for (int step = 0; step < 2; ++step) {
      const int64_t dim = int64_t(random() % 5);
      x = random() % 3 ? x.slice(dim, 0, int64_t(1 + random() % 4)) : x.transpose(dim, int64_t(random() % 5));
    }
    const int kept = int(random() % 6) - 1;
    auto info = helpers::getTensorInfo<int, int>(x);
    const int new_place = info.collapseDims(kept);
    if (kept >= 0) {
      EXPECT_EQ(info.sizes[new_place], x.size(kept));
    } else {
      EXPECT_EQ(info.isContiguous(), x.is_contiguous());
    }
    const at::Tensor flat = x.flatten();
    for (int i = 0; i < x.numel(); ++i)
      EXPECT_EQ((info.data[helpers::IndexToOffset<int, int, -1>::get(i, info)]), flat[i].item<int>());
  }
}

}  // namespace
