// The libtorch release whose API these headers follow, for code that chooses between old and new spellings.
#pragma once

#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 14
#define TORCH_VERSION_PATCH 0
#define TORCH_VERSION "2.14.0"
