#include <minic10/core/DeviceGuard.h>
#include <minic10/core/Host.h>

MINIC10_BEGIN_NAMESPACE
namespace {

bool can_be_current(Device device) { return device.is_cuda() && detail::installed_host; }

}  // namespace

DeviceGuard::DeviceGuard(Device device) : original_(device), current_(device) { enter(device); }

void DeviceGuard::enter(Device device) {
  if (!can_be_current(device)) {
    original_ = current_ = device;
    return;
  }
  original_ = Device(kCUDA, torch_cuda::ExchangeDevice(device.index()));
  current_ = device.has_index() ? device : original_;
}

void DeviceGuard::reset_device(Device device) {
  if (device.type() != current_.type()) {
    restore();
    enter(device);
  } else if (device.has_index()) {
    if (can_be_current(device)) torch_cuda::ExchangeDevice(device.index());
    current_ = device;
  }
}

void DeviceGuard::restore() noexcept try {
  if (can_be_current(original_)) torch_cuda::MaybeExchangeDevice(original_.index());
} catch (const Error& error) {
  detail::warn(str("could not return to ", original_, ": ", error.what()));
}

MINIC10_END_NAMESPACE
