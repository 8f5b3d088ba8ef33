#pragma once

#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda {

/// CUDA's event is made when it is first recorded, on the device of that stream.
class CUDAEvent final {
 public:
  CUDAEvent() = default;
  CUDAEvent(unsigned flags) : flags_(flags) {}
  CUDAEvent(CUDAEvent&& other) noexcept { *this = std::move(other); }
  CUDAEvent& operator=(CUDAEvent&& other) noexcept {
    std::swap(flags_, other.flags_);
    std::swap(device_, other.device_);
    std::swap(event_, other.event_);
    return *this;
  }
  ~CUDAEvent() {
    if (!event_) return;
    try {
      const CUDAGuard guard(device_);
      static_cast<void>(cudaEventDestroy(event_));
    } catch (const Error&) {
      // A static event outlives CUDA.
    }
  }

  cudaEvent_t event() const { return event_; }
  operator cudaEvent_t() const { return event_; }
  bool isCreated() const { return event_ != nullptr; }
  DeviceIndex device_index() const { return device_; }
  std::optional<Device> device() const {
    if (!event_) return std::nullopt;
    return Device(kCUDA, device_);
  }

  void record() { record(getCurrentCUDAStream()); }
  void record(const CUDAStream& stream) {
    MINIC10_CHECK(!event_ || device_ == stream.device_index(), "record: the event is on ",
                  Device(kCUDA, device_), ", and the stream on ", stream.device());
    const CUDAGuard guard(stream.device());
    if (!event_) C10_CUDA_CHECK(cudaEventCreateWithFlags(&event_, flags_));
    device_ = stream.device_index();
    C10_CUDA_CHECK(cudaEventRecord(event_, stream));
  }
  void recordOnce(const CUDAStream& stream) {
    if (!event_) record(stream);
  }
  /// Has `stream` wait for the event.
  void block(const CUDAStream& stream) const {
    if (!event_) return;
    const CUDAGuard guard(stream.device());
    C10_CUDA_CHECK(cudaStreamWaitEvent(stream, event_, 0));
  }

  bool query() const { return !event_ || detail::is_finished(cudaEventQuery(event_)); }
  void synchronize() const {
    if (event_) C10_CUDA_CHECK(cudaEventSynchronize(event_));
  }
  float elapsed_time(const CUDAEvent& end) const {
    MINIC10_CHECK_WITH(
        ValueError, !((flags_ | end.flags_) & cudaEventDisableTiming),
        "elapsed_time: both events must be made with timing, as by CUDAEvent(cudaEventDefault)");
    MINIC10_CHECK_WITH(ValueError, event_ && end.event_, "elapsed_time: both events must have been recorded");
    const CUDAGuard guard(device_);
    float milliseconds = 0;
    C10_CUDA_CHECK(cudaEventElapsedTime(&milliseconds, event_, end.event_));
    return milliseconds;
  }

 private:
  unsigned flags_ = cudaEventDisableTiming;
  DeviceIndex device_ = -1;
  cudaEvent_t event_ = nullptr;
};

}  // namespace torch_cuda
MINIC10_END_NAMESPACE
