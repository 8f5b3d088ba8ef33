// What each known message means, in words.
#pragma once

#include "findings/code.h"
#include "logs/symptom.h"

namespace ldproof {

// The texts may hold {file}, {name}, {names}, {version}, {provider} and {detail}.
struct TextRule {
  Symptom::Kind kind;
  Code code;
  const char* message;
  const char* meaning;  // what else the words do, or do not, prove
  const char* advice;
};

// Null for a kind that is no finding by its text alone.
const TextRule* text_rule_for(Symptom::Kind kind);

}  // namespace ldproof
