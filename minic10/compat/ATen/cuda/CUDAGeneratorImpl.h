// The state of torch's Philox generator, for a kernel that draws random numbers itself.
#pragma once

#include <ATen/ATen.h>
#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>

#include <mutex>

MINIC10_BEGIN_NAMESPACE

struct detail::GeneratorLock {
  using Mutex = std::mutex;
};

namespace compat {

/// `captured_` stays false: torch's Python API gives no state during the capture of a CUDA graph, and says
/// so.
struct PhiloxCudaState {
  union Payload {
    uint64_t val;
    int64_t* ptr;
  };

  PhiloxCudaState() = default;
  PhiloxCudaState(uint64_t seed, uint64_t offset) : seed_{seed}, offset_{offset} {}

  Payload seed_{}, offset_{};
  uint64_t offset_intragraph_ = 0;
  bool captured_ = false;
};

class CUDAGeneratorImpl final {
 public:
  explicit CUDAGeneratorImpl(Generator generator) : generator_(std::move(generator)) {}

  /// Sets `count` numbers aside for each thread.
  std::pair<uint64_t, uint64_t> philox_engine_inputs(uint64_t count) {
    return detail::cuda_host::take_random_numbers(generator_, count);
  }
  PhiloxCudaState philox_cuda_state(uint64_t count) {
    const auto [seed, offset] = philox_engine_inputs(count);
    return {seed, offset};
  }
  uint64_t current_seed() const { return generator_.current_seed(); }

  std::mutex mutex_;  // see Generator::mutex

 private:
  Generator generator_;
};

// libtorch's return a plain pointer into the generator, which here is a Python object.
template <class T>
std::shared_ptr<T> check_generator(const std::optional<Generator>& generator) {
  MINIC10_CHECK(generator && generator->defined(), "expected a generator, and there is none");
  return std::make_shared<T>(*generator);
}
template <class T>
std::shared_ptr<T> get_generator_or_default(const std::optional<Generator>& generator,
                                            const Generator& usual) {
  return check_generator<T>(generator && generator->defined() ? *generator : usual);
}

}  // namespace compat

namespace torch_cuda_detail {
inline Generator getDefaultCUDAGenerator(DeviceIndex device = -1) {
  return detail::cuda_host::default_generator(device);
}
}  // namespace torch_cuda_detail

namespace torch_cuda::philox {
MINIC10_HOST_DEVICE inline std::tuple<uint64_t, uint64_t> unpack(compat::PhiloxCudaState state) {
  return {state.seed_.val, state.offset_.val};
}
}  // namespace torch_cuda::philox

MINIC10_END_NAMESPACE

namespace at::cuda::detail {
using namespace minic10::torch_cuda_detail;
}
