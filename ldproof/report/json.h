// The report as JSON, and back.
#pragma once

#include "report/report.h"

namespace ldproof {

std::string to_json(const Report& report);
// Takes the bytes of a file in any encoding that decode_text() knows. Throws InputError, naming `name`.
// `stack_only` checks the searches, needs and bindings without keeping them, which is much faster.
Report parse_report(std::string_view bytes, const std::string& name, bool stack_only = false);
// Whether the first bytes of a file could be those of a report.
bool looks_like_report(std::string_view head);

// Paths are bytes and JSON is Unicode. A byte that is not valid UTF-8 becomes U+EF00 plus its value, and so
// does each byte of a real character in U+EF80 to U+EFFF, which makes the escape reversible.
std::string escape_bytes(std::string_view bytes);
std::string unescape_bytes(std::string_view text);

}  // namespace ldproof
