// Any argument or result of an operator, boxed, so that one calling convention serves every signature.
#pragma once

#include <minic10/core/Scalar.h>
#include <minic10/core/TensorBase.h>

#include <memory>

MINIC10_BEGIN_NAMESPACE

class Tensor;

class MINIC10_API IValue final {
 public:
  enum class Kind : uint8_t {
    None,
    Tensor,
    Number,
    String,
    List,
    ScalarType,
    Device,
    Layout,
    MemoryFormat,
    Options
  };

  IValue();
  IValue(std::nullopt_t);
  IValue(const TensorBase& tensor);
  IValue(const Scalar& number);
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  IValue(T number) : IValue(Scalar(number)) {}
  IValue(std::string_view text);
  IValue(const std::string& text) : IValue(std::string_view(text)) {}
  IValue(const char* text) : IValue(std::string_view(text)) {}
  IValue(ScalarType dtype);
  IValue(Device device);
  IValue(Layout layout);
  IValue(MemoryFormat format);
  IValue(TensorOptions options);
  IValue(std::vector<IValue> list);
  template <class T>
  IValue(ArrayRef<T> list) : IValue(std::vector<IValue>(list.begin(), list.end())) {}
  template <class T>
  IValue(const std::vector<T>& list) : IValue(std::vector<IValue>(list.begin(), list.end())) {}
  template <class T>
  IValue(const std::optional<T>& value) : IValue(value ? IValue(*value) : IValue()) {}

  IValue(const IValue& other);
  IValue(IValue&& other) noexcept;
  IValue& operator=(const IValue& other);
  IValue& operator=(IValue&& other) noexcept;
  ~IValue();

  Kind kind() const { return kind_; }
  bool isNone() const { return kind_ == Kind::None; }
  bool isTensor() const { return kind_ == Kind::Tensor; }
  bool isScalar() const { return kind_ == Kind::Number; }
  bool isInt() const { return isScalar() && number_.isIntegral(); }
  bool isDouble() const { return isScalar() && number_.isFloatingPoint(); }
  bool isBool() const { return isScalar() && number_.isBoolean(); }
  bool isString() const { return kind_ == Kind::String; }
  bool isList() const { return kind_ == Kind::List; }

  // Each throws TypeError when the value is of another kind.
  const TensorBase& toTensorBase() const;
  inline Tensor toTensor() const;  // defined with Tensor
  Scalar toScalar() const;
  int64_t toInt() const;
  double toDouble() const;
  bool toBool() const;
  const std::string& toStringRef() const;
  const std::vector<IValue>& toListRef() const;
  ScalarType toScalarType() const;
  Device toDevice() const;
  Layout toLayout() const;
  MemoryFormat toMemoryFormat() const;
  TensorOptions toTensorOptions() const;

 private:
  void expect(Kind kind) const;

  Kind kind_ = Kind::None;
  TensorOptions options_;
  Scalar number_;
  TensorBase tensor_;
  std::shared_ptr<const void> string_or_list_;
};

/// A call takes its arguments from the end of the stack and leaves its results there.
using Stack = std::vector<IValue>;

MINIC10_END_NAMESPACE
