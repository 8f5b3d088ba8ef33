#pragma once

#include <c10/cuda/CUDACachingAllocator.h>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda {

/// Gives Thrust its scratch memory from torch's allocator.
struct ThrustAllocator {
  using value_type = char;
  char* allocate(std::ptrdiff_t nbytes) {
    return static_cast<char*>(CUDACachingAllocator::raw_alloc(size_t(nbytes)));
  }
  void deallocate(char* data, size_t) { CUDACachingAllocator::raw_delete(data); }
};

}  // namespace torch_cuda
MINIC10_END_NAMESPACE
