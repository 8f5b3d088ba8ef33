// CPU sources often include this and use it only under an #ifdef. minic10 has no CUDA, so it declares
// nothing.
#pragma once

#include <c10/core/Names.h>
