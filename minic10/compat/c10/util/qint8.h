// The elements of quantised tensors.
#pragma once

#include <minic10/core/ScalarType.h>

MINIC10_BEGIN_NAMESPACE

template <class T>
struct QuantisedInteger {
  using underlying = T;
  QuantisedInteger() = default;
  explicit QuantisedInteger(T value) : val_(value) {}
  T val_;
};
using qint8 = QuantisedInteger<int8_t>;
using quint8 = QuantisedInteger<uint8_t>;
using qint32 = QuantisedInteger<int32_t>;

MINIC10_PAIR_WITH_SCALAR_TYPE(qint8, QInt8)
MINIC10_PAIR_WITH_SCALAR_TYPE(quint8, QUInt8)
MINIC10_PAIR_WITH_SCALAR_TYPE(qint32, QInt32)

MINIC10_END_NAMESPACE
