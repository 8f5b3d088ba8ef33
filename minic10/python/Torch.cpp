#include "python/Torch.h"

#include <algorithm>
#include <cstring>

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

constexpr char kTorchHostSource[] =
#include "torch_host.inc"
    ;

const Torch* the_torch = nullptr;

template <class T>
T word_at(const void* base, size_t offset) {
  T word;
  std::memcpy(&word, static_cast<const char*>(base) + offset,
              sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  return word;
}

/// Skips the checks of a Python call, which cost as much as these functions do.
Object call_without_arguments(PyObject* function) {
  if (PyCFunction_CheckExact(function) && PyCFunction_GET_FLAGS(function) == METH_NOARGS)
    return Object::own(PyCFunction_GET_FUNCTION(function)(PyCFunction_GET_SELF(function), nullptr));
  return Object::own(PyObject_CallNoArgs(function));
}

DimVector to_dim_vector(PyObject* tuple) {
  DimVector values;
  for (PyObject* value : items_of(tuple)) values.push_back(to_integer(value));
  return values;
}

}  // namespace

const Torch* Torch::if_imported() {
  if (MINIC10_LIKELY(the_torch)) return the_torch;
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!module || !PyObject_HasAttrString(module, "library")) return nullptr;
  // Other threads run meanwhile, and one of them may be first.
  std::unique_ptr<const Torch> made(new Torch);
  if (!the_torch) the_torch = made.release();
  return the_torch;
}

const Torch& Torch::get() {
  const Torch* torch = if_imported();
  MINIC10_CHECK_WITH(NotImplementedError, torch, "minic10 leaves this to torch, which has not been imported");
  return *torch;
}

Torch::Torch() : follows_thread_count_(!std::getenv("MINIC10_NUM_THREADS")) {
  const Object code = compile(kTorchHostSource, "<minic10 torch_host>");
  module_ = run_as_module("minic10.torch_host", code).release();
  Object::own(PyObject_CallOneArg(function("hide_from_compiler").get(), code.get()));
  const auto member = [&](const char* name) { return function(name).release(); };
  tensor_type = reinterpret_cast<PyTypeObject*>(member("TENSOR_TYPE"));
  parameter_type = reinterpret_cast<PyTypeObject*>(member("PARAMETER_TYPE"));
  device_type = reinterpret_cast<PyTypeObject*>(member("DEVICE_TYPE"));
  dtypes = member("DTYPES");
  layouts = member("LAYOUTS");
  memory_formats = member("MEMORY_FORMATS");
  quietly = member("quietly");
  requires_grad_ = member("REQUIRES_GRAD");
  forward_ad_ = member("FORWARD_AD");
  level_name_ = PyUnicode_InternFromString("_current_level");
  copy_handle_ = member("copy_handle");
  is_grad_enabled_ = member("is_grad_enabled");
  get_default_dtype_ = member("get_default_dtype");
  get_default_device_ = member("get_default_device");
  get_num_threads_ = member("get_num_threads");
  is_function_mode_enabled_ = member("is_function_mode_enabled");

  library_ = PyLong_AsVoidPtr(call("library_handle").get());
  if (const Object found = call("find_layout"); found.get() != Py_None) {
    const auto field = [&](int index) { return PyLong_AsUnsignedLongLong(items_of(found.get())[index]); };
    layout_ = {field(0), field(1), field(2), field(3), field(4), field(5), field(6)};
  }
  find_shim();
  find(c10_default_dtype_, "_ZN3c1031get_default_dtype_as_scalartypeEv");
}

void Torch::find_shim() {
  TorchShim found{};
  find(found.get_num_threads, "torch_get_num_threads");
  const bool can_wrap = find(found.to_python, "torch_tensor_to_pyobject") || copy_handle_ != Py_None;
  if (can_wrap && find(found.get_data_ptr, "aoti_torch_get_data_ptr") &&
      find(found.get_storage_size, "aoti_torch_get_storage_size") &&
      find(found.get_storage_offset, "aoti_torch_get_storage_offset") &&
      find(found.get_dim, "aoti_torch_get_dim") && find(found.get_sizes, "aoti_torch_get_sizes") &&
      find(found.get_strides, "aoti_torch_get_strides") && find(found.get_dtype, "aoti_torch_get_dtype") &&
      find(found.get_device_index, "aoti_torch_get_device_index") &&
      find(found.empty_strided, "aoti_torch_empty_strided") &&
      find(found.reinterpret, "aoti_torch__reinterpret_tensor") &&
      find(found.destroy, "aoti_torch_delete_tensor_object") &&
      find(found.is_grad_enabled, "aoti_torch_grad_mode_is_enabled") &&
      find(found.set_grad_enabled, "aoti_torch_grad_mode_set_enabled"))
    shim = found;
}

bool Torch::in_function_mode() const { return call_without_arguments(is_function_mode_enabled_).is_true(); }

bool Torch::defaults_to_cpu() const {
  return text_of(call_without_arguments(get_default_device_).get()) == "cpu";
}

bool Torch::describe_quickly(PyObject* tensor, void* impl, Description& found) const {
  const bool may_require_grad = word_at<void*>(impl, layout_->autograd_offset);
  if (!shim || (may_require_grad && (is_subclass(tensor) || in_function_mode()))) return false;
  const TorchShim::Handle handle = &impl;  // an at::Tensor is one pointer
  int64_t rank = 0, nbytes = 0, *sizes = nullptr, *strides = nullptr;
  int32_t dtype = 0;
  if (shim->get_dim(handle, &rank) || shim->get_sizes(handle, &sizes) ||
      shim->get_strides(handle, &strides) || shim->get_dtype(handle, &dtype) ||
      shim->get_storage_size(handle, &nbytes) || shim->get_storage_offset(handle, &found.offset) ||
      nbytes == 0 || shim->get_data_ptr(handle, &found.data) || !found.data)
    return false;
  if (found.traits & StorageImpl::kPlainCuda) {
    int32_t index = 0;
    if (shim->get_device_index(handle, &index)) return false;
    found.device = Device(kCUDA, index);
  }
  found.dtype = ScalarType(dtype);
  found.data = static_cast<char*>(found.data) - found.offset * int64_t(elementSize(found.dtype));
  found.nbytes = size_t(nbytes);
  found.sizes.assign(sizes, sizes + rank);
  found.strides.assign(strides, strides + rank);
  if (may_require_grad &&
      Object::own(Py_TYPE(requires_grad_)->tp_descr_get(requires_grad_, tensor, nullptr)).is_true())
    found.traits |= StorageImpl::kTracked;
  return true;
}

Description Torch::describe(PyObject* tensor, bool with_sizes) const {
  Description found;
  bool is_plain = false;
  uint64_t keys = 0;
  if (layout_) {
    void* impl = word_at<void*>(tensor, layout_->impl_offset);
    keys = word_at<uint64_t>(impl, layout_->keys_offset);
    is_plain = keys == layout_->plain_keys || keys == layout_->inference_keys;
    const bool is_plain_cuda = keys == plain_cuda_keys_ || keys == inference_cuda_keys_;
    if (keys == layout_->inference_keys || keys == inference_cuda_keys_)
      found.traits = StorageImpl::kInference;
    if (is_plain_cuda) found.traits |= StorageImpl::kHosted | StorageImpl::kPlainCuda;
    if ((is_plain || is_plain_cuda) && describe_quickly(tensor, impl, found)) return found;
  }
  const Object described = call("describe", Object::borrow(tensor), to_bool(is_plain), to_bool(with_sizes));
  const ArrayRef<PyObject*> fields = items_of(described.get());
  found.data = PyLong_AsVoidPtr(fields[0]);
  found.nbytes = size_t(to_integer(fields[1]));
  found.offset = to_integer(fields[2]);
  found.sizes = to_dim_vector(fields[3]);
  found.strides = to_dim_vector(fields[4]);
  const std::optional<int> dtype = code_of(dtypes, fields[5]);
  MINIC10_CHECK_WITH(TypeError, dtype, "the tensor's dtype is newer than this minic10");
  found.dtype = ScalarType(*dtype);
  if (fields[6] != Py_None) found.device = Device(std::string(text_of(fields[6])));
  found.traits = uint8_t(to_integer(fields[7]));
  // A storage that was freed under its tensor, as sharded training does, is torch's to complain of.
  if (found.nbytes == 0 && std::ranges::count(found.sizes, 0) == 0) found.traits |= StorageImpl::kHosted;
  if (layout_ && found.device.is_cuda()) learn_cuda_keys(tensor, keys, found);
  return found;
}

void Torch::learn_cuda_keys(PyObject* tensor, uint64_t keys, Description& found) const {
  const bool is_inference = found.traits & StorageImpl::kInference;
  uint64_t& known = is_inference ? inference_cuda_keys_ : plain_cuda_keys_;
  if (!known && call("is_plain_cuda", Object::borrow(tensor)).is_true()) known = keys;
  if (keys == known) found.traits |= StorageImpl::kPlainCuda;
}

uint64_t* Torch::local_keys() const {
  thread_local uint64_t* keys = nullptr;
  if (!keys) keys = static_cast<uint64_t*>(dlsym(library_, "_ZN3c104impl26raw_local_dispatch_key_setE"));
  return keys;
}

Torch::OutsideModes::OutsideModes() {
  const Torch& torch = get();
  if (!torch.layout_) return;
  keys_ = torch.local_keys();
  included_ = std::exchange(keys_[0], keys_[0] & torch.layout_->view_key);
}

Torch::OutsideModes::~OutsideModes() {
  if (keys_) keys_[0] = included_;
}

void Torch::sample(detail::ThreadState& state) const {
  state.grad_enabled = shim ? shim->is_grad_enabled() : call_without_arguments(is_grad_enabled_).is_true();
  if (c10_default_dtype_)
    state.default_dtype = c10_default_dtype_();
  else
    state.default_dtype =
        ScalarType(code_of(dtypes, call_without_arguments(get_default_dtype_).get()).value());
  if (follows_thread_count_) {
    uint32_t count = 0;
    if (!shim || !shim->get_num_threads || shim->get_num_threads(&count))
      count = uint32_t(to_integer(call_without_arguments(get_num_threads_).get()));
    state.thread_count = int(count);
  }

  state.in_mode = true;
  if (!layout_) return;
  const uint64_t* keys = local_keys();
  const uint64_t included = keys[0], excluded = keys[1];
  state.inference = included & layout_->view_key;
  state.tracks_views_and_writes = !(excluded & layout_->view_key);
  PyObject* dual_level = PyDict_GetItemWithError(forward_ad_, level_name_);
  state.in_mode = (included & ~layout_->view_key) ||
                  (excluded & ~(layout_->view_key | layout_->autograd_keys)) || !dual_level ||
                  PyLong_AsLong(dual_level) >= 0;
}

Object Torch::wrap(TorchShim::Handle handle) const {
  const std::unique_ptr<void, decltype(shim->destroy)> owned(handle, shim->destroy);
  if (!shim->to_python)
    return Object::own(
        PyObject_CallOneArg(copy_handle_, Object::own(PyCapsule_New(handle, nullptr, nullptr)).get()));
  void* object = nullptr;
  const bool failed = shim->to_python(handle, nullptr, &object);
  MINIC10_CHECK(!failed, "torch could not make a Python object of a tensor");
  return Object::own(static_cast<PyObject*>(object));
}

Object Torch::enumerator(PyObject* table, int code) {
  MINIC10_CHECK(size_t(code) < items_of(table).size() && items_of(table)[code] != Py_None,
                "this release of torch lacks the dtype or layout number ", code);
  return Object::borrow(items_of(table)[code]);
}

std::optional<int> Torch::code_of(PyObject* table, PyObject* enumerator) {
  const ArrayRef<PyObject*> items = items_of(table);
  const auto found = std::ranges::find(items, enumerator);
  if (found == items.end()) return std::nullopt;
  return int(found - items.begin());
}

}  // namespace python
MINIC10_END_NAMESPACE
