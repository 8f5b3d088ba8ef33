// The page is a fixed template with the report as JSON inside. Its script only ever makes text nodes of the
// report's strings, so no path or symbol can become markup.
#include "render/documents.h"
#include "report/json.h"

extern "C" const char ldproof_page[], ldproof_page_end[];

namespace ldproof {

std::string render_html(const Report& report) {
  Report shown = report;
  shown.versions = version_table(report);
  for (ProcessReport& process : shown.processes) process.bindings.reset();
  std::string data;
  // Nothing can end the script element without a `<`.
  for (char c : to_json(shown)) c == '<' ? void(data += "\\u003c") : data.push_back(c);
  constexpr std::string_view kPlace = "REPORT_JSON";
  std::string page(ldproof_page,
                   reinterpret_cast<uintptr_t>(ldproof_page_end) - reinterpret_cast<uintptr_t>(ldproof_page));
  return page.replace(page.find(kPlace), kPlace.size(), data);
}

}  // namespace ldproof
