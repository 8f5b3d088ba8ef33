#pragma once

#include <minic10/python/Casters.h>
#include <torch/all.h>

// Extensions count on getting these too.
#include <queue>
#include <random>

MINIC10_BEGIN_NAMESPACE
namespace compat {

/// libtorch wraps a function to translate its errors and warnings. Here every bound function has that.
template <class Function>
Function wrap_pybind_function(Function function) {
  return function;
}

}  // namespace compat
MINIC10_END_NAMESPACE

namespace py = pybind11;
