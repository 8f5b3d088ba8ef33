// From words that match a wording to what they mean.
#pragma once

#include "logs/symptom.h"

namespace ldproof {

// Completes a symptom from the cleaned text `before` it and the raw `lines` that hold it. False if it is none
// after all.
bool interpret(Symptom& symptom, std::string_view before, std::string_view lines);

// Why a file that starts with these bytes cannot be read as a log; null for text.
const char* binary_format_of(std::string_view start);

// For a raw line that matches no wording: an exception or an error, and the vaguer words of a short paste.
bool tells_of_failure(std::string_view line);
bool hints_at_failure(std::string_view line);

}  // namespace ldproof
