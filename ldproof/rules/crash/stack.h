// The stack of a crashed process, in terms of its objects. These need `c.evidence.crash`.
#pragma once

#include "rules/context.h"

namespace ldproof {

// kNoObject for code in no file.
ObjectId object_of(const RuleContext& c, const StackFrame& frame);
// The frames outside the C and C++ runtime and the interpreter, the innermost first.
std::vector<const StackFrame*> telling_frames(const RuleContext& c);
// "`scale_rows` in `_C.so` of sprout 1.0", or the file alone.
std::string place_of(const RuleContext& c, const StackFrame& frame);
// The same for one crash in many workers.
Cause cause_of_crash(const RuleContext& c);
// Makes the crash an effect of this diagnosis.
void blame_for_crash(const RuleContext& c, Diagnosis& diagnosis);

}  // namespace ldproof
