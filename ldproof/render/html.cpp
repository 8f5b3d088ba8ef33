// The page is a fixed template with the report as JSON inside. Its script only ever makes text nodes of the
// report's strings, so no path or symbol can become markup.
#include "render/documents.h"
#include "render/escapes.h"
#include "render/text.h"
#include "report/json.h"

extern "C" const char ldproof_page[], ldproof_page_end[];

namespace ldproof {
namespace {

std::string opening_markup(const Report& report) {
  Opening opening = opening_of(report);
  const char* tone = opening.is_clean ? "clean" : "faulty";
  std::string out = std::string("<h1 class=\"") + tone + "\">" + markup_text(opening.counts) + "</h1>\n";
  if (!report.summary.empty()) out += "<p>" + markup_text(printable(report.summary)) + "</p>\n";
  if (!opening.command.empty())
    out += "<p><code>" + markup_text(printable(opening.command)) + "</code> " + opening.status + "</p>\n";
  return out + "<p class=\"origin\">" + markup_text(printable(opening.origin)) + "</p>";
}

}  // namespace

std::string render_html(const Report& report) {
  Report shown = report;
  shown.versions = version_table(report);
  for (ProcessReport& process : shown.processes) process.bindings.reset();
  for (Finding& finding : shown.findings) {
    Strings lines = scope_lines(finding);
    finding.evidence.insert(finding.evidence.begin(), lines.begin(), lines.end());
  }
  std::string page(ldproof_page,
                   reinterpret_cast<uintptr_t>(ldproof_page_end) - reinterpret_cast<uintptr_t>(ldproof_page));
  // The later place first, so that the report's own text is never searched. Nothing can end the script
  // element without a `<`.
  constexpr std::string_view kData = "REPORT_JSON", kOpening = "REPORT_OPENING";
  page.replace(page.find(kData), kData.size(), replace_each(to_json(shown), {{'<', "\\u003c"}}));
  return page.replace(page.find(kOpening), kOpening.size(), opening_markup(report));
}

}  // namespace ldproof
