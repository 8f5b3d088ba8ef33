// minic10.Tensor: its attributes, subscripts and exports. The package adds the operators.
#include <minic10/ops/TensorIndex.h>

#include "python/Values.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

using indexing::TensorIndex;

TensorIndex to_subscript(PyObject* object, Call& call) {
  if (object == Py_None) return indexing::None;
  if (object == Py_Ellipsis) return indexing::Ellipsis;
  if (PySlice_Check(object)) {
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (PySlice_Unpack(object, &start, &stop, &step) != 0) throw ErrorIsSet();
    return indexing::Slice(start, stop, step);
  }
  if (framework_of(object) != Framework::None) return call.import(object);
  if (is_list_or_tuple(object)) return tensor_from_nested(object, {});
  const std::optional<Scalar> number = to_number(object);
  MINIC10_CHECK_INDEX(number && !number->isFloatingPoint(), "index: a ", Py_TYPE(object)->tp_name,
                      " is not a valid subscript");
  return number->isBoolean() ? TensorIndex(number->toBool()) : TensorIndex(number->toLong());
}

std::vector<TensorIndex> to_subscripts(PyObject* key, Call& call) {
  std::vector<TensorIndex> subscripts;
  for (PyObject* item : PyTuple_Check(key) ? items_of(key) : ArrayRef<PyObject*>(key))
    subscripts.push_back(to_subscript(item, call));
  return subscripts;
}

PyObject* get_item(PyObject* self, PyObject* key) {
  return guarded([&] {
    const OutsideTorch outside;
    Call call;
    return wrap(unwrap(self).index(to_subscripts(key, call)));
  });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  return guarded(-1, [&] {
    MINIC10_CHECK_WITH(TypeError, value, "a tensor's elements cannot be deleted");
    const OutsideTorch outside;
    Call call;
    const Tensor& tensor = unwrap(self);
    tensor.index_put_(to_subscripts(key, call), framework_of(value) == Framework::None
                                                    ? tensor_from_nested(value, tensor.options())
                                                    : call.import(value));
    return 0;
  });
}

struct BufferOwner {
  Storage storage;
  InlineVector<Py_ssize_t, 6> sizes, strides;
};

const char* buffer_format(ScalarType dtype) {
  static constexpr const char* kFormats[] = {"B", "b", "h", "i", "l", "e", "f", "d"};
  return dtype == kBool ? "?" : kFormats[int(dtype)];
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  const Tensor& tensor = unwrap(self);
  const auto wants = [&](int flag) { return (flags & flag) == flag; };
  const auto refuse = [&](const char* reason) {
    view->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, reason);
    return -1;
  };
  if (tensor.requires_grad()) return refuse(kNeedsDetaching);
  if (!tensor.is_cpu()) return refuse("the tensor is not on the CPU");
  if (tensor.scalar_type() == kBFloat16)
    return refuse("the buffer protocol has no bfloat16; convert the tensor to float32 first");
  if (wants(PyBUF_WRITABLE) && is_read_only(tensor)) return refuse("the tensor is read-only");

  auto owner = std::make_unique<BufferOwner>();
  owner->storage = tensor.storage();
  owner->sizes.assign(tensor.sizes().begin(), tensor.sizes().end());
  for (int64_t stride : tensor.strides()) owner->strides.push_back(stride * tensor.element_size());
  // NumPy takes a null address for a request to allocate.
  *view = {tensor.numel() > 0 ? tensor.data_ptr() : owner.get(),
           self,
           Py_ssize_t(tensor.nbytes()),
           tensor.element_size(),
           is_read_only(tensor),
           int(tensor.dim()),
           const_cast<char*>(buffer_format(tensor.scalar_type())),
           owner->sizes.data(),
           owner->strides.data(),
           nullptr,
           owner.get()};
  const char order = wants(PyBUF_ANY_CONTIGUOUS) ? 'A' : wants(PyBUF_F_CONTIGUOUS) ? 'F' : 'C';
  if ((order != 'C' || wants(PyBUF_C_CONTIGUOUS) || !wants(PyBUF_STRIDES)) &&
      !PyBuffer_IsContiguous(view, order))
    return refuse("the tensor is not contiguous");
  if (!wants(PyBUF_FORMAT)) view->format = nullptr;
  if (!wants(PyBUF_STRIDES)) view->strides = nullptr;
  if (!wants(PyBUF_ND)) view->shape = nullptr, view->ndim = 1;
  owner->storage.unsafeGetStorageImpl()->mark_exported();
  view->internal = owner.release();
  Py_INCREF(self);
  return 0;
}

void release_buffer(PyObject*, Py_buffer* view) { delete static_cast<BufferOwner*>(view->internal); }

PyObject* export_dlpack(PyObject* self, PyObject* positional, PyObject* keywords) {
  const char* names[] = {"stream", "max_version", "dl_device", "copy", nullptr};
  PyObject *stream = Py_None, *max_version = Py_None, *device = Py_None, *copy = Py_None;
  if (!PyArg_ParseTupleAndKeywords(positional, keywords, "|$OOOO", const_cast<char**>(names), &stream,
                                   &max_version, &device, &copy))
    return nullptr;
  const OutsideTorch outside;
  return guarded([&] {
    const Tensor& tensor = unwrap(self);
    MINIC10_CHECK(!tensor.requires_grad(), kNeedsDetaching);
    MINIC10_CHECK(tensor.is_cpu(), "only CPU tensors can be exported, and this one is on ", tensor.device());
    const bool read_only = is_read_only(tensor);
    const bool versioned =
        host("check_export", "(OOOi)", stream, max_version, device, int(read_only && copy == Py_False))
            .is_true();
    // torch ignores the read-only flag, so such memory is shared only with a consumer who insists.
    const bool copies = copy == Py_True || (read_only && copy != Py_False);
    return to_capsule(copies ? tensor.clone() : tensor, versioned, copies);
  });
}

Object to_list(const Tensor& tensor) {
  if (tensor.dim() == 0) return from_number(tensor.item());
  return Object::own(PySequence_List(tuple_of(tensor.detach().unbind(), to_list).get()));
}

template <auto Read>
PyObject* method(PyObject* self, PyObject*) {
  const OutsideTorch outside;
  return guarded([&] { return Read(unwrap(self)); });
}

template <auto Read>
PyGetSetDef attribute(const char* name) {
  return {name, [](PyObject* self, void*) { return method<Read>(self, nullptr); }, nullptr, nullptr, nullptr};
}

Object get_shape(const Tensor& t) { return to_tuple(t.sizes()); }
Object get_strides(const Tensor& t) { return to_tuple(t.strides()); }
Object get_dtype(const Tensor& t) { return from_integer(int(t.scalar_type())); }
Object get_device(const Tensor& t) { return to_string(t.device().str()); }
Object get_version(const Tensor& t) { return from_integer(t._version()); }
Object get_numel(const Tensor& t) { return from_integer(t.numel()); }
Object get_offset(const Tensor& t) { return from_integer(t.storage_offset()); }
Object get_itemsize(const Tensor& t) { return from_integer(t.element_size()); }
Object get_address(const Tensor& t) { return Object::own(PyLong_FromVoidPtr(t.data_ptr())); }
Object get_contiguous(const Tensor& t) { return from_number(t.is_contiguous()); }
Object get_dlpack_device(const Tensor&) { return to_tuple({dlpack::kCpu, 0}); }

}  // namespace

PyTypeObject* tensor_type() {
  static PyTypeObject* type = nullptr;
  if (type) return type;
  static PyGetSetDef attributes[] = {attribute<get_shape>("shape"),      attribute<get_strides>("_strides"),
                                     attribute<get_dtype>("_dtype"),     attribute<get_device>("device"),
                                     attribute<get_version>("_version"), {}};
  static PyMethodDef methods[] = {
      {"numel", method<get_numel>, METH_NOARGS, nullptr},
      {"storage_offset", method<get_offset>, METH_NOARGS, nullptr},
      {"element_size", method<get_itemsize>, METH_NOARGS, nullptr},
      {"data_ptr", method<get_address>, METH_NOARGS, nullptr},
      {"is_contiguous", method<get_contiguous>, METH_NOARGS, nullptr},
      {"tolist", method<to_list>, METH_NOARGS, "The elements as nested lists."},
      {"numpy", method<to_numpy>, METH_NOARGS, "A NumPy array on the same memory."},
      {"torch", method<to_torch>, METH_NOARGS,
       "A torch tensor on the same memory, or a copy if that is read-only."},
      {"__dlpack_device__", method<get_dlpack_device>, METH_NOARGS, nullptr},
      {"__dlpack__", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(export_dlpack)),
       METH_VARARGS | METH_KEYWORDS, nullptr},
      {}};
  return type = make_type("minic10.Tensor", sizeof(Boxing<Tensor>),
                          {slot(Py_tp_dealloc, Boxing<Tensor>::destroy), slot(Py_mp_subscript, get_item),
                           slot(Py_mp_ass_subscript, set_item), slot(Py_bf_getbuffer, get_buffer),
                           slot(Py_bf_releasebuffer, release_buffer), slot(Py_tp_getset, attributes),
                           slot(Py_tp_methods, methods)});
}

Object wrap(const Tensor& tensor) { return Boxing<Tensor>::make(tensor_type(), tensor); }

}  // namespace python
MINIC10_END_NAMESPACE
