#include <minic10/core/Device.h>
#include <minic10/core/DispatchKey.h>

#include <charconv>
#include <string_view>

MINIC10_BEGIN_NAMESPACE
namespace {

constexpr const char* kDeviceNames[kDeviceTypeCount] = {"cpu", "cuda", "hip",          "xpu",
                                                        "mps", "meta", "privateuseone"};

Device parse_device(std::string_view text) {
  const size_t colon = text.find(':');
  int type = 0;
  while (type < kDeviceTypeCount && text.substr(0, colon) != kDeviceNames[type]) ++type;
  MINIC10_CHECK(type < kDeviceTypeCount, "Device: '", text,
                "' does not start with one of cpu, cuda, hip, xpu, ", "mps, meta or privateuseone");
  if (colon == std::string_view::npos) return {DeviceType(type)};

  const std::string_view digits = text.substr(colon + 1);
  uint32_t index = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), index);
  MINIC10_CHECK(error == std::errc() && end == digits.end() && (digits[0] != '0' || digits.size() == 1),
                "Device: '", text, "' has no valid index after the colon");
  return {DeviceType(type), index};
}

}  // namespace

Device::Device(const std::string& text) : Device(parse_device(text)) {}

std::string Device::str() const {
  return has_index() ? minic10::str(type_, ':', +index_) : minic10::str(type_);
}

std::string DeviceTypeName(DeviceType type, bool lower_case) {
  return lower_case ? kDeviceNames[int(type)] : toString(dispatch_key_of(type));
}

std::ostream& operator<<(std::ostream& stream, DeviceType type) { return stream << kDeviceNames[int(type)]; }
std::ostream& operator<<(std::ostream& stream, Device device) { return stream << device.str(); }

const char* toString(DispatchKey key) {
  static constexpr const char* kNames[kDispatchKeyCount] = {"Undefined",
                                                            "CPU",
                                                            "CUDA",
                                                            "HIP",
                                                            "XPU",
                                                            "MPS",
                                                            "Meta",
                                                            "PrivateUse1",
                                                            "CompositeExplicitAutograd",
                                                            "CompositeImplicitAutograd",
                                                            "Autograd",
                                                            "AutogradCPU",
                                                            "AutogradCUDA",
                                                            "AutogradPrivateUse1",
                                                            "ADInplaceOrView",
                                                            "AutocastCPU",
                                                            "AutocastCUDA",
                                                            "QuantizedCPU",
                                                            "SparseCPU",
                                                            "SparseCsrCPU",
                                                            "BackendSelect",
                                                            "Functionalize",
                                                            "FuncTorchBatched",
                                                            "CompositeExplicitAutogradNonFunctional",
                                                            "AutocastXPU",
                                                            "AutocastMPS",
                                                            "AutogradXPU",
                                                            "AutogradMPS",
                                                            "AutogradMeta",
                                                            "QuantizedCUDA",
                                                            "SparseCUDA",
                                                            "SparseCsrCUDA"};
  return kNames[int(key)];
}

MINIC10_END_NAMESPACE
