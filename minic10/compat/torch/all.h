#pragma once

#include <ATen/AccumulateType.h>
#include <torch/library.h>
#include <torch/types.h>
