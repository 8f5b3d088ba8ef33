#include "findings/code.h"

extern "C" const char ldproof_manual[], ldproof_manual_end[];

namespace ldproof {
namespace {

constexpr std::string_view kFindingCodes[] = {
    "package-conflict",     "package-damaged",
    "library-invalid",      "wrong-architecture",
    "soname-mismatch",      "stub-library",
    "library-shadowed",     "runpath-not-inherited",
    "library-missing",      "version-missing",
    "abi-mismatch",         "signature-changed",
    "symbol-hidden",        "linkage-mismatch",
    "link-order",           "symbol-not-global",
    "library-not-linked",   "symbol-missing",
    "python-abi-mismatch",  "python-init-missing",
    "static-tls-exhausted", "mapping-refused",
    "version-skew",         "duplicate-runtime",
    "symbol-clash",         "driver-mismatch",
    "gpu-arch-missing",     "file-replaced",
    "rank-mismatch",        "baseline-drift",
    "requirement-unmet",    "isa-leak",
    "multiple-definition",  "odr-violation",
    "registration-dropped", "header-missing",
    "standard-too-old",     "not-position-independent",
    "not-checked",
};

}  // namespace

std::span<const std::string_view> finding_codes() { return kFindingCodes; }

size_t code_rank(std::string_view code) {
  return std::find(std::begin(kFindingCodes), std::end(kFindingCodes), code) - std::begin(kFindingCodes);
}

std::string manual_page(std::string_view code) {
  std::string manual = "\n" + std::string(ldproof_manual, reinterpret_cast<uintptr_t>(ldproof_manual_end) -
                                                              reinterpret_cast<uintptr_t>(ldproof_manual));
  size_t start = manual.find("\n## " + std::string(code) + "\n");
  if (start == manual.npos) return "";
  return std::string(trim(manual.substr(start, manual.find("\n## ", start + 1) - start))) + "\n";
}

void sort_findings(std::vector<Finding>& findings) {
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return a.severity != b.severity ? a.severity > b.severity : code_rank(a.code) < code_rank(b.code);
  });
}

}  // namespace ldproof
