#include <minic10/core/IValue.h>

MINIC10_BEGIN_NAMESPACE

IValue::IValue() = default;
IValue::IValue(std::nullopt_t) {}
IValue::IValue(const TensorBase& tensor) : kind_(Kind::Tensor), tensor_(tensor) {}
IValue::IValue(const Scalar& number) : kind_(Kind::Number), number_(number) {}
IValue::IValue(std::string_view text)
    : kind_(Kind::String), string_or_list_(std::make_shared<std::string>(text)) {}
IValue::IValue(ScalarType dtype) : kind_(Kind::ScalarType), options_(dtype) {}
IValue::IValue(Device device) : kind_(Kind::Device), options_(device) {}
IValue::IValue(Layout layout) : kind_(Kind::Layout), options_(layout) {}
IValue::IValue(MemoryFormat format) : kind_(Kind::MemoryFormat), options_(format) {}
IValue::IValue(TensorOptions options) : kind_(Kind::Options), options_(options) {}
IValue::IValue(std::vector<IValue> list) : IValue(Kind::List, std::move(list)) {}
IValue::IValue(Kind kind, std::vector<IValue> elements)
    : kind_(kind), string_or_list_(std::make_shared<std::vector<IValue>>(std::move(elements))) {}

IValue IValue::from_object(std::shared_ptr<const void> object) {
  IValue value;
  value.kind_ = Kind::Object;
  value.string_or_list_ = std::move(object);
  return value;
}

IValue::IValue(const IValue& other) = default;
IValue::IValue(IValue&& other) noexcept = default;
IValue& IValue::operator=(const IValue& other) = default;
IValue& IValue::operator=(IValue&& other) noexcept = default;
IValue::~IValue() = default;

void IValue::expect(Kind kind) const {
  static constexpr const char* kNames[] = {
      "None",     "a tensor",        "a number",       "a string", "a list", "a dtype",  "a device",
      "a layout", "a memory format", "tensor options", "a tuple",  "a dict", "an object"};
  MINIC10_CHECK_WITH(TypeError, kind_ == kind, "expected ", kNames[int(kind)], " but got ",
                     kNames[int(kind_)]);
}

const TensorBase& IValue::toTensorBase() const {
  expect(Kind::Tensor);
  return tensor_;
}

Scalar IValue::toScalar() const {
  expect(Kind::Number);
  return number_;
}

int64_t IValue::toInt() const {
  if (kind_ == Kind::ScalarType) return int64_t(options_.dtype().toScalarType());
  MINIC10_CHECK_WITH(TypeError, !toScalar().isFloatingPoint(), "expected an integer but got ", number_);
  return number_.toLong();
}

double IValue::toDouble() const { return toScalar().toDouble(); }
bool IValue::toBool() const { return toInt() != 0; }

const std::string& IValue::toStringRef() const {
  expect(Kind::String);
  return *static_cast<const std::string*>(string_or_list_.get());
}

const std::vector<IValue>& IValue::toListRef() const {
  expect(Kind::List);
  return *static_cast<const std::vector<IValue>*>(string_or_list_.get());
}

const std::vector<IValue>& IValue::elements() const {
  if (!isTuple() && !isGenericDict()) expect(Kind::List);
  return *static_cast<const std::vector<IValue>*>(string_or_list_.get());
}

const IValue& IValue::toTupleRef() const {
  expect(Kind::Tuple);
  return *this;
}

std::shared_ptr<const IValue> IValue::toTuple() const { return std::make_shared<IValue>(toTupleRef()); }

DimVector IValue::toDimVector() const {
  DimVector sizes;
  for (const IValue& element : toListRef()) sizes.push_back(element.toInt());
  return sizes;
}

const void* IValue::object() const {
  expect(Kind::Object);
  return string_or_list_.get();
}

ScalarType IValue::toScalarType() const {
  if (isInt()) return ScalarType(toInt());  // libtorch boxes a dtype as its number
  expect(Kind::ScalarType);
  return options_.dtype();
}

Device IValue::toDevice() const {
  expect(Kind::Device);
  return options_.device();
}

Layout IValue::toLayout() const {
  expect(Kind::Layout);
  return options_.layout();
}

MemoryFormat IValue::toMemoryFormat() const {
  expect(Kind::MemoryFormat);
  return *options_.memory_format_opt();
}

TensorOptions IValue::toTensorOptions() const {
  if (!isNone()) expect(Kind::Options);
  return options_;
}

MINIC10_END_NAMESPACE
