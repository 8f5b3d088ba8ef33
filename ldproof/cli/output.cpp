#include "cli/output.h"

#include <fmt/core.h>

#include <csignal>

#include "base/error.h"
#include "cli/ignore.h"
#include "render/text.h"
#include "report/json.h"

namespace ldproof {
namespace {

std::string expand_output_name(std::string name, const Report& report) {
  const std::pair<std::string_view, std::string> values[] = {
      {"{host}", report.host},
      {"{rank}", std::to_string(report.rank.value_or(0))},
      {"{pid}", std::to_string(getpid())}};
  for (const auto& [token, value] : values)
    for (size_t at = 0; (at = name.find(token, at)) != name.npos; at += value.size())
      name.replace(at, token.size(), value);
  return name;
}

}  // namespace

const Machine& lasting(std::unique_ptr<Machine> machine) {
  static auto* kept = new std::vector<std::unique_ptr<Machine>>;
  return *kept->emplace_back(std::move(machine));
}

Report start_report(const std::string& command) {
  char host[256] = {};
  gethostname(host, sizeof host - 1);
  return {.command = command, .host = host};
}

void Output::declare(Flags& flags) {
  flags.insert(
      flags.end(),
      {
          {"-o,--output", &path_, "FILE", "Also save the report as JSON; {host}, {rank} and {pid} expand"},
          {"--json", &json_, "", "Print JSON in place of text"},
          {"--format", &format_, "FORMAT", "text or json"},
          {"--all", &all_, "", "List every object, and notes in full"},
          {"--strict", &strict_, "", "Let warnings fail too"},
          {"--hash", &hash_, "", "Compute each file's SHA-256, and compare it with its package's"},
          {"--ignore", &ignored_, "CODE[:GLOB]", "Drop known findings, all or those whose culprit matches"},
          {"--config", &config_, "FILE", "Read settings from here, not from the nearest .ldproof.conf"},
      });
}

void Output::prepare() {
  if (json_) format_ = "json";
  if (format_ != "text" && format_ != "json")
    throw InputError(fmt::format("there is no format `{}`", format_));
  for (const std::string& rule : ignored_) validate_ignore_rule(rule, "--ignore");
  for (std::string& rule : read_ignore_rules(config_)) ignored_.push_back(std::move(rule));
}

Detail Output::detail(bool shows_stack) const {
  bool complete = !is_text() || !path_.empty() || all_;
  return {.objects = complete || shows_stack,
          .identity = complete || shows_stack,
          .shadows = complete,
          .hashes = hash_           ? Detail::kHashAll
                    : path_.empty() ? Detail::kHashNone
                                    : Detail::kHashUnidentified};
}

int Output::deliver(Report& report, int descriptor, const std::optional<std::string>& text) const {
  throw_if_a_file_shrank();
  std::erase_if(report.findings, [&](const Finding& finding) { return is_ignored(finding, ignored_); });
  Strings problems = report.unreadable;
  std::string json = path_.empty() && format_ != "json" ? "" : to_json(report);
  try {
    if (!path_.empty()) write_atomically(expand_output_name(path_, report), json);
  } catch (const InputError& error) {
    problems.push_back(std::string("the report was not saved: ") + error.what());
  }
  for (const std::string& problem : problems) complain(problem);
  write_descriptor(descriptor,
                   format_ == "json" ? json
                   : text            ? *text
                                     : render_text(report, describe_terminal(descriptor), all_),
                   "the output");
  if (!problems.empty()) return kBadInput;
  return report.count(Severity::kError) || (strict_ && report.count(Severity::kWarning)) ? kFaultFound
                                                                                         : kClean;
}

int Output::deliver_after(Report& report, int command_status) const {
  std::signal(SIGPIPE, SIG_IGN);
  int own_status = kBadInput;
  try {
    own_status = deliver(report, STDERR_FILENO);
  } catch (const InputError& error) {
    complain(error.what());
  }
  return command_status || !strict_ ? command_status : own_status;
}

}  // namespace ldproof
