// The torch of this process: its Python objects, its C interface where it has one, and the places that
// torch_host/layout.py finds. Everything here needs the GIL unless it says otherwise.
#pragma once

#include <dlfcn.h>

#include "python/Object.h"

MINIC10_BEGIN_NAMESPACE
namespace python {

struct TorchLayout {
  size_t impl_offset, keys_offset;
  uint64_t plain_keys, inference_keys;
  uint64_t view_key, autograd_keys;
  size_t autograd_offset;
};

/// The stable functions of <torch/csrc/inductor/aoti_torch/c/shim.h>. They need no GIL, and return 0 or fail.
struct TorchShim {
  using Handle = void*;  // the address of an at::Tensor

  int32_t (*get_data_ptr)(Handle, void**);
  int32_t (*get_storage_size)(Handle, int64_t*);
  int32_t (*get_storage_offset)(Handle, int64_t*);
  int32_t (*get_dim)(Handle, int64_t*);
  int32_t (*get_sizes)(Handle, int64_t**);
  int32_t (*get_strides)(Handle, int64_t**);
  int32_t (*get_dtype)(Handle, int32_t*);
  int32_t (*get_device_index)(Handle, int32_t*);
  int32_t (*empty_strided)(int64_t rank, const int64_t* sizes, const int64_t* strides, int32_t dtype,
                           int32_t device_type, int32_t device_index, Handle*);
  int32_t (*reinterpret)(Handle, int64_t rank, const int64_t* sizes, const int64_t* strides,
                         int64_t added_offset, Handle*);
  int32_t (*destroy)(Handle);
  bool (*is_grad_enabled)();
  void (*set_grad_enabled)(bool);
  // These two are newer than the others, and may be null.
  int32_t (*get_num_threads)(uint32_t*);
  int32_t (*to_python)(Handle, void* type, void** object);
};

/// A torch tensor as it is now.
struct Description {
  void* data = nullptr;  // of the storage
  size_t nbytes = 0;
  int64_t offset = 0;
  DimVector sizes, strides;
  ScalarType dtype = kFloat;
  Device device = kCPU;
  uint8_t traits = 0;
};

class Torch {
 public:
  /// Null until torch has been imported.
  static const Torch* if_imported();
  /// Throws without torch. Once it has returned, it needs no GIL.
  static const Torch& get();

  bool is_tensor(PyObject* object) const { return PyObject_TypeCheck(object, tensor_type); }
  /// Whether its type may have a __torch_function__.
  bool is_subclass(PyObject* tensor) const {
    return Py_TYPE(tensor) != tensor_type && Py_TYPE(tensor) != parameter_type;
  }
  bool in_function_mode() const;
  /// Whether Python's factories make CPU tensors when no function mode sees them.
  bool defaults_to_cpu() const;
  /// Whether a CUDA tensor has come by, which shows that torch has started CUDA.
  bool has_seen_cuda() const { return plain_cuda_keys_ || inference_cuda_keys_; }
  Description describe(PyObject* tensor, bool with_sizes) const;
  /// Fills in what torch's modes decide.
  void sample(detail::ThreadState& state) const;
  /// While it lasts, torch's modes see nothing. It is for making the torch tensor of one that C++ already
  /// has.
  class OutsideModes {
   public:
    OutsideModes();
    OutsideModes(const OutsideModes&) = delete;
    ~OutsideModes();

   private:
    uint64_t* keys_ = nullptr;
    uint64_t included_ = 0;
  };
  /// Takes over the handle.
  Object wrap(TorchShim::Handle handle) const;

  /// The torch.dtype, torch.layout or torch.memory_format of a C++ value, and the way back.
  static Object enumerator(PyObject* table, int code);
  static std::optional<int> code_of(PyObject* table, PyObject* enumerator);

  Object function(const char* name) const { return Object::own(PyObject_GetAttrString(module_, name)); }
  /// Calls a function of torch_host/, out of sight of __torch_function__.
  template <class... Args>
  Object call(const char* name, const Args&... args) const {
    const Object callee = function(name);
    PyObject* arguments[] = {callee.get(), args.get()...};
    return Object::own(PyObject_Vectorcall(quietly, arguments, std::size(arguments), nullptr));
  }

  /// A function of torch's libraries, or null. Needs no GIL.
  template <class Function>
  bool find(Function*& slot, const char* symbol) const {
    slot = reinterpret_cast<Function*>(dlsym(library_, symbol));
    return slot != nullptr;
  }

  std::optional<TorchShim> shim;
  PyTypeObject *tensor_type, *parameter_type, *device_type;
  PyObject *dtypes, *layouts, *memory_formats;  // tuples
  PyObject* quietly;

 private:
  Torch();
  void find_shim();
  /// The keys that the thread has added to its defaults, and those that it has taken. Every mode is one.
  uint64_t* local_keys() const;
  bool describe_quickly(PyObject* tensor, void* impl, Description& found) const;
  void learn_cuda_keys(PyObject* tensor, uint64_t keys, Description& found) const;

  PyObject* module_;
  void* library_;
  std::optional<TorchLayout> layout_;
  // Making a tensor to learn these from would start CUDA, so they are 0 until one comes by.
  mutable uint64_t plain_cuda_keys_ = 0, inference_cuda_keys_ = 0;
  PyObject *requires_grad_, *forward_ad_, *level_name_, *copy_handle_;
  PyObject *is_grad_enabled_, *get_num_threads_, *is_function_mode_enabled_, *get_default_dtype_,
      *get_default_device_;
  ScalarType (*c10_default_dtype_)() = nullptr;  // the quick form of the same
  bool follows_thread_count_;
};

}  // namespace python
MINIC10_END_NAMESPACE
