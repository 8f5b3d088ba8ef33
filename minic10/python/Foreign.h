// Tensors on memory that another library owns, and the way back.
#pragma once

#include <minic10/python/DLPack.h>

#include "python/Object.h"

MINIC10_BEGIN_NAMESPACE
namespace python {

enum class Framework : uint8_t { None, Minic10, Torch, NumPy, Other };

Framework framework_of(PyObject* object);

/// torch's C exchange API, or null before torch 2.10.
const dlpack::ExchangeApi* torch_exchange_api();

/// Keeps the owner's memory alive, and tells torch when it was written.
class Foreign final : public StorageOwner {
 public:
  Foreign(PyObject* object, Framework framework);
  ~Foreign() override;

  const char* write_refusal() const override { return refusal; }
  bool keeps_shape() const override { return in_call && framework != Framework::Torch; }
  void on_write() override;
  /// Bumps torch's version counter, so that autograd notices. Needs the GIL.
  void report_write();

  struct Held {
    PyObject* object;
    void* resource = nullptr;  // a DLPack tensor or a buffer
    void (*release)(void*) = nullptr;
  };
  Held held;
  const Framework framework;
  const char* refusal = nullptr;
  /// During a call, writes only set `written`: they may be many, and come from any thread.
  std::atomic<bool> in_call{false}, written{false};
};

/// A tensor on the owner's memory, and what it takes to read that as the owner does.
struct Imported {
  Tensor memory;
  Foreign* owner = nullptr;            // belongs to the storage
  std::vector<int64_t> reversed_dims;  // NumPy's negative strides
  bool negated = false;                // torch's negative bit
  bool read_only = false;
  bool requires_grad = false;

  bool is_direct() const { return reversed_dims.empty() && !negated; }
  /// A copy with the owner's order and sign. It is its own inverse.
  Tensor resolve(const Tensor& tensor) const;
};

/// With `resizable`, growing the tensor moves it to memory of minic10's.
Imported import_memory(PyObject* object, Framework framework, bool resizable);

/// minic10.from_dlpack. `copy` is as in the array API: always, never, or only when it must.
Tensor from_dlpack(PyObject* object, std::optional<bool> copy);

inline constexpr char kNeedsDetaching[] =
    "the tensor requires grad, which an export would lose; detach() it first";

bool is_read_only(const Tensor& tensor);
dlpack::DataType dlpack_type(ScalarType dtype);
Object to_capsule(const Tensor& tensor, bool versioned, bool is_copy);
Object to_torch(const Tensor& tensor);
Object to_numpy(const Tensor& tensor);

// TensorType.cpp
PyTypeObject* tensor_type();
Object wrap(const Tensor& tensor);
inline const Tensor& unwrap(PyObject* object) { return Boxing<Tensor>::of(object); }

}  // namespace python
MINIC10_END_NAMESPACE
