// From a dtype to a C++ type. Kernels exist for few types, and the others are converted on the way.
#pragma once

#include <minic10/core/Parallel.h>
#include <minic10/core/ScalarType.h>

#include <algorithm>
#include <cmath>

MINIC10_BEGIN_NAMESPACE
namespace cpu {

/// Calls `f.operator()<T>()`, for the T of `dtype`.
template <class F>
auto with_type(ScalarType dtype, const F& f) {
  switch (dtype) {
#define MINIC10_CASE(T, Name) \
  case ScalarType::Name: return f.template operator()<T>();
    MINIC10_FOR_EACH_SCALAR_TYPE(MINIC10_CASE)
#undef MINIC10_CASE
    default: MINIC10_FAIL("the dtype is undefined");
  }
}

/// What reductions and products compute in: Long, Float or Double.
constexpr ScalarType wide_type(ScalarType dtype) {
  return dtype == kDouble ? kDouble : isFloatingType(dtype) ? kFloat : kLong;
}

template <class F>
auto with_float_type(ScalarType wide, const F& f) {
  return wide == kDouble ? f.template operator()<double>() : f.template operator()<float>();
}

template <class F>
auto with_wide_type(ScalarType wide, const F& f) {
  return wide == kLong ? f.template operator()<int64_t>() : with_float_type(wide, f);
}

/// For moving elements without looking at them: calls `f` for an integer type of that size.
template <class F>
void with_size(size_t itemsize, const F& f) {
  switch (itemsize) {
    case 1: return f.template operator()<uint8_t>();
    case 2: return f.template operator()<uint16_t>();
    case 4: return f.template operator()<uint32_t>();
    default: return f.template operator()<uint64_t>();
  }
}

template <class T>
bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

/// The grain size for a loop whose steps each cost as much as adding `cost` elements.
constexpr int64_t grain_for(int64_t cost) {
  return std::max<int64_t>(internal::GRAIN_SIZE / std::max<int64_t>(cost, 1), 1);
}

}  // namespace cpu
MINIC10_END_NAMESPACE
