#include <fmt/core.h>

#include "base/path.h"
#include "components/catalogue.h"
#include "render/text.h"

namespace ldproof {
namespace {

bool is_headline(const ObjectReport& object) {
  if (!object.component) return false;
  std::string name = object.soname.empty() ? base_name(object.realpath) : object.soname;
  for (const ComponentRule& rule : catalogue())
    if (rule.name == object.component->name && any_glob_matches(rule.sonames, name))
      return rule.traits & kHeadline;
  return true;
}

// "_ctypes" for _ctypes.cpython-311-x86_64-linux-gnu.so.
std::string short_name(const std::string& path) {
  std::string name = base_name(path);
  return name.substr(0, name.find(".cpython-"));
}

bool has_same_text(const Page::Row& a, const Page::Row& b) {
  return std::ranges::equal(a, b, {}, &Span::text, &Span::text);
}

void write_compiled_against(Page& page, const ProcessReport& process) {
  for (const ObjectReport& consumer : process.objects) {
    Strings pairs;
    for (const ComponentReport& built : consumer.compiled_against) {
      auto provider = std::ranges::find_if(process.objects, [&](const ObjectReport& object) {
        return object.component && object.component->name == built.name;
      });
      std::string loaded = "not loaded";
      if (provider != process.objects.end())
        loaded =
            "loaded: " + (provider->component->version.empty() ? "unknown" : provider->component->version);
      pairs.push_back(fmt::format("{} {}{} ({})", built.name, built.version,
                                  built.is_lower_bound ? " or later" : "", loaded));
    }
    if (!pairs.empty())
      page.line(fmt::format("{} was compiled against {}", base_name(consumer.path), join(pairs, ", ")));
  }
}

}  // namespace

void write_stack(Page& page, const ProcessReport& process, bool all) {
  std::vector<std::pair<std::string, std::vector<Page::Row>>> folders;
  for (const ObjectReport& object : process.objects) {
    if (!all && !is_headline(object)) continue;
    std::string folder = join_path(dir_name(object.realpath), "");
    auto group = std::find_if(folders.begin(), folders.end(),
                              [&](const auto& known) { return known.first == folder; });
    if (group == folders.end()) group = folders.insert(group, {folder, {}});
    ComponentReport component = object.component.value_or(ComponentReport{"-", "-"});
    group->second.push_back(
        {{component.name, Style::kBold},
         {component.version.empty() ? "unknown" : component.version},
         {base_name(object.realpath) + (object.unloaded ? " (unloaded)" : "")},
         {object.package ? object.package->name + " " + object.package->version : "-"},
         {object.requested_by.empty() ? "-" : short_name(object.requested_by)},
         {object.found_by, object.found_by == "LD_LIBRARY_PATH" || object.found_by == "preload"
                               ? Style::kYellow
                               : Style::kPlain}});
  }
  if (folders.empty()) return;
  std::vector<Page::Row> rows(1);
  for (const char* heading : {"COMPONENT", "VERSION", "FILE", "PACKAGE", "ASKED BY", "FOUND BY"})
    rows[0].push_back({heading, Style::kFaint});
  for (const auto& [folder, members] : folders) {
    rows.push_back({{folder, Style::kBlue}});
    rows.insert(rows.end(), members.begin(), members.end());
  }
  // A narrow terminal gives up ASKED BY, and then FILE, which the component and its folder mostly tell.
  for (size_t column : {4, 2}) {
    if (all || page.fits(rows, 2)) break;
    for (Page::Row& row : rows)
      if (row.size() > 1) row.erase(row.begin() + column);
    rows.erase(std::unique(rows.begin(), rows.end(), has_same_text), rows.end());
  }
  page.table(rows, 2);
  write_compiled_against(page, process);
}

}  // namespace ldproof
