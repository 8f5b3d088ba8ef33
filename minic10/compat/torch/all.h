#pragma once

#include <ATen/AccumulateType.h>
#include <torch/autograd.h>
#include <torch/fft.h>
#include <torch/library.h>
#include <torch/nn/functional.h>
#include <torch/types.h>
