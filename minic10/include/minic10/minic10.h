// All of minic10 under its own names, except for ops/Library.h and autograd/Function.h.
#pragma once

#include <minic10/core/Modes.h>
#include <minic10/core/Parallel.h>
#include <minic10/core/Version.h>
#include <minic10/ops/FromData.h>
#include <minic10/ops/HostFunctions.h>
#include <minic10/ops/Tensor.h>
#include <minic10/ops/TensorIndex.h>
#include <minic10/ops/TensorRef.h>
#include <minic10/util/irange.h>
