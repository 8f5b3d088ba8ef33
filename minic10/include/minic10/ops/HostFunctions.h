// The operators that minic10 has no kernel for. They run in torch, and throw NotImplementedError without it.
// ops/torch_schemas.txt lists them.
#pragma once

#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE

#include <minic10/ops/HostFunctions.inc>

MINIC10_END_NAMESPACE
