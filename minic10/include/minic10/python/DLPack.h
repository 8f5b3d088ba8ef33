// The binary layout of DLPack 1.x, declared from its specification. It sits in minic10's namespace, so that
// an extension may include the official header as well.
#pragma once

#include <minic10/util/Macros.h>

#include <cstdint>

MINIC10_BEGIN_NAMESPACE
namespace dlpack {

struct Version {
  uint32_t major, minor;
};
inline constexpr Version kVersion{1, 0};

enum DeviceKind : int32_t { kCpu = 1, kCuda = 2, kCudaHost = 3, kRocm = 10, kRocmHost = 11 };
enum TypeCode : uint8_t {
  kSigned = 0,
  kUnsigned = 1,
  kIeeeFloat = 2,
  kBrainFloat = 4,
  kComplex = 5,
  kBoolean = 6
};
inline constexpr uint64_t kReadOnly = 1, kIsCopy = 2;

struct DataType {
  uint8_t code, bits;
  uint16_t lanes;
};

struct Array {
  void* data;
  int32_t device_kind, device_index;
  int32_t rank;
  DataType dtype;
  int64_t* sizes;
  int64_t* strides;  // in elements; null means contiguous
  uint64_t byte_offset;
};

/// The content of a capsule named "dltensor".
struct LegacyManaged {
  Array array;
  void* context;
  void (*deleter)(LegacyManaged*);
};

/// The content of a capsule named "dltensor_versioned".
struct Managed {
  Version version;
  void* context;
  void (*deleter)(Managed*);
  uint64_t flags;
  Array array;
};

/// What a tensor type offers as `__dlpack_c_exchange_api__`. The functions return 0, or set a Python error.
struct ExchangeApi {
  Version version;
  ExchangeApi* older;
  void (*allocate)();
  int (*managed_from_object)(void* object, Managed** out);
  int (*object_from_managed)(Managed* stolen, void** out);
  int (*borrow_from_object)(void* object, Array* out);  // may be null
  void (*current_stream)();
};

}  // namespace dlpack
MINIC10_END_NAMESPACE
