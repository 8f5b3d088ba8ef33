// Which differences between the layers of a component matter.
#pragma once

#include "findings/evidence.h"

namespace ldproof {

// Gives a verdict to the rows from `first` on; those before it were saved with theirs.
void weigh_layers(std::vector<LayerReport>& rows, size_t first);
// A row that is called harmful must count in the verdict too.
void diagnose_harmful_layers(Evidence& evidence);

}  // namespace ldproof
