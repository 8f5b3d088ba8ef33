// Any argument or result of an operator, boxed, so that one calling convention serves every signature.
#pragma once

#include <minic10/core/List.h>
#include <minic10/core/Scalar.h>
#include <minic10/core/TensorBase.h>

#include <array>
#include <memory>
#include <tuple>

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
    Options,
    Tuple,
    Dict,
    Object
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
  template <class T, size_t N>
  IValue(const std::array<T, N>& list) : IValue(std::vector<IValue>(list.begin(), list.end())) {}
  template <class T>
  IValue(const List<T>& list) : IValue(std::vector<IValue>(list.begin(), list.end())) {}
  template <class T>
  IValue(const std::optional<T>& value) : IValue(value ? IValue(*value) : IValue()) {}
  template <class... T>
  IValue(const std::tuple<T...>& tuple)
      : IValue(Kind::Tuple,
               std::apply([](const auto&... element) { return std::vector<IValue>{IValue(element)...}; },
                          tuple)) {}
  template <class Key, class Value>
  IValue(const Dict<Key, Value>& dict);  // defined with Dict
  /// A list, a tuple, or a dict whose keys and values take turns.
  IValue(Kind kind, std::vector<IValue> elements);
  /// Holds something that only the host understands.
  static IValue from_object(std::shared_ptr<const void> object);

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
  bool isTuple() const { return kind_ == Kind::Tuple; }
  bool isGenericDict() const { return kind_ == Kind::Dict; }
  bool isDevice() const { return kind_ == Kind::Device; }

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
  /// Of a list, a tuple or a dict.
  const std::vector<IValue>& elements() const;
  // A tuple stands for itself, since all that callers want of it is `elements`.
  const IValue& toTupleRef() const;
  std::shared_ptr<const IValue> toTuple() const;
  DimVector toDimVector() const;
  const void* object() const;

  // These are defined in <minic10/ops/Boxing.h>.
  template <class T>
  T to() const;
  template <class T>
  std::optional<T> toOptional() const {
    return to<std::optional<T>>();
  }
  // These are in the library of operators. Inline, they would add a twentieth to the time of each build.
  List<IValue> toList() const;
  List<int64_t> toIntList() const;
  List<double> toDoubleList() const;
  List<bool> toBoolList() const;
  List<Tensor> toTensorList() const;
  std::vector<int64_t> toIntVector() const;
  std::vector<double> toDoubleVector() const;
  std::vector<Tensor> toTensorVector() const;
  std::vector<int64_t> toSymIntVector() const;
  int64_t toSymInt() const { return toInt(); }
  std::string_view toStringView() const { return toStringRef(); }
  /// libtorch's lists give out references, and this is how one is read.
  const IValue& get() const { return *this; }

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
