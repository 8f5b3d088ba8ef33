#pragma once

#include <minic10/python/Casters.h>
#include <torch/all.h>

// Extensions count on getting these too.
#include <chrono>
#include <deque>
#include <fstream>
#include <iomanip>
#include <mutex>
#include <queue>
#include <random>
#include <stack>
#include <thread>

namespace py = pybind11;
