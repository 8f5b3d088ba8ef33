#pragma once

#include "components/components.h"

namespace ldproof {

// The copies of NCCL and cudart that are linked statically into a file. `own` is what the file itself is.
std::vector<Component> embedded_components(const ElfFile& file, const std::optional<Component>& own);

}  // namespace ldproof
