// From types to the report's text. Nothing reads these words back.
#pragma once

#include "findings/fault.h"

namespace ldproof {

Finding word_finding(const Fault& fault);
// The lines that carry the steps out, in an order that works.
Strings shell_lines(const Remedies& steps, Questions questions);

}  // namespace ldproof
