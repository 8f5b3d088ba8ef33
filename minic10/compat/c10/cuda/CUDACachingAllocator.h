// Memory from torch's caching allocator that is no tensor's.
#pragma once

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAStream.h>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda::CUDACachingAllocator {

inline void* raw_alloc_with_stream(size_t nbytes, cudaStream_t stream) {
  return detail::cuda_host::allocate_raw(nbytes, stream);
}
inline void* raw_alloc(size_t nbytes) { return raw_alloc_with_stream(nbytes, getCurrentCUDAStream()); }
inline void raw_delete(void* data) { detail::cuda_host::free_raw(data); }
inline void recordStream(const DataPtr& memory, CUDAStream stream) {
  detail::cuda_host::record_stream(memory, stream);
}
inline void emptyCache() { detail::cuda_host::empty_cache(); }

struct CUDAAllocator final : Allocator {
  DataPtr allocate(size_t nbytes) override { return detail::cuda_host::allocate(nbytes); }
  void copy_data(void* to, const void* from, size_t nbytes) const override {
    C10_CUDA_CHECK(cudaMemcpyAsync(to, from, nbytes, cudaMemcpyDeviceToDevice, getCurrentCUDAStream()));
  }

  static constexpr auto raw_alloc = CUDACachingAllocator::raw_alloc, raw_allocate = raw_alloc;
  static constexpr auto raw_delete = CUDACachingAllocator::raw_delete, raw_deallocate = raw_delete;
  static constexpr auto raw_alloc_with_stream = CUDACachingAllocator::raw_alloc_with_stream;
  static constexpr auto recordStream = CUDACachingAllocator::recordStream;
  static constexpr auto emptyCache = CUDACachingAllocator::emptyCache;
};

inline CUDAAllocator* get() {
  static CUDAAllocator allocator;
  return &allocator;
}

}  // namespace torch_cuda::CUDACachingAllocator
MINIC10_END_NAMESPACE
