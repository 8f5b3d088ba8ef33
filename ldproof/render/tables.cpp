#include <fmt/core.h>

#include <set>

#include "base/path.h"
#include "render/documents.h"

namespace ldproof {

const std::vector<LayerReport>& version_table(const Report& report) {
  return report.versions.empty() ? report.overview : report.versions;
}

std::string remark_text(const LayerReport& layer) {
  if (!layer.verdict) return layer.remark;
  return fmt::format("{}: {}", kLayerVerdictNames[static_cast<size_t>(*layer.verdict)], layer.remark);
}

std::string members_text(const GroupReport& group) {
  Strings names;
  const auto& members = group.members;
  for (size_t first = 0, last = 0; first < members.size(); first = ++last) {
    const std::optional<int64_t>& rank = members[first].rank;
    while (rank && last + 1 < members.size() && members[last + 1].rank == *members[last].rank + 1) ++last;
    names.push_back(!rank           ? members[first].file
                    : last == first ? std::to_string(*rank)
                                    : fmt::format("{}-{}", *rank, *members[last].rank));
  }
  return (members.empty() || !members[0].rank ? ""
          : members.size() > 1                ? "ranks "
                                              : "rank ") +
         some_of(names, 12);
}

void write_versions(Page& page, const std::vector<LayerReport>& layers) {
  size_t layer_width = 0, version_width = 7;
  for (const LayerReport& row : layers) {
    layer_width = std::max(layer_width, row.label.size());
    version_width = std::max(version_width, row.version.size());
  }
  for (size_t i = 0; i < layers.size(); ++i) {
    const LayerReport& row = layers[i];
    if (!i || layers[i - 1].component != row.component) page.verbatim({{row.component, Style::kBlue}});
    std::string version = row.version;
    if (version.empty() && row.layer != Layer::kOther) version = "unknown";
    page.verbatim({{fmt::format("{:{}}  ", row.label, layer_width)},
                   {fmt::format("{:{}}  ", version, version_width),
                    row.kind == "loaded" ? Style::kBold : Style::kPlain},
                   {fmt::format("{:14}", row.kind), Style::kFaint},
                   {row.source}},
                  2);
    // A run of rows with one remark has it once, at its end.
    bool next_repeats = i + 1 < layers.size() && layers[i + 1].remark == row.remark &&
                        layers[i + 1].label == row.label && layers[i + 1].component == row.component;
    if (!row.remark.empty() && !next_repeats)
      page.line({{remark_text(row), row.verdict == LayerVerdict::kHarmful ? Style::kRed : Style::kFaint}},
                layer_width + 4, 0);
  }
}

void write_probes(Page& page, const Report& report) {
  std::set<std::string_view> seen;
  for (const ProcessReport& process : report.processes) {
    for (const ObjectReport& object : process.objects) {
      if (!object.probe || !seen.insert(object.realpath).second) continue;
      const ProbeReport& probe = *object.probe;
      if (seen.size() == 1) page.gap();
      std::string result = probe.version.empty() ? probe.outcome : "returned " + probe.version;
      if (!probe.detail.empty()) result += " (" + probe.detail + ")";
      if (!probe.answered_by.empty()) result += ", from " + probe.answered_by;
      page.line({{"probe: ", probe.version.empty() ? Style::kYellow : Style::kFaint},
                 {fmt::format("{} of {} {}", probe.function, base_name(object.path), result)}});
    }
  }
}

void write_groups(Page& page, const Report& report, bool all) {
  constexpr size_t kMostGroups = 10, kMostDifferences = 8;
  // Under `run` and `pid` the findings say it all, unless more is asked for.
  if (report.command != "diff" && !all) return;
  size_t shown = 0;
  for (size_t g = 0; g < report.groups.size(); ++g) {
    const GroupReport& group = report.groups[g];
    bool is_majority = !group.is_odd && (!g || report.groups[g - 1].is_odd);
    if (!all && shown >= kMostGroups && !is_majority) continue;
    ++shown;
    page.gap();
    page.line({{group.label, group.is_odd ? Style::kRed : Style::kBold}});
    if (group.members.size() > 3) page.line({{members_text(group), Style::kFaint}}, 2);
    size_t count = all ? group.differences.size() : std::min(group.differences.size(), kMostDifferences);
    for (size_t i = 0; i < count; ++i) {
      const DifferenceReport& difference = group.differences[i];
      page.line({{difference.subject, difference.matters ? Style::kBold : Style::kPlain},
                 {fmt::format(": {} -> {}", difference.expected.empty() ? "absent" : difference.expected,
                              difference.found.empty() ? "absent" : difference.found)}},
                2);
    }
    if (count < group.differences.size())
      page.line(fmt::format("and {} more; --all lists them", group.differences.size() - count), 2);
  }
  if (shown < report.groups.size())
    page.line(counted(report.groups.size() - shown, "further group") + "; --all lists them");
}

}  // namespace ldproof
