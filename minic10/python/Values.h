// Between Python objects and the dispatcher's boxed values.
#pragma once

#include <minic10/core/FunctionSchema.h>

#include "python/Call.h"

MINIC10_BEGIN_NAMESPACE
namespace python {

// These give nothing when the object is not of the type.
std::optional<Scalar> to_number(PyObject* object);
std::optional<IValue> to_value(PyObject* object, const ArgumentType& type, Call& call);

Object from_number(const Scalar& number);
Object from_value(const IValue& value, const Call& call);

/// A tensor from a number or from nested sequences of numbers.
Tensor tensor_from_nested(PyObject* data, TensorOptions options);

// Operator.cpp
/// A callable for every overload of `name`, or only for the one named.
struct OperatorOptions {
  std::optional<std::string> overload;
  std::optional<DispatchKey> torch_key;  // set for the kernel that torch's dispatcher calls under this key
};
Object make_operator(const std::string& name, const OperatorOptions& options = {});

}  // namespace python
MINIC10_END_NAMESPACE
