// A report as a document, and the tables that the terminal shares with those.
#pragma once

#include "render/page.h"
#include "report/report.h"

namespace ldproof {

// For a bug report. With `all`, every object and not only the known components.
std::string render_markdown(const Report& report, bool all);
// One page that needs no network.
std::string render_html(const Report& report);
std::string render_dot(const Report& report);
// One test case for each finding. A warning fails only if `strict`.
std::string render_junit(const Report& report, bool strict);
// Workflow commands, which GitHub Actions shows as annotations.
std::string render_github(const Report& report);

void write_versions(Page& page, const std::vector<LayerReport>& layers, bool all);
void write_environments(Page& page, const Report& report);
void write_probes(Page& page, const Report& report);
void write_groups(Page& page, const Report& report, bool all);

// The report's own version table, or else what its processes yield.
const std::vector<LayerReport>& version_table(const Report& report);
// "harmless: it is not loaded".
std::string remark_text(const LayerReport& layer);
// "ranks 0-516, 518-1023", or the hosts.
std::string members_text(const GroupReport& group);

}  // namespace ldproof
