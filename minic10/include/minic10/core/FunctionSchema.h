// An operator's signature in torch's schema language: "ns::name.overload(Tensor(a!) x, *, int n=1) -> ()".
#pragma once

#include <minic10/core/IValue.h>

MINIC10_BEGIN_NAMESPACE

struct ArgumentType {
  enum class Base : uint8_t {
    Tensor,
    Int,
    Float,
    Bool,
    Scalar,
    String,
    ScalarType,
    Device,
    Layout,
    MemoryFormat,
    TensorOptions,
    Any  // a dict, a tuple, a list of lists or a generator, which the value itself describes
  };
  Base base = Base::Tensor;
  bool is_list = false;
  bool is_optional = false;
  bool has_optional_elements = false;
  bool is_written = false;
  /// The N of `int[N]`, which lets one number stand for N of it. Otherwise 0.
  int repeat = 0;
};

struct Argument {
  std::string name;
  ArgumentType type;
  std::optional<IValue> default_value;
  bool keyword_only = false;
};

struct FunctionSchema {
  std::string name;  // with its namespace
  std::string overload_name;
  std::string signature;  // the text from the opening parenthesis on
  std::vector<Argument> arguments;
  std::vector<Argument> returns;

  std::string full_name() const { return overload_name.empty() ? name : name + "." + overload_name; }
};

/// Throws an Error that points at the first thing it cannot read.
MINIC10_API FunctionSchema parse_schema(std::string_view text);

MINIC10_END_NAMESPACE
