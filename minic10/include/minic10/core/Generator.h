// A torch.Generator. It exists only inside torch.
#pragma once

#include <minic10/core/IValue.h>

MINIC10_BEGIN_NAMESPACE

namespace detail {
struct GeneratorLock;  // in <ATen/cuda/CUDAGeneratorImpl.h>, which spares other code <mutex>
}

class MINIC10_API Generator final {
 public:
  Generator() = default;
  explicit Generator(IValue object) : object_(std::move(object)) {}

  bool defined() const { return !object_.isNone(); }
  uint64_t current_seed() const;
  void set_current_seed(uint64_t seed);
  /// The GIL guards a generator. A lock that threads shared could deadlock with it, so each has its own.
  template <class Lock = detail::GeneratorLock>
  typename Lock::Mutex& mutex() const {
    thread_local typename Lock::Mutex own;
    return own;
  }
  operator IValue() const { return object_; }

 private:
  IValue object_;
};

namespace detail {
MINIC10_API Generator getDefaultCPUGenerator();
MINIC10_API Generator createCPUGenerator(uint64_t seed = 67280421310721);
}  // namespace detail

MINIC10_END_NAMESPACE
