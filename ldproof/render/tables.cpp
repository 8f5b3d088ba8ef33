#include <fmt/core.h>

#include <set>

#include "base/path.h"
#include "render/documents.h"
#include "render/verdict.h"

namespace ldproof {
namespace {

// The files of a package that differ make one line, under the package's name.
std::vector<Page::Row> difference_lines(const GroupReport& group, bool all) {
  using Releases = std::pair<std::string, std::string>;
  std::map<Releases, Strings> files;
  for (const DifferenceReport& difference : group.differences)
    files[{difference.expected_package, difference.found_package}].push_back(difference.subject);
  auto or_absent = [](const std::string& text) { return text.empty() ? "none" : text; };
  std::vector<Page::Row> lines;
  for (const DifferenceReport& difference : group.differences) {
    Style style = difference.matters ? Style::kBold : Style::kPlain;
    Releases releases(difference.expected_package, difference.found_package);
    const Strings& alike = files[releases];
    bool is_alone = releases == Releases() || alike.size() == 1;
    bool came_or_went = !difference.is_setting && (difference.expected.empty() || difference.found.empty());
    if (!all && is_alone && came_or_went) {
      lines.push_back(
          {{difference.subject, style}, {difference.found.empty() ? ": not loaded" : ": also loaded"}});
    } else if (all || is_alone) {
      lines.push_back(
          {{difference.subject, style},
           {fmt::format(": {} -> {}", or_absent(difference.expected), or_absent(difference.found))}});
    } else if (alike[0] == difference.subject) {
      std::string change = releases.first + " -> " + releases.second;
      if (releases.first.empty())
        change = releases.second + (difference.expected.empty() ? ", new" : " in place of others");
      if (releases.second.empty())
        change = releases.first + (difference.found.empty() ? ", absent" : ", replaced");
      if (releases.first == releases.second) change = releases.first + ", with other bytes";
      lines.push_back(
          {{change, style}, {fmt::format(": {} ({})", counted(alike.size(), "file"), some_of(alike, 2))}});
    }
  }
  return lines;
}

// A machine may hold dozens of environments. The copies on the loader's paths come first.
std::vector<LayerReport> without_surplus_copies(std::vector<LayerReport> layers,
                                                std::map<std::string, size_t>& left_out) {
  constexpr size_t kMostCopies = 5;
  std::map<std::string, size_t> counts;
  std::erase_if(layers, [&](const LayerReport& row) {
    if (row.layer != Layer::kOtherCopy || ++counts[row.component] <= kMostCopies) return false;
    ++left_out[row.component];
    return true;
  });
  return layers;
}

}  // namespace

const std::vector<LayerReport>& version_table(const Report& report) {
  return report.versions.empty() ? report.overview : report.versions;
}

std::string remark_text(const LayerReport& layer) {
  if (!layer.verdict) return layer.remark;
  return fmt::format("{}: {}", kLayerVerdictNames[static_cast<size_t>(*layer.verdict)], layer.remark);
}

std::string members_text(const GroupReport& group) {
  Strings files;
  std::vector<int64_t> ranks;
  for (const MemberReport& member : group.members) {
    if (member.rank) ranks.push_back(*member.rank);
    if (!member.rank) files.push_back(member.file);
  }
  std::ranges::sort(ranks);
  if (!ranks.empty()) files.insert(files.begin(), ranks_text(ranks));
  return some_of(files, 12);
}

void write_environments(Page& page, const Report& report) {
  if (report.environments.empty()) return;
  std::vector<Page::Row> rows(1);
  for (const char* heading : {"VERDICT", "PYTHON", "TORCH", "ENVIRONMENT"})
    rows[0].push_back({heading, Style::kFaint});
  for (const EnvironmentReport& row : report.environments) {
    Span verdict{"ok", Style::kGreen};
    if (row.warnings) verdict = {counted(row.warnings, "warning"), Style::kYellow};
    if (row.is_unchecked) verdict = {"not checked", Style::kYellow};
    if (row.errors) verdict = {counted(row.errors, "error"), Style::kRed};
    rows.push_back({verdict, {row.version}, {row.torch.empty() ? "-" : row.torch}, {row.interpreter}});
  }
  page.gap();
  page.table(rows, 2);
}

void write_versions(Page& page, const std::vector<LayerReport>& every_layer, bool all) {
  std::map<std::string, size_t> left_out;
  std::vector<LayerReport> layers = all ? every_layer : without_surplus_copies(every_layer, left_out);
  // A range of versions or a long file name must not push every other row along.
  constexpr size_t kWidestLabel = 26, kWidestVersion = 22, kIndent = 2, kGutter = 2;
  auto version_text = [](const LayerReport& row) {
    if (row.version.empty() && row.layer != Layer::kOther) return std::string("unknown");
    return row.version + (row.is_in_effect ? " in effect" : "");
  };
  size_t label_width = 0, version_width = 0;
  for (const LayerReport& row : layers) {
    if (row.label.size() <= kWidestLabel) label_width = std::max(label_width, row.label.size());
    if (size_t width = version_text(row).size(); width <= kWidestVersion)
      version_width = std::max(version_width, width);
  }
  if (!layers.empty()) page.gap();
  for (size_t i = 0; i < layers.size(); ++i) {
    const LayerReport& row = layers[i];
    if (!i || layers[i - 1].component != row.component) page.verbatim({{row.component, Style::kBlue}});
    Style style = row.kind == "loaded" ? Style::kBold : Style::kPlain;
    page.row({{row.label}, {version_text(row), row.is_in_effect ? Style::kGreen : style}, {row.source}},
             {label_width, version_width}, kIndent);
    size_t margin = kIndent + label_width + kGutter;
    if (!row.loaded_by.empty()) page.line({{row.loaded_by, Style::kFaint}}, margin, 0);
    // A run of rows with one remark has it once, at its end.
    bool next_repeats = i + 1 < layers.size() && layers[i + 1].remark == row.remark &&
                        layers[i + 1].component == row.component;
    if (!row.remark.empty() && !next_repeats)
      page.line({{remark_text(row), row.verdict == LayerVerdict::kHarmful ? Style::kRed : Style::kFaint}},
                margin, 0);
    if (left_out.contains(row.component) &&
        (i + 1 == layers.size() || layers[i + 1].component != row.component))
      page.line(counted(left_out[row.component], "further copy", "further copies") + "; --all lists them",
                kIndent);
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
  constexpr size_t kMostGroups = 6;
  // Under --expect the findings say it all, unless more is asked for.
  if (report.command != "diff" && !is_of_job(report) && !all) return;
  size_t most_differences = report.groups.size() > 1 ? 3 : 8;
  if (!report.groups.empty()) page.gap();
  size_t shown = 0;
  for (size_t g = 0; g < report.groups.size(); ++g) {
    const GroupReport& group = report.groups[g];
    bool is_majority = !group.is_odd && (!g || report.groups[g - 1].is_odd);
    if (!all && shown >= kMostGroups && !is_majority) continue;
    ++shown;
    page.line({{group.label, group.is_odd ? Style::kRed : Style::kBold}});
    if (group.members.size() > 3) page.line({{members_text(group), Style::kFaint}}, 2);
    std::vector<Page::Row> lines = difference_lines(group, all);
    size_t count = all ? lines.size() : std::min(lines.size(), most_differences);
    for (size_t i = 0; i < count; ++i) page.line(lines[i], 2);
    if (count < lines.size())
      page.line(fmt::format("and {} more; --all lists them", lines.size() - count), 2);
  }
  if (shown < report.groups.size())
    page.line(counted(report.groups.size() - shown, "further group") + "; --all lists them");
}

}  // namespace ldproof
