#include "python/Values.h"

#include <minic10/ops/FromData.h>

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

using Base = ArgumentType::Base;

/// Has host.py recognise an enumerator, whether it is minic10's, torch's or NumPy's.
template <class Enum>
std::optional<IValue> to_enumerator(const char* recogniser, PyObject* object) {
  const Object code = host(recogniser, "(O)", object);
  if (code.get() == Py_None) return std::nullopt;
  return IValue(Enum(to_integer(code.get())));
}

std::optional<IValue> to_plain_value(PyObject* object, Base base) {
  switch (base) {
    case Base::String:
      if (!PyUnicode_Check(object)) return std::nullopt;
      return IValue(text_of(object));
    case Base::Device: {
      const Object name = host("device_name", "(O)", object);
      if (name.get() == Py_None) return std::nullopt;
      return IValue(Device(std::string(text_of(name.get()))));
    }
    case Base::ScalarType: return to_enumerator<ScalarType>("dtype_code", object);
    case Base::MemoryFormat: return to_enumerator<MemoryFormat>("memory_format_code", object);
    case Base::Layout: return to_enumerator<Layout>("layout_code", object);
    case Base::TensorOptions:
    case Base::Any: return std::nullopt;
    default: break;
  }
  const std::optional<Scalar> number = to_number(object);
  if (!number || (base == Base::Int && !number->isIntegral()) || (base == Base::Bool && !number->isBoolean()))
    return std::nullopt;
  return IValue(base == Base::Float ? Scalar(number->toDouble()) : *number);
}

std::optional<IValue> to_element(PyObject* object, Base base, Call& call) {
  if (base != Base::Tensor) return to_plain_value(object, base);
  if (framework_of(object) == Framework::None) return std::nullopt;
  return IValue(call.import(object));
}

TensorData nested_data(PyObject* data, int depth) {
  constexpr int kDeepest = 64;
  if (const auto number = to_number(data)) return *number;
  MINIC10_CHECK_WITH(ValueError, depth < kDeepest, "tensor: the lists are nested more than ", kDeepest,
                     " deep");
  const Object elements = host("elements_of", "(O)", data);
  if (!is_list_or_tuple(elements.get())) return nested_data(elements.get(), depth + 1);
  std::vector<TensorData> rows;
  for (PyObject* element : items_of(elements.get())) rows.push_back(nested_data(element, depth + 1));
  return TensorData::stacked(rows);
}

}  // namespace

std::optional<Scalar> to_number(PyObject* object) {
  if (PyBool_Check(object)) return Scalar(object == Py_True);
  if (PyLong_Check(object)) return Scalar(to_integer(object));
  if (PyFloat_Check(object)) return Scalar(PyFloat_AS_DOUBLE(object));
  if (!PyNumber_Check(object) || framework_of(object) != Framework::None) return std::nullopt;
  const Object plain = host("plain_number", "(O)", object);
  return plain.get() == Py_None ? std::nullopt : to_number(plain.get());
}

std::optional<IValue> to_value(PyObject* object, const ArgumentType& type, Call& call) {
  if (object == Py_None) return type.is_optional ? std::optional(IValue()) : std::nullopt;
  if (!type.is_list) return to_element(object, type.base, call);
  if (!is_list_or_tuple(object)) {
    const auto one = type.repeat > 0 ? to_element(object, type.base, call) : std::nullopt;
    return one ? std::optional(IValue(std::vector<IValue>(type.repeat, *one))) : std::nullopt;
  }
  const Object snapshot = Object::own(PySequence_Tuple(object));
  std::vector<IValue> list;
  for (PyObject* item : items_of(snapshot.get())) {
    auto element = item == Py_None && type.has_optional_elements ? std::optional(IValue())
                                                                 : to_element(item, type.base, call);
    if (!element) return std::nullopt;
    list.push_back(std::move(*element));
  }
  return IValue(std::move(list));
}

Object from_number(const Scalar& number) {
  if (number.isBoolean()) return Object::own(PyBool_FromLong(number.toBool()));
  return Object::own(number.isFloatingPoint() ? PyFloat_FromDouble(number.toDouble())
                                              : PyLong_FromLongLong(number.toLong()));
}

Object from_value(const IValue& value, const Call& call) {
  const auto enumerator = [&](const char* kind, int code) {
    return host("enumerator", "(sii)", kind, code, int(call.framework()));
  };
  switch (value.kind()) {
    case IValue::Kind::Tensor: return call.result(value.toTensor());
    case IValue::Kind::Number: return from_number(value.toScalar());
    case IValue::Kind::String: return to_string(value.toStringRef());
    case IValue::Kind::List:
    case IValue::Kind::Tuple:
      return tuple_of(value.elements(), [&](const IValue& element) { return from_value(element, call); });
    case IValue::Kind::ScalarType: return enumerator("dtype", int(value.toScalarType()));
    case IValue::Kind::MemoryFormat: return enumerator("memory_format", int(value.toMemoryFormat()));
    case IValue::Kind::Layout: return enumerator("layout", int(value.toLayout()));
    case IValue::Kind::Device:
      return host("device", "(si)", value.toDevice().str().c_str(), int(call.framework()));
    case IValue::Kind::Dict:
    case IValue::Kind::Object: MINIC10_FAIL("a dict or a generator can be returned only to torch");
    default: return Object::borrow(Py_None);
  }
}

Tensor tensor_from_nested(PyObject* data, TensorOptions options) {
  return tensor(nested_data(data, 0), options);
}

bool import_value(PyObject* object, IValue::Kind kind, IValue* value) noexcept {
  return guarded(false, [&] {
    const Base base = kind == IValue::Kind::ScalarType     ? Base::ScalarType
                      : kind == IValue::Kind::Device       ? Base::Device
                      : kind == IValue::Kind::MemoryFormat ? Base::MemoryFormat
                                                           : Base::Scalar;
    std::optional<IValue> found = to_plain_value(object, base);
    if (found) *value = std::move(*found);
    return found.has_value();
  });
}

PyObject* export_value(const IValue& value) noexcept {
  return guarded(
      [&] { return Call::current() ? from_value(value, *Call::current()) : from_value(value, Call()); });
}

}  // namespace python
MINIC10_END_NAMESPACE
