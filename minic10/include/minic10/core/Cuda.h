// What torch knows of the GPUs: its current device and streams, its memory, its cuBLAS and its generators.
// Extensions reach these through <c10/cuda/...> and <ATen/cuda/...>.
//
// Note [Two CUDA runtimes]
// minic10's libraries link no part of CUDA. An extension links the runtime of the toolkit that built it,
// which under a torch of another CUDA major is a second one in the process. The two agree on the driver's
// things: the current context, streams, events and addresses. So only those cross here, and whatever has a
// layout of its own, such as cudaDeviceProp, is asked of the extension's runtime in a header.
#pragma once

#include <minic10/core/Generator.h>
#include <minic10/core/Stream.h>

MINIC10_BEGIN_NAMESPACE
/// Any thread may call these, with or without the GIL. A device of -1 is the current one.
namespace torch_cuda {

/// 0 where torch has no CUDA.
MINIC10_API DeviceIndex device_count() noexcept;
MINIC10_API DeviceIndex current_device();
/// Returns the device that was current.
MINIC10_API DeviceIndex ExchangeDevice(DeviceIndex device);
/// The same, but it makes no context on a device that has none yet.
MINIC10_API DeviceIndex MaybeExchangeDevice(DeviceIndex device);

}  // namespace torch_cuda

namespace detail::cuda_host {

MINIC10_API void synchronize(DeviceIndex device);
MINIC10_API Stream current_stream(DeviceIndex device);
MINIC10_API void set_current_stream(const Stream& stream);
MINIC10_API Stream pooled_stream(int priority, DeviceIndex device);
MINIC10_API Stream external_stream(void* handle, DeviceIndex device);

/// From torch's caching allocator, for the current device and stream.
MINIC10_API DataPtr allocate(size_t nbytes);
MINIC10_API void* allocate_raw(size_t nbytes, void* stream_handle);
MINIC10_API void free_raw(void* data);
MINIC10_API void empty_cache();
/// For the memory of a tensor, or from `allocate`.
MINIC10_API void record_stream(const DataPtr& memory, const Stream& stream);

/// Throws unless torch's cuBLAS has the major version that the caller was compiled for.
MINIC10_API void* blas_handle(int major_version);

MINIC10_API void manual_seed(uint64_t seed, bool of_every_device);
MINIC10_API Generator default_generator(DeviceIndex device);
/// Returns the seed and the offset, and moves the offset on.
MINIC10_API std::pair<uint64_t, uint64_t> take_random_numbers(const Generator& generator, uint64_t count);

}  // namespace detail::cuda_host
MINIC10_END_NAMESPACE
