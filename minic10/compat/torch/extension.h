#pragma once

#include <minic10/python/Casters.h>
#include <torch/all.h>

// Extensions count on getting these too.
#include <queue>
#include <random>

namespace py = pybind11;
