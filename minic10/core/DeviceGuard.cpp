#include <minic10/core/DeviceGuard.h>
#include <minic10/core/Host.h>

MINIC10_BEGIN_NAMESPACE

DeviceGuard::DeviceGuard(Device device) : original_(device), current_(device) { enter(device); }

void DeviceGuard::enter(Device device) {
  original_ = current_ = device;
  has_switched_ = false;
  if (!device.is_cuda() || !detail::installed_host) return;
  try {
    original_ = Device(kCUDA, torch_cuda::ExchangeDevice(device.index()));
  } catch (const Error&) {
    // torch's compiler traces with fake CUDA tensors also where there is no GPU.
    if (torch_cuda::device_count() == 0) return;
    throw;
  }
  has_switched_ = true;
  if (!device.has_index()) current_ = original_;
}

void DeviceGuard::reset_device(Device device) {
  if (device.type() != current_.type()) {
    restore();
    enter(device);
  } else if (device.has_index()) {
    if (has_switched_) torch_cuda::ExchangeDevice(device.index());
    current_ = device;
  }
}

void DeviceGuard::restore() noexcept try {
  if (has_switched_) torch_cuda::MaybeExchangeDevice(original_.index());
} catch (const Error& error) {
  detail::warn(str("could not return to ", original_, ": ", error.what()));
}

MINIC10_END_NAMESPACE
