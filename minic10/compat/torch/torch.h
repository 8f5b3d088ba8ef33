#pragma once

#include <torch/all.h>

// The extension builders define this, as torch's do, for sources that expect pybind11 from this header.
#ifdef TORCH_API_INCLUDE_EXTENSION_H
#include <torch/extension.h>
#endif
