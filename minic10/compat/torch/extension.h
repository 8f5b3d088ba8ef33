#pragma once

#include <minic10/python/Casters.h>
#include <torch/all.h>

// Extensions count on getting these too.
#include <chrono>
#include <deque>
#include <iomanip>
#include <queue>
#include <random>
#include <thread>

namespace py = pybind11;
