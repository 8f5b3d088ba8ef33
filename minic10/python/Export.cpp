// From tensors to Python objects. Each export holds the storage until the consumer lets go.
#include "python/Foreign.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

template <class Managed>
struct Exported {
  static constexpr const char* kName =
      std::is_same_v<Managed, dlpack::Managed> ? "dltensor_versioned" : "dltensor";

  static Managed* make(const Tensor& tensor, uint64_t flags) {
    MINIC10_CHECK(tensor.is_cpu() || (tensor.is_cuda() && tensor.device().has_index()), "a tensor on ",
                  tensor.device(), " cannot be exported");
    tensor.storage().unsafeGetStorageImpl()->mark_exported();
    auto* self = new Exported{{}, tensor.storage(), DimVector(tensor.sizes()), DimVector(tensor.strides())};
    self->managed.array = {
        tensor.data_ptr(),  dlpack::kCpu,         0, int32_t(tensor.dim()), dlpack_type(tensor.scalar_type()),
        self->sizes.data(), self->strides.data(), 0};
    if (tensor.is_cuda()) {
      self->managed.array.device_kind = dlpack::kCuda;
      self->managed.array.device_index = uint8_t(tensor.get_device());
    }
    self->managed.context = self;
    self->managed.deleter = [](Managed* managed) { delete static_cast<Exported*>(managed->context); };
    if constexpr (std::is_same_v<Managed, dlpack::Managed>) {
      self->managed.version = dlpack::kVersion;
      self->managed.flags = flags;
    }
    return &self->managed;
  }

  static Object capsule(const Tensor& tensor, uint64_t flags) {
    // A consumer renames the capsule when it takes over.
    return Object::own(PyCapsule_New(make(tensor, flags), kName, [](PyObject* dying) {
      if (!PyCapsule_IsValid(dying, kName)) return;
      auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(dying, kName));
      managed->deleter(managed);
    }));
  }

  Managed managed;
  Storage storage;
  DimVector sizes, strides;
};

}  // namespace

bool is_read_only(const Tensor& tensor) {
  const StorageOwner* owner = tensor.storage().unsafeGetStorageImpl()->owner();
  return owner && owner->write_refusal();
}

dlpack::DataType dlpack_type(ScalarType dtype) {
  const dlpack::TypeCode code = dtype == kBool          ? dlpack::kBoolean
                                : dtype == kByte        ? dlpack::kUnsigned
                                : dtype == kBFloat16    ? dlpack::kBrainFloat
                                : isFloatingType(dtype) ? dlpack::kIeeeFloat
                                                        : dlpack::kSigned;
  return {code, uint8_t(8 * elementSize(dtype)), 1};
}

Object to_capsule(const Tensor& tensor, bool versioned, bool is_copy) {
  if (!versioned) return Exported<dlpack::LegacyManaged>::capsule(tensor, 0);
  return Exported<dlpack::Managed>::capsule(tensor, is_copy                ? dlpack::kIsCopy
                                                    : is_read_only(tensor) ? dlpack::kReadOnly
                                                                           : 0);
}

Object to_torch(const Tensor& tensor) {
  MINIC10_CHECK(!tensor.unsafeGetTensorImpl()->requires_grad(), detail::kOwnGradientInsideTorch);
  if (tensor.is_meta())
    return host("meta_tensor", "(OOi)", to_tuple(tensor.sizes()).get(), to_tuple(tensor.strides()).get(),
                int(tensor.scalar_type()));
  // torch has no read-only tensors, and writes into memory that is marked so.
  if (is_read_only(tensor)) return to_torch(tensor.clone());
  if (const dlpack::ExchangeApi* api = torch_exchange_api()) {
    void* result = nullptr;
    api->object_from_managed(Exported<dlpack::Managed>::make(tensor, 0), &result);
    return Object::own(static_cast<PyObject*>(result));
  }
  // Older releases take no bools through DLPack.
  const bool is_bool = tensor.scalar_type() == kBool;
  return host("torch_from_capsule", "(Oi)",
              to_capsule(is_bool ? tensor.view(kByte) : tensor, false, false).get(), int(is_bool));
}

// Through the buffer protocol, because NumPy before 2.1 makes everything that DLPack brings read-only.
Object to_numpy(const Tensor& tensor) {
  MINIC10_CHECK(!tensor.requires_grad(), kNeedsDetaching);
  MINIC10_CHECK_WITH(TypeError, tensor.scalar_type() != kBFloat16,
                     "NumPy has no bfloat16; convert the tensor to float32 first");
  return host("numpy_from_buffer", "(O)", wrap(tensor).get());
}

}  // namespace python
MINIC10_END_NAMESPACE
