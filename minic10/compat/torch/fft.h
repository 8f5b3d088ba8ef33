// torch::fft::rfft is the operator fft_rfft, and so on, also in torch::special and torch::linalg.
#pragma once

#include <torch/types.h>

MINIC10_BEGIN_NAMESPACE

#include <minic10/ops/NamespacedFunctions.inc>

MINIC10_END_NAMESPACE
