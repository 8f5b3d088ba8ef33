#pragma once

#include <minic10/util/Macros.h>

MINIC10_BEGIN_NAMESPACE

/// The kernels in use: "avx512", "avx2", "sse4", "neon" or "scalar". MINIC10_SIMD can name a lower level.
MINIC10_CPU_API const char* simd_level();

MINIC10_END_NAMESPACE
