// Rebuilds the history of a running process in the loader's model. A process keeps only a list of what is
// loaded, so who asked for each file is worked out from the order and the dependencies.
#pragma once

#include "loader/process.h"

namespace ldproof {

struct LiveObject {
  std::string realpath;   // where the model finds the mapped bytes
  std::string opened_as;  // empty when the loader's list could not be read
};

// `objects` has the program first. Without `is_ordered`, the rest are by rising address.
Process replay_live(const System& system, const Launch& launch, std::vector<LiveObject> objects,
                    bool is_ordered, bool binds_dlopens);

}  // namespace ldproof
