// torch's current device and stream. Every launch reads them, often without the GIL, so they come from
// torch's own functions where the release has those. torch_host/cuda.py serves the other releases, and words
// the error when one of the functions fails.
#include "python/TorchValues.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

/// Each may be null. The mangled names hold the types of the parameters.
struct CudaFunctions {
  DeviceIndex (*current_device)();
  DeviceIndex (*exchange_device)(DeviceIndex);
  DeviceIndex (*exchange_device_lazily)(DeviceIndex);
  int32_t (*current_stream)(int32_t device, void** handle);
};

const CudaFunctions& cuda_functions() {
  // Not a guarded static, which could deadlock with the GIL.
  static std::atomic<const CudaFunctions*> cached{nullptr};
  if (MINIC10_LIKELY(cached.load())) return *cached;
  in_torch([] {
    const Torch& torch = Torch::get();
    torch.call("require_cuda");
    if (cached) return;
    auto* found = new CudaFunctions;
    torch.find(found->current_device, "_ZN3c104cuda14current_deviceEv");
    torch.find(found->exchange_device, "_ZN3c104cuda14ExchangeDeviceEa");
    torch.find(found->exchange_device_lazily, "_ZN3c104cuda19MaybeExchangeDeviceEa");
    torch.find(found->current_stream, "aoti_torch_get_current_cuda_stream");
    cached = found;
  });
  return *cached;
}

template <class Function, class... Arguments>
std::optional<DeviceIndex> try_without_python(Function* function, Arguments... arguments) {
  try {
    if (function) return function(arguments...);
  } catch (const std::exception&) {
    // That is libtorch's own error class, which the extension could not catch as its c10::Error.
  }
  return std::nullopt;
}

DeviceIndex device_from_python(const char* function, const Stack& arguments) {
  return DeviceIndex(call_torch_host(function, arguments, TorchArguments::Effect::Reads).toInt());
}

class TorchCudaHost final : public detail::CudaHost {
 public:
  DeviceIndex current_device() override {
    if (const auto device = try_without_python(cuda_functions().current_device)) return *device;
    return device_from_python("current_cuda_device", {});
  }

  DeviceIndex exchange_device(DeviceIndex device, Context context) override {
    const bool is_lazy = context == Context::Spare;
    const auto exchange =
        is_lazy ? cuda_functions().exchange_device_lazily : cuda_functions().exchange_device;
    if (const auto previous = try_without_python(exchange, device)) return *previous;
    return device_from_python("exchange_cuda_device", {device, is_lazy});
  }

  std::optional<void*> current_stream_handle(DeviceIndex device) override {
    const auto current_stream = cuda_functions().current_stream;
    void* handle = nullptr;
    if (!current_stream || current_stream(device, &handle) != 0) return std::nullopt;
    return handle;
  }

  IValue owner_of(const void* data) override {
    return in_torch([&] {
      PyObject* tensor = find_tensor_on(data);
      return tensor ? to_opaque(Object::borrow(tensor)) : IValue();
    });
  }

  DeviceIndex device_of_memory(const void* data) override {
    return device_from_python("device_of_cuda_memory", {reinterpret_cast<uintptr_t>(data)});
  }

  void adopt(const TensorBase& tensor) override {
    in_torch([&] { adopt_device_memory(Tensor(tensor)); });
  }
};

}  // namespace

detail::CudaHost& torch_cuda_host() {
  static constinit TorchCudaHost host;
  return host;
}

}  // namespace python
MINIC10_END_NAMESPACE
