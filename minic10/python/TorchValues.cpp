#include "python/TorchValues.h"

#include <map>

#include "python/Values.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

std::vector<IValue> elements_from_torch(PyObject* sequence) {
  std::vector<IValue> elements;
  const Object snapshot = Object::own(PySequence_Tuple(sequence));
  for (PyObject* item : items_of(snapshot.get())) elements.push_back(from_torch(item));
  return elements;
}

}  // namespace

Tensor tensor_from_torch(PyObject* object) {
  if (object == Py_None) return {};
  MINIC10_CHECK_WITH(TypeError, Torch::get().is_tensor(object), "expected a tensor, and torch gave a ",
                     Py_TYPE(object)->tp_name);
  return attach(object);
}

Scalar scalar_from_torch(PyObject* object) {
  if (PyBool_Check(object) || PyLong_Check(object) || PyFloat_Check(object)) return to_number(object).value();
  MINIC10_CHECK_WITH(NotImplementedError, !PyComplex_Check(object),
                     "minic10's Scalar holds no complex number");
  return scalar_from_torch(Torch::get().call("fixed_number", Object::borrow(object)).get());
}

IValue from_torch(PyObject* object) {
  const Torch& torch = Torch::get();
  if (object == Py_None) return {};
  if (torch.is_tensor(object)) return attach(object);
  if (PyNumber_Check(object)) return scalar_from_torch(object);
  if (PyUnicode_Check(object)) return text_of(object);
  if (is_list_or_tuple(object)) return elements_from_torch(object);
  if (PyDict_Check(object)) {
    std::vector<IValue> flat;
    for (const IValue& pair : elements_from_torch(Object::own(PyDict_Items(object)).get()))
      flat.insert(flat.end(), pair.elements().begin(), pair.elements().end());
    return {IValue::Kind::Dict, std::move(flat)};
  }
  if (Py_TYPE(object) == torch.device_type)
    return Device(std::string(text_of(Object::own(PyObject_Str(object)).get())));
  if (const auto code = Torch::code_of(torch.dtypes, object)) return ScalarType(*code);
  if (const auto code = Torch::code_of(torch.layouts, object)) return Layout(*code);
  if (const auto code = Torch::code_of(torch.memory_formats, object)) return MemoryFormat(*code);
  return to_opaque(Object::borrow(object));
}

TorchArguments::~TorchArguments() {
  for (TensorImpl* tensor : shown_) TensorImplPtr::reclaim(tensor);
}

Object TorchArguments::of(const Tensor& tensor) {
  if (!tensor.defined()) return Object::borrow(Py_None);
  if (MINIC10_UNLIKELY(cannot_attach(tensor)))
    return stand_ins_.emplace_back(tensor, to_torch(tensor)).second;
  Object object = show_to_torch(tensor);
  has_subclass_ |= torch_.is_subclass(object.get());
  if (effect_ == Effect::Changes) {
    before_change(*tensor.unsafeGetTensorImpl());
    shown_.push_back(TensorImplPtr(tensor.getIntrusivePtr()).release());
  }
  return object;
}

Object TorchArguments::of(const Scalar& number) { return from_number(number); }

Object TorchArguments::of(Device device) {
  static auto* known = new std::map<std::pair<DeviceType, DeviceIndex>, Object>;
  Object& object = (*known)[{device.type(), device.index()}];
  if (!object) object = torch_.call("DEVICE_TYPE", to_string(device.str()));
  return object;
}

Object TorchArguments::of(const IValue& value) {
  switch (value.kind()) {
    case IValue::Kind::None: return Object::borrow(Py_None);
    case IValue::Kind::Tensor: return of(value.toTensor());
    case IValue::Kind::Number: return of(value.toScalar());
    case IValue::Kind::String: return of(value.toStringView());
    case IValue::Kind::ScalarType: return of(value.toScalarType());
    case IValue::Kind::Device: return of(value.toDevice());
    case IValue::Kind::Layout: return of(value.toLayout());
    case IValue::Kind::MemoryFormat: return of(value.toMemoryFormat());
    case IValue::Kind::Options:
      MINIC10_FAIL("torch takes a dtype, a layout and a device in place of TensorOptions");
    case IValue::Kind::Object: return Object::borrow(from_opaque(value));
    case IValue::Kind::Tuple: return of(ArrayRef<IValue>(value.elements()));
    case IValue::Kind::List:
      return Object::own(PySequence_List(of(ArrayRef<IValue>(value.elements())).get()));
    case IValue::Kind::Dict: break;
  }
  Object dict = Object::own(PyDict_New());
  const std::vector<IValue>& flat = value.elements();
  for (size_t i = 0; i + 1 < flat.size(); i += 2)
    if (PyDict_SetItem(dict.get(), of(flat[i]).get(), of(flat[i + 1]).get()) != 0) throw ErrorIsSet();
  return dict;
}

void TorchArguments::finish() {
  for (TensorImpl* tensor : shown_) after_change(*tensor);
  if (effect_ == Effect::Reads) return;
  for (const auto& [tensor, stand_in] : stand_ins_) {
    if (!tensor.is_cpu()) continue;
    if (is_read_only(tensor)) {
      // Its stand-in is a copy.
      MINIC10_CHECK(Torch::get().call("holds_the_same", stand_in, to_torch(tensor)).is_true(),
                    "cannot write to the tensor: its memory belongs to a read-only array");
    } else if (torch_
                   .call("was_written", stand_in, Object::own(PyLong_FromVoidPtr(tensor.data_ptr())),
                         to_tuple(tensor.sizes()))
                   .is_true()) {
      tensor.unsafeGetTensorImpl()->bump_version();
    }
  }
}

IValue call_torch_host(const char* function, const Stack& arguments, TorchArguments::Effect effect,
                       bool quiet) {
  return in_torch([&] {
    const Torch& torch = Torch::get();
    TorchArguments converted(effect);
    Stack all = arguments;
    if (quiet) all.insert(all.begin(), to_opaque(torch.function(function)));
    const Object callee = quiet ? Object::borrow(torch.quietly) : torch.function(function);
    const Object result =
        Object::own(PyObject_Call(callee.get(), converted.of(ArrayRef<IValue>(all)).get(), nullptr));
    converted.finish();
    return from_torch(result.get());
  });
}

}  // namespace python
MINIC10_END_NAMESPACE
