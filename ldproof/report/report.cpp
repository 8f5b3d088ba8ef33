#include "report/report.h"

namespace ldproof {

std::string_view severity_name(Severity severity) {
  return severity == Severity::kError ? "error" : severity == Severity::kWarning ? "warning" : "note";
}

const ObjectReport* ProcessReport::object(std::string_view path) const {
  auto found = std::find_if(objects.begin(), objects.end(),
                            [&](const ObjectReport& object) { return object.path == path; });
  return found == objects.end() ? nullptr : &*found;
}

size_t Report::count(Severity severity) const {
  return std::count_if(findings.begin(), findings.end(),
                       [&](const Finding& finding) { return finding.severity == severity; });
}

}  // namespace ldproof
