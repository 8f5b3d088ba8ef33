// Whatever came from the user's machine stands in a code span or block, where a tracker neither renders
// markup nor makes links and mentions of it.
#include <fmt/core.h>

#include <set>

#include "render/documents.h"
#include "render/text.h"

namespace ldproof {
namespace {

std::string fence_for(std::string_view text, size_t shortest) {
  std::string fence(shortest, '`');
  while (contains(text, fence)) fence += '`';
  return fence;
}

std::string code_span(std::string_view raw) {
  std::string text = printable(raw), fence = fence_for(text, 1), pad = fence.size() > 1 ? " " : "";
  return text.empty() ? "" : fence + pad + text + pad + fence;
}

std::string code_block(const std::string& printable_lines) {
  std::string fence = fence_for(printable_lines, 3);
  return fence + "text\n" + printable_lines + fence + "\n\n";
}

std::string markdown_table(const Strings& headings, const std::vector<Strings>& rows) {
  if (rows.empty()) return "";
  std::string out = "| " + join(headings, " | ") + " |\n|";
  for (size_t i = 0; i < headings.size(); ++i) out += "---|";
  for (const Strings& row : rows) {
    out += "\n|";
    for (const std::string& cell : row) {
      out += ' ';
      // A bar ends a cell even inside a code span.
      for (char c : code_span(cell)) out += c == '|' ? "\\|" : std::string(1, c);
      out += " |";
    }
  }
  return out + "\n\n";
}

std::string markdown_process(const ProcessReport& process, bool all) {
  std::vector<Strings> objects, variables, mounts;
  for (const ObjectReport& object : process.objects)
    if (all || object.component || object.found_by == "LD_LIBRARY_PATH" || object.found_by == "preload" ||
        !object.on_disk.empty())
      objects.push_back({object.path,
                         object.component ? object.component->name + " " + object.component->version : "",
                         object.package ? package_text(object.package) : "", object.found_by,
                         (!object.build_id.empty() ? object.build_id
                          : !object.sha256.empty() ? object.sha256
                                                   : object.recorded_sha256)
                             .substr(0, 16),
                         object.component ? object.component->source : ""});
  for (const auto& [name, value] : process.environment) variables.push_back({name, value});
  for (const MountReport& mount : process.mounts)
    mounts.push_back({mount.point, mount.type, mount.source + mount.subtree});
  std::string out =
      fmt::format("<details><summary>{} process, {}</summary>\n\n",
                  process.observed ? "Observed" : "Predicted", counted(process.objects.size(), "object"));
  out += code_block(printable(process.argv.empty() ? process.target : shell_line(process.argv)) + "\n");
  for (const std::string& caveat : process.caveats) out += "Caveat: " + code_span(caveat) + "\n\n";
  return out +
         markdown_table({"File", "Component", "Package", "Found by", "Build ID or SHA-256", "Source"},
                        objects) +
         markdown_table({"Variable", "Value"}, variables) +
         markdown_table({"Mount", "Type", "Source"}, mounts) + "</details>\n\n";
}

std::string dot_quoted(const Strings& lines) {
  std::string out;
  for (const std::string& line : lines) {
    if (!out.empty()) out += "\\n";
    // Graphviz reads entities and backslash sequences even in a plain label.
    for (char c : printable(line))
      out += c == '&' ? "&amp;" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string(1, c);
  }
  return '"' + out + '"';
}

}  // namespace

std::string render_markdown(const Report& report, bool all) {
  constexpr size_t kMostProcesses = 5;
  Opening opening = opening_of(report);
  std::string out = "## ldproof: " + opening.counts + "\n\n";
  if (!report.summary.empty()) out += "- Scope: " + code_span(report.summary) + "\n";
  if (!opening.command.empty())
    out += "- Command: " + code_span(opening.command) +
           (opening.status.empty() ? "" : ", " + opening.status) + "\n";
  out += "- Made by: " + code_span(opening.origin) + "\n\n";
  Page findings({}), groups({}), probes({});
  write_environments(groups, report);
  write_findings(findings, report, true);
  for (const std::string& line : report.unreadable) findings.line("not read: " + line);
  write_groups(groups, report, all);
  write_probes(probes, report);
  if (!findings.text().empty()) out += "### Findings\n\n" + code_block(findings.text());
  if (!groups.text().empty()) out += "### Comparison\n\n" + code_block(groups.text());
  std::vector<Strings> rows;
  for (const LayerReport& row : version_table(report))
    rows.push_back({row.component, row.label, row.version + (row.is_in_effect ? " in effect" : ""), row.kind,
                    row.source + (row.loaded_by.empty() ? "" : "; " + row.loaded_by), remark_text(row)});
  if (!rows.empty())
    out += "### Versions\n\n" +
           markdown_table({"Component", "Layer", "Version", "Kind", "Source", "Remark"}, rows);
  if (!probes.text().empty()) out += code_block(probes.text());
  // Trackers limit the size of a comment, so the largest stacks stand for the rest.
  std::vector<const ProcessReport*> processes;
  for (const ProcessReport& process : report.processes) processes.push_back(&process);
  std::stable_sort(processes.begin(), processes.end(),
                   [](auto* a, auto* b) { return a->objects.size() > b->objects.size(); });
  if (!processes.empty()) out += "### Libraries\n\n";
  for (size_t i = 0; i < processes.size() && (all || i < kMostProcesses); ++i)
    out += markdown_process(*processes[i], all);
  if (!all && processes.size() > kMostProcesses)
    out += counted(processes.size() - kMostProcesses, "smaller process", "smaller processes") +
           " left out; `--all` adds them.\n";
  return out;
}

std::string render_dot(const Report& report) {
  std::string out = "digraph ldproof {\n  rankdir=LR;\n  node [shape=box, fontname=\"monospace\"];\n";
  std::map<std::string, size_t> nodes;
  std::set<std::pair<size_t, size_t>> edges;
  auto node = [&](const std::string& key, const Strings& label, bool is_at_fault) {
    auto [entry, is_new] = nodes.emplace(key, nodes.size());
    if (is_new)
      out += fmt::format("  n{} [label={}, tooltip={}{}];\n", entry->second, dot_quoted(label),
                         dot_quoted({key}), is_at_fault ? ", color=red" : "");
    return entry->second;
  };
  auto edge = [&](size_t from, size_t to, const std::string& label, bool is_dlopen) {
    if (edges.emplace(from, to).second)
      out += fmt::format("  n{} -> n{} [label={}{}];\n", from, to, dot_quoted({label}),
                         is_dlopen ? ", style=dashed" : "");
  };
  for (const ProcessReport& process : report.processes) {
    for (const ObjectReport& object : process.objects) {
      Strings label = {object.path.substr(object.path.rfind('/') + 1)};
      if (object.component) label.push_back(object.component->name + " " + object.component->version);
      node(object.path, label,
           std::any_of(report.findings.begin(), report.findings.end(), [&](const Finding& finding) {
             return finding.severity != Severity::kNote &&
                    (finding.culprit == object.path || finding.culprit == object.realpath);
           }));
    }
    for (const ObjectReport& object : process.objects) {
      for (const NeedReport& need : object.needs) {
        const ObjectReport* served = process.object(need.path);
        edge(nodes[object.path],
             served ? nodes[served->path] : node(need.name, {need.name, "not found"}, true),
             served && served->requested_by == object.path ? served->found_by : "", false);
      }
    }
    for (const DlopenReport& call : process.dlopens)
      if (const ObjectReport* loaded = process.object(call.loaded))
        edge(nodes[process.object(call.caller) ? call.caller : process.objects[0].path], nodes[loaded->path],
             "dlopen", true);
  }
  return out + "}\n";
}

}  // namespace ldproof
