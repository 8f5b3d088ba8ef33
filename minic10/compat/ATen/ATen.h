#pragma once

#include <ATen/Dispatch.h>
#include <ATen/ExpandUtils.h>
#include <ATen/TensorUtils.h>
#include <ATen/record_function.h>
#include <c10/core/Names.h>
#include <minic10/minic10.h>

// Code written for libtorch counts on getting these with it.
#include <stdlib.h>  // without it, a bare abs() truncates its argument to int

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <iostream>
#include <stdexcept>

// Extensions must compile unchanged, so they get more. A program is spared the time.
#ifdef TORCH_API_INCLUDE_EXTENSION_H
#include <bitset>
#include <chrono>
#include <deque>
#include <iomanip>
#include <list>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>
#include <unordered_map>
#include <unordered_set>
#endif

MINIC10_BEGIN_NAMESPACE
namespace compat {

#include <minic10/ops/SymIntFunctions.inc>

using ITensorListRef = TensorList;

inline constexpr auto hasCUDA = Context::hasCUDA;
/// minic10's threads need no preparation.
inline void init_num_threads() {}

/// A template, so that a source's own `print` is the better match.
template <class = void>
void print(const Tensor& tensor, int64_t line_width = 80) {
  minic10::print(std::cout, tensor, line_width);
}

/// The `reduction` of the loss operators.
namespace Reduction {
enum Reduction { None, Mean, Sum };
}

/// Unlike torch::tensor, at::tensor keeps the C++ type of the elements.
namespace typed {
template <class T>
Tensor tensor(ArrayRef<T> values, TensorOptions options = {}) {
  return minic10::tensor(values, TensorOptions(scalar_type_of<T>).merge_in(options));
}
template <class T>
Tensor tensor(std::initializer_list<T> values, TensorOptions options = {}) {
  return typed::tensor(ArrayRef<T>(values), options);
}
template <class T>
Tensor tensor(const std::vector<T>& values, TensorOptions options = {}) {
  return typed::tensor(ArrayRef<T>(values), options);
}
template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
Tensor tensor(T value, TensorOptions options = {}) {
  return typed::tensor(ArrayRef<T>(value), options);
}
}  // namespace typed

}  // namespace compat
MINIC10_END_NAMESPACE

namespace at {
using minic10::compat::typed::tensor;
}
