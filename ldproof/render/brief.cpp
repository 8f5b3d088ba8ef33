// `doctor`'s one screen: the verdict, each fault with its best fix, and what the environment runs on.
#include <fmt/core.h>

#include "render/text.h"

namespace ldproof {
namespace {

constexpr size_t kScreenWidth = 80, kScreenHeight = 24;

// From the most to the least that is said of each fault.
enum class Brevity : uint8_t { kEvidence, kFix, kHeadline };

// The interpreter stands at the foot of the screen, and a path that begins at its site folder fits a line.
std::string without_site_folders(std::string line, const Report& report) {
  if (!report.python) return line;
  for (const std::string& folder : report.python->path)
    for (size_t at = 0; folder.ends_with("-packages") && (at = line.find(folder + "/", at)) != line.npos;)
      line.erase(at, folder.size() + 1);
  return line;
}

void write_fault(Page& page, const Report& report, const Finding& finding, Brevity brevity) {
  constexpr size_t kMostEvidence = 2;
  if (brevity != Brevity::kHeadline) page.gap();
  write_headline(page, finding, Style::kBold);
  if (brevity == Brevity::kHeadline) return;
  size_t lines = brevity == Brevity::kEvidence ? kMostEvidence : !finding.breaks.empty();
  for (size_t i = 0; i < std::min(lines, finding.evidence.size()); ++i)
    page.line({{without_site_folders(finding.evidence[i], report)}}, 2, 11);
  if (finding.fixes.empty()) return;
  const Fix& fix = finding.fixes[0];
  page.line({{"help: ", Style::kBlue}, {fix.text}, {fix.verified ? " (verified)" : "", Style::kGreen}}, 2, 6);
  if (!fix.command.empty()) page.shell_line(fix.command, 8);
}

std::string screen_of(const Report& report, const Terminal& terminal, Brevity brevity, size_t most_faults) {
  Page page(terminal);
  write_verdict(page, report);
  size_t faults = report.count(Severity::kError) + report.count(Severity::kWarning), shown = 0;
  if (brevity == Brevity::kHeadline) page.gap();
  for (const Finding& finding : report.findings)
    if (finding.severity != Severity::kNote && shown++ < most_faults)
      write_fault(page, report, finding, brevity);
  if (faults > most_faults) page.line(fmt::format("and {} more", faults - most_faults));
  if (report.plan && brevity == Brevity::kHeadline && report.plan->commands.size() <= most_faults) {
    page.gap();
    page.line({{"plan: ", Style::kBlue},
               {"paste these lines in order"},
               {report.plan->verified ? " (verified)" : "", Style::kGreen}});
    for (const std::string& command : report.plan->commands) page.shell_line(command, 2);
  }
  page.gap();
  write_stack_line(page, report);
  page.line(
      {{opening_of(report).origin + (report.findings.empty() ? "" : "; `--all` shows more"), Style::kFaint}});
  return page.text();
}

}  // namespace

void write_stack_line(Page& page, const Report& report) {
  const std::map<std::string, std::string> spellings = {{"cudart", "CUDA"}, {"hip", "HIP"},
                                                        {"cudnn", "cuDNN"}, {"nccl", "NCCL"},
                                                        {"rccl", "RCCL"},   {"numpy", "NumPy"}};
  Strings parts;
  for (const ComponentReport& part : report.stack) {
    auto spelling = spellings.find(part.name);
    parts.push_back(fmt::format("{} {}", spelling == spellings.end() ? part.name : spelling->second,
                                part.version.empty() ? "of unknown version" : part.version));
  }
  std::string machine = "no NVIDIA driver";
  if (report.driver) {
    machine = "NVIDIA driver " + report.driver->version;
    std::map<std::string, size_t> gpus;
    for (const GpuReport& gpu : report.driver->gpus) ++gpus[gpu.model];
    for (const auto& [model, count] : gpus) machine += fmt::format(", {} x {}", count, model);
  }
  if (report.python) page.line(report.python->interpreter);
  page.line(join(parts, ", ") + (parts.empty() ? "" : "; ") + machine);
}

std::string render_brief(const Report& report, Terminal terminal) {
  if (!terminal.width) terminal.width = kScreenWidth;
  auto fits = [](const std::string& screen) {
    return std::ranges::count(screen, '\n') <= ptrdiff_t{kScreenHeight};
  };
  // A fix is worth a little scrolling.
  constexpr size_t kMostFaultsWithFixes = 3;
  size_t faults = report.count(Severity::kError) + report.count(Severity::kWarning);
  if (faults <= kMostFaultsWithFixes) {
    std::string screen = screen_of(report, terminal, Brevity::kEvidence, faults);
    return fits(screen) ? screen : screen_of(report, terminal, Brevity::kFix, faults);
  }
  for (size_t most = std::min(faults, kScreenHeight); most > kMostFaultsWithFixes; --most)
    if (std::string screen = screen_of(report, terminal, Brevity::kHeadline, most); fits(screen))
      return screen;
  return screen_of(report, terminal, Brevity::kHeadline, kMostFaultsWithFixes);
}

}  // namespace ldproof
