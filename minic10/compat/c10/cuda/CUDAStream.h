// torch's streams. The current one is read from torch at each use.
#pragma once

#include <c10/cuda/CUDAFunctions.h>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda {

class CUDAStream final {
 public:
  explicit CUDAStream(Stream stream) : stream_(stream) {
    MINIC10_CHECK(stream.device().is_cuda(), "CUDAStream: the stream is on ", stream.device());
  }

  cudaStream_t stream() const { return static_cast<cudaStream_t>(stream_.native_handle()); }
  operator cudaStream_t() const { return stream(); }
  Stream unwrap() const { return stream_; }
  operator Stream() const { return stream_; }
  Device device() const { return stream_.device(); }
  DeviceType device_type() const { return kCUDA; }
  DeviceIndex device_index() const { return stream_.device_index(); }
  StreamId id() const { return stream_.id(); }

  bool query() const {
    const DeviceGuard guard(device());
    return detail::is_finished(cudaStreamQuery(stream()));
  }
  void synchronize() const {
    const DeviceGuard guard(device());
    stream_synchronize(stream());
  }
  int priority() const {
    const DeviceGuard guard(device());
    int value = 0;
    C10_CUDA_CHECK(cudaStreamGetPriority(stream(), &value));
    return value;
  }

  bool operator==(const CUDAStream& other) const { return stream_ == other.stream_; }
  bool operator!=(const CUDAStream& other) const { return stream_ != other.stream_; }
  friend std::ostream& operator<<(std::ostream& text, const CUDAStream& stream) {
    return text << stream.stream_;
  }

 private:
  Stream stream_;
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex device = -1) {
  return CUDAStream(detail::cuda_host::current_stream(device));
}
inline void setCurrentCUDAStream(CUDAStream stream) { detail::cuda_host::set_current_stream(stream); }
inline CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex device) {
  return CUDAStream(detail::cuda_host::external_stream(stream, device));
}
inline CUDAStream getDefaultCUDAStream(DeviceIndex device = -1) {
  return getStreamFromExternal(nullptr, device);
}

/// A lower number is a higher priority. torch clamps it to the range that it has.
inline CUDAStream getStreamFromPool(int priority, DeviceIndex device = -1) {
  return CUDAStream(detail::cuda_host::pooled_stream(priority, device));
}
inline CUDAStream getStreamFromPool(bool is_high_priority = false, DeviceIndex device = -1) {
  return getStreamFromPool(is_high_priority ? INT8_MIN : 0, device);
}

}  // namespace torch_cuda
MINIC10_END_NAMESPACE

template <>
struct std::hash<minic10::torch_cuda::CUDAStream> {
  size_t operator()(const minic10::torch_cuda::CUDAStream& stream) const noexcept {
    return size_t(stream.id()) << 8 | uint8_t(stream.device_index());
  }
};
