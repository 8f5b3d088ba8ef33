// One Mersenne Twister, drawn from in the order in which torch's CPU generator is, so that after the same
// `manual_seed` float and double tensors get the same numbers.
#include <minic10/core/Host.h>

#include <cmath>
#include <mutex>
#include <numbers>
#include <random>

#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

struct Generator {
  std::mutex mutex;
  std::mt19937 engine{std::random_device()()};
  std::optional<double> spare_normal;

  uint64_t next64() {
    const uint64_t high = engine();
    return high << 32 | engine();
  }
  /// In [0, 1), with few enough bits for `dtype` to hold it exactly.
  double uniform(ScalarType dtype) {
    const int digits = dtype == kDouble ? 53 : dtype == kFloat ? 24 : dtype == kHalf ? 11 : 8;
    const uint64_t bits = dtype == kDouble ? next64() : engine(), limit = uint64_t{1} << digits;
    return double(bits & (limit - 1)) / double(limit);
  }
  double normal() {
    if (spare_normal) return *std::exchange(spare_normal, std::nullopt);
    double angle = uniform(kDouble), radius = uniform(kDouble);
    box_muller(radius, angle);
    spare_normal = angle;
    return radius;
  }
  /// Turns two uniform numbers into two normal ones.
  template <class T>
  static void box_muller(T& a, T& b) {
    const T radius = std::sqrt(-2 * std::log1p(-a)), angle = 2 * std::numbers::pi_v<T> * b;
    a = radius * std::cos(angle);
    b = radius * std::sin(angle);
  }
};

Generator& generator() {
  static Generator instance;
  return instance;
}

/// Has `draw(generator, values, count)` produce the elements of `self` as T.
template <class T, class Draw>
void draw_into(const Tensor& self, const Draw& draw) {
  check_writable(self);
  const Tensor values = empty_like(self, scalar_type_of<T>);
  {
    const std::lock_guard lock(generator().mutex);
    draw(generator(), values.data_ptr<T>(), values.numel());
  }
  self.copy_(values);
}

// These two round where torch does, which for all but double tensors is in float.
template <class T>
void draw_uniform(const Tensor& self, T low, T high) {
  draw_into<T>(self, [&](Generator& source, T* values, int64_t count) {
    for (int64_t i = 0; i < count; ++i)
      values[i] = std::fma(T(source.uniform(self.scalar_type())), high - low, low);
  });
}

constexpr int64_t kNormalBlock = 16;

template <class T>
void draw_normal_blocks(const Tensor& self, T mean, T deviation) {
  draw_into<T>(self, [&](Generator& source, T* values, int64_t count) {
    const auto draw = [&](T* first, int64_t length) {
      for (int64_t i = 0; i < length; ++i) first[i] = T(source.uniform(scalar_type_of<T>));
    };
    const auto transform = [&](T* block) {
      for (int i = 0; i < kNormalBlock / 2; ++i) Generator::box_muller(block[i], block[i + kNormalBlock / 2]);
      for (int i = 0; i < kNormalBlock; ++i) block[i] = std::fma(block[i], deviation, mean);
    };
    draw(values, count);
    for (int64_t i = 0; i + kNormalBlock <= count; i += kNormalBlock) transform(values + i);
    if (count % kNormalBlock == 0) return;
    draw(values + count - kNormalBlock, kNormalBlock);
    transform(values + count - kNormalBlock);
  });
}

}  // namespace

void uniform_impl(const Tensor& self, double low, double high) {
  require_floating(self.scalar_type());
  MINIC10_CHECK(low <= high && std::isfinite(high - low), "[", low, ", ", high, ") is not a finite range");
  if (self.scalar_type() == kDouble) return draw_uniform(self, low, high);
  MINIC10_CHECK(std::isfinite(float(high) - float(low)), "[", low, ", ", high, ") is too wide for ",
                self.scalar_type());
  draw_uniform(self, float(low), float(high));
}

void normal_impl(const Tensor& self, double mean, double deviation) {
  require_floating(self.scalar_type());
  MINIC10_CHECK(deviation >= 0, "the standard deviation, ", deviation, ", is negative");
  if (self.numel() < kNormalBlock || !self.is_contiguous()) {
    return draw_into<double>(self, [&](Generator& source, double* values, int64_t count) {
      for (int64_t i = 0; i < count; ++i) values[i] = mean + deviation * source.normal();
    });
  }
  if (self.scalar_type() == kDouble) return draw_normal_blocks(self, mean, deviation);
  draw_normal_blocks(self, float(mean), float(deviation));
}

void random_impl(const Tensor& self, int64_t low, int64_t high) {
  MINIC10_CHECK(low < high, "the range [", low, ", ", high, ") is empty");
  MINIC10_CHECK(self.is_signed() || (low >= 0 && high <= (self.scalar_type() == kBool ? 2 : 256)),
                "the range [", low, ", ", high, ") does not fit ", self.scalar_type());
  for (int64_t bound : {low, high - 1}) Scalar(bound).check_fits(self.scalar_type());
  const uint64_t range = uint64_t(high) - uint64_t(low);
  draw_into<int64_t>(self, [&](Generator& source, int64_t* values, int64_t count) {
    for (int64_t i = 0; i < count; ++i)
      values[i] = int64_t(uint64_t(low) + (range >> 28 ? source.next64() : source.engine()) % range);
  });
}

Tensor randperm_impl(int64_t n, TensorOptions options) {
  if (options.has_dtype()) Scalar(n - 1).check_fits(options.dtype());
  const Tensor order = arange(n);
  int64_t* values = order.data_ptr<int64_t>();
  const std::lock_guard lock(generator().mutex);
  for (int64_t i = 0; i + 1 < n; ++i)
    std::swap(values[i], values[i + (n >> 28 ? generator().next64() : generator().engine()) % (n - i)]);
  return order.to(options);
}

}  // namespace ops

void manual_seed(uint64_t seed) {
  if (detail::is_called_by_torch()) {
    detail::installed_host->ask(detail::HostRequest::manual_seed, {int64_t(seed)});
    return;
  }
  const std::lock_guard lock(ops::generator().mutex);
  ops::generator().engine.seed(uint32_t(seed));
  ops::generator().spare_normal.reset();
}

MINIC10_END_NAMESPACE
