// From Python objects to tensors: through torch's C exchange API, else a DLPack capsule, else the buffer
// protocol.
#include <unordered_map>

#include "python/Foreign.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

// The commonest come first.
constexpr ScalarType kAllTypes[] = {kFloat, kLong, kDouble,   kInt,  kBool,
                                    kByte,  kHalf, kBFloat16, kChar, kShort};

ScalarType scalar_type_from(dlpack::DataType type) {
  for (ScalarType dtype : kAllTypes)
    if (type.lanes == 1 && type.code == dlpack_type(dtype).code && type.bits == dlpack_type(dtype).bits)
      return dtype;
  const char* kind = type.code == dlpack::kComplex    ? "complex"
                     : type.code == dlpack::kUnsigned ? "unsigned"
                                                      : "such";
  detail::fail<TypeError>("", "minic10 has no ", kind, " dtype of ", +type.bits, " bits (DLPack type code ",
                          +type.code, ")");
}

void require_host_memory(int64_t kind, int64_t index) {
  if (kind == dlpack::kCpu || kind == dlpack::kCudaHost || kind == dlpack::kRocmHost) return;
  const std::string name = kind == dlpack::kCuda   ? "cuda"
                           : kind == dlpack::kRocm ? "rocm"
                                                   : str("DLPack device ", kind);
  MINIC10_FAIL("the tensor is on ", name, ":", index,
               ", but minic10 runs on the CPU only; move it there first");
}

void view_array(const dlpack::Array& array, intrusive_ptr<Foreign> owner, bool resizable, Imported& result) {
  require_host_memory(array.device_kind, array.device_index);
  const ScalarType dtype = scalar_type_from(array.dtype);
  const auto itemsize = int64_t(elementSize(dtype));
  MINIC10_CHECK(array.rank >= 0, "the DLPack tensor has rank ", array.rank);
  const IntArrayRef sizes(array.sizes, size_t(array.rank));
  DimVector strides =
      array.strides ? DimVector(array.strides, array.strides + array.rank) : contiguous_strides(sizes);
  auto address = reinterpret_cast<uintptr_t>(array.data) + array.byte_offset;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (strides[d] >= 0) continue;
    if (sizes[d] > 1) result.reversed_dims.push_back(int64_t(d));
    address += (sizes[d] - 1) * strides[d] * itemsize;
    strides[d] = -strides[d];
  }
  const size_t nbytes = storage_nbytes(sizes, strides, 0, itemsize);
  MINIC10_CHECK(array.data || nbytes == 0, "the tensor of shape ", sizes,
                " has no data; is it a fake tensor or a wrapper?");
  MINIC10_CHECK(address % itemsize == 0 || nbytes == 0, "the ", dtype, " data is not aligned to ", itemsize,
                " bytes; pass a copy");

  result.owner = owner.get();
  Storage storage({}, nbytes, DataPtr(reinterpret_cast<void*>(address), kCPU), GetCPUAllocator(), resizable);
  storage.unsafeGetStorageImpl()->set_owner(std::move(owner));
  result.memory = Tensor(TensorImplPtr::make(std::move(storage), dtype, sizes));
  if (result.memory.strides() != strides)
    result.memory.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
}

template <class Managed>
const Managed& take_over(Managed* managed, Foreign& owner) {
  owner.held.resource = managed;
  owner.held.release = [](void* resource) {
    auto* taken = static_cast<Managed*>(resource);
    if (taken->deleter) taken->deleter(taken);
  };
  return *managed;
}

dlpack::Array consume_capsule(PyObject* capsule, Foreign& owner, Imported& result) {
  if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
    auto* managed = static_cast<dlpack::Managed*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
    MINIC10_CHECK(managed->version.major == dlpack::kVersion.major, "cannot read DLPack version ",
                  managed->version.major);
    PyCapsule_SetName(capsule, "used_dltensor_versioned");
    result.read_only = managed->flags & dlpack::kReadOnly;
    return take_over(managed, owner).array;
  }
  MINIC10_CHECK_WITH(TypeError, PyCapsule_IsValid(capsule, "dltensor"),
                     "expected a DLPack capsule that was not used before");
  auto* managed = static_cast<dlpack::LegacyManaged*>(PyCapsule_GetPointer(capsule, "dltensor"));
  PyCapsule_SetName(capsule, "used_dltensor");
  return take_over(managed, owner).array;
}

/// For read-only arrays before NumPy 2.1, and for bools before 1.25, which DLPack could not carry.
void view_buffer(PyObject* object, intrusive_ptr<Foreign> owner, Imported& result) {
  auto buffer = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(object, buffer.get(), PyBUF_RECORDS_RO) != 0) throw ErrorIsSet();
  const Py_buffer& view = *buffer;
  owner->held.resource = buffer.release();
  owner->held.release = [](void* resource) {
    PyBuffer_Release(std::unique_ptr<Py_buffer>(static_cast<Py_buffer*>(resource)).get());
  };
  result.read_only = view.readonly;

  DimVector sizes(view.shape, view.shape + view.ndim), strides(view.strides, view.strides + view.ndim);
  for (int64_t& stride : strides) {
    MINIC10_CHECK(stride % view.itemsize == 0, "a stride of ", stride,
                  " bytes is not a whole number of elements; pass a copy");
    stride /= view.itemsize;
  }
  const auto dtype = ScalarType(to_integer(host("array_dtype", "(O)", object).get()));
  view_array({view.buf, dlpack::kCpu, 0, view.ndim, dlpack_type(dtype), sizes.data(), strides.data(), 0},
             std::move(owner), false, result);
}

/// DLPack has no room for these bits, and torch drops them without a word.
void read_torch_flags(PyObject* tensor, Imported& result) {
  // Looking the descriptors up would cost as much as calling them.
  static PyObject* descriptors = nullptr;
  if (!descriptors) descriptors = host("torch_flag_descriptors", "()").release();
  PyObject *requires_grad = PyTuple_GET_ITEM(descriptors, 0), *is_neg = PyTuple_GET_ITEM(descriptors, 1);
  result.requires_grad =
      Object::own(Py_TYPE(requires_grad)->tp_descr_get(requires_grad, tensor, nullptr)).is_true();
  result.negated = Object::own(PyObject_Vectorcall(is_neg, &tensor, 1, nullptr)).is_true();
}

}  // namespace

Framework framework_of(PyObject* object) {
  static auto* known = new std::unordered_map<PyTypeObject*, Framework>;
  static std::pair<PyTypeObject*, Framework> latest;
  PyTypeObject* type = Py_TYPE(object);
  if (type == latest.first) return latest.second;
  if (const auto found = known->find(type); found != known->end()) return (latest = *found).second;
  const auto framework = type == tensor_type()
                             ? Framework::Minic10
                             : Framework(to_integer(host("framework_of", "(O)", type).get()));
  Py_INCREF(type);  // its address must not come to mean another type
  return (*known)[type] = framework;
}

const dlpack::ExchangeApi* torch_exchange_api() {
  static std::optional<const dlpack::ExchangeApi*> cached;
  if (cached) return *cached;
  const Object capsule = host("torch_exchange_api", "()");
  const char* name = "dlpack_exchange_api";
  auto* api = PyCapsule_IsValid(capsule.get(), name)
                  ? static_cast<dlpack::ExchangeApi*>(PyCapsule_GetPointer(capsule.get(), name))
                  : nullptr;
  while (api && api->version.major != dlpack::kVersion.major) api = api->older;
  return *(cached = api);
}

Foreign::Foreign(PyObject* object, Framework framework)
    : held{Object::borrow(object).release()}, framework(framework) {}

Foreign::~Foreign() {
  const auto release = [](void* erased) {
    const std::unique_ptr<Held> last(static_cast<Held*>(erased));
    if (last->release) last->release(last->resource);
    Py_DECREF(last->object);
  };
  if (!held.object || !Py_IsInitialized()) return;
  if (auto* last = new (std::nothrow) Held(held)) run_with_gil(release, last);
}

void Foreign::on_write() {
  written = true;
  if (in_call || framework != Framework::Torch) return;
  run_with_gil(
      [](void* self) { intrusive_ptr<Foreign>::reclaim(static_cast<Foreign*>(self))->report_write(); },
      intrusive_ptr<Foreign>::reclaim_copy(this).release());
}

void Foreign::report_write() {
  if (framework == Framework::Torch) host("bump_version", "(O)", held.object);
}

Tensor Imported::resolve(const Tensor& tensor) const {
  return negated ? tensor.neg() : tensor.flip(reversed_dims);
}

Imported import_memory(PyObject* object, Framework framework, bool resizable) {
  Imported result;
  auto owner = make_intrusive<Foreign>(object, framework);
  dlpack::Array array{};
  if (framework == Framework::Torch) {
    read_torch_flags(object, result);
    const dlpack::ExchangeApi* api = torch_exchange_api();
    if (!api || !api->borrow_from_object || api->borrow_from_object(object, &array) != 0) {
      PyErr_Clear();  // the slow path explains what is wrong
      const Object exported = host("torch_capsule", "(O)", object);
      array = consume_capsule(items_of(exported.get())[0], *owner, result);
      if (items_of(exported.get())[1] == Py_True) array.dtype = dlpack_type(kBool);
    }
  } else {
    if (framework == Framework::Other) {
      const Object device = host("device_of", "(O)", object);
      require_host_memory(to_integer(items_of(device.get())[0]), to_integer(items_of(device.get())[1]));
    }
    const Object capsule = host("capsule_of", "(O)", object);
    if (capsule.get() == Py_None) return view_buffer(object, std::move(owner), result), result;
    array = consume_capsule(capsule.get(), *owner, result);
  }
  view_array(array, std::move(owner), resizable, result);
  return result;
}

Tensor from_dlpack(PyObject* object, std::optional<bool> copy) try {
  const Framework framework = PyCapsule_CheckExact(object) ? Framework::Other : framework_of(object);
  MINIC10_CHECK_WITH(TypeError, framework != Framework::None, "a ", Py_TYPE(object)->tp_name,
                     " has no __dlpack__");
  if (framework == Framework::Minic10) return copy == true ? unwrap(object).clone() : unwrap(object).alias();

  // A detached alias keeps the memory even if the caller's tensor is later pointed elsewhere.
  const Object source =
      framework == Framework::Torch ? host("checked_alias", "(O)", object) : Object::borrow(object);
  const Imported imported = import_memory(source.get(), framework, false);
  if (imported.read_only) imported.owner->refusal = "its memory belongs to a read-only array";
  if (imported.is_direct()) return copy == true ? imported.memory.clone() : imported.memory;

  MINIC10_CHECK_WITH(ValueError, copy != false, "a tensor with ",
                     imported.negated ? "the negative bit" : "negative strides",
                     " cannot be shared without a copy");
  Tensor resolved = imported.resolve(imported.memory);
  if (!copy) {
    auto guard = make_intrusive<Foreign>(Py_None, Framework::Other);
    guard->refusal =
        "it is a copy that from_dlpack had to make, so the original would not change; pass copy=True";
    resolved.storage().unsafeGetStorageImpl()->set_owner(std::move(guard));
  }
  return resolved;
} catch (...) {
  detail::rethrow_from("from_dlpack");
}

}  // namespace python
MINIC10_END_NAMESPACE
