// A process's place in a parallel job, from the variables that its launcher sets.
#pragma once

#include "system/environment.h"

namespace ldproof {

struct Rank {
  std::optional<int64_t> number, world_size;
};

Rank rank_in(const Environment& environment);

}  // namespace ldproof
