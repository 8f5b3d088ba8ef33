// One link, with what the real linker made of it.
#pragma once

#include <functional>

#include "linker/complaints.h"
#include "linker/link.h"

namespace ldproof {

struct LinkEvidence {
  const Link& link;
  const LinkCommand* command = nullptr;  // null for objects that are checked without one
  // Shows the output at the path that the line gives it; null if there is none.
  const System* with_output = nullptr;
  std::function<Complaints()> hear_linker;  // set if the link failed
  bool reads_dwarf = true;
  bool takes_whole_archives = false;  // though a real link would take only some members
};

}  // namespace ldproof
