#include "findings/code.h"

#include "base/text.h"

extern "C" const char ldproof_manual[], ldproof_manual_end[];

namespace ldproof {
namespace {

#define LDPROOF_CODE_ROW(code, name, phase) {Code::code, name, Phase::phase},
constexpr CodeRow kCodeTable[] = {LDPROOF_CODES(LDPROOF_CODE_ROW)};
#undef LDPROOF_CODE_ROW

}  // namespace

std::span<const CodeRow> code_table() { return kCodeTable; }

std::optional<Code> code_named(std::string_view name) {
  for (const CodeRow& row : kCodeTable)
    if (row.name == name) return row.code;
  return std::nullopt;
}

std::string manual_page(Code code) {
  size_t size = reinterpret_cast<uintptr_t>(ldproof_manual_end) - reinterpret_cast<uintptr_t>(ldproof_manual);
  std::string manual = "\n" + std::string(ldproof_manual, size);
  size_t start = manual.find("\n## " + std::string(name_of(code)) + "\n");
  if (start == manual.npos) return "";
  return std::string(trim(manual.substr(start, manual.find("\n## ", start + 1) - start))) + "\n";
}

}  // namespace ldproof
