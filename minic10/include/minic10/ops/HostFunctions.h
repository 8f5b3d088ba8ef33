// The operators that minic10 has no kernel for. ops/torch_schemas.txt lists them. They run in torch. Without
// it, those of ops/composites.txt are made of other operators, and the rest throw NotImplementedError.
#pragma once

#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE

#include <minic10/ops/HostFunctions.inc>

MINIC10_END_NAMESPACE
