#include <fmt/core.h>

#include "base/error.h"
#include "base/io.h"
#include "cli/source.h"
#include "inspect/exports.h"
#include "inspect/link.h"

namespace ldproof {
namespace {

void show_progress(size_t done, size_t total) {
  std::string line = done < total ? fmt::format("\rchecking {} of {}\033[K", done, total) : "\r\033[K";
  [[maybe_unused]] ssize_t ignored = write(STDERR_FILENO, line.data(), line.size());
}

class CheckCommand : public Command {
 public:
  CheckCommand()
      : Command("check",
                "Will this program, library, extension, wheel or environment load? Executes nothing") {}

  void declare(Flags& flags) override {
    flags.push_back({"targets", &targets_, "TARGET",
                     "Programs, libraries, extension modules, wheels, folders, objects or archives"});
    model_.declare(flags);
    output_.declare(flags);
    flags.push_back({"--bindings", &bindings_, "", "Put every symbol binding in the report"});
    flags.push_back(
        {"--exports", &exports_, "", "Show what a library exports, by namespace, and what leaks"});
    flags.push_back(
        {"--exports-list", &export_list_, "FILE", "Fail unless the exports are those in this list"});
    flags.push_back(
        {"--save-exports", &saved_exports_, "FILE", "Write the exports as such a list", Flag::kOutput});
  }

  int run() override {
    if (targets_.empty()) throw InputError("check needs a program, a library, a wheel or a folder");
    output_.prepare();
    const Machine& machine = lasting(model_.machine());
    if (exports_ || !export_list_.empty() || !saved_exports_.empty()) return check_exports(machine.system);
    Strings link_inputs, loadable, libraries;
    for (const std::string& target : targets_)
      (is_link_input(machine.system, target) ? link_inputs : loadable).push_back(target);
    for (const std::string& target : link_inputs.empty() ? Strings() : loadable)
      if (const ElfFile* file = machine.system.elf(target); file && !file->is_program())
        libraries.push_back(target);
    CheckRequest request = model_.request(loadable);
    request.detail = output_.detail(false);
    request.detail.bindings = bindings_;
    if (isatty(STDERR_FILENO) && variable(request.environment, "TERM") != "dumb")
      request.progress = show_progress;
    Evidence evidence = start_evidence(name);
    if (!loadable.empty()) check_targets(machine, request, evidence);
    if (!link_inputs.empty()) check_link_inputs(machine.system, link_inputs, libraries, evidence);
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

 private:
  int check_exports(const System& system) {
    constexpr size_t kMostScopes = 20;
    if (targets_.size() > 1) throw InputError("--exports takes one library");
    const std::string& library = targets_[0];

    Evidence evidence = start_evidence(name);
    const std::vector<Export>& exports =
        evidence.exports.emplace(gather_exports(system, library, export_list_)).symbols;
    Report& report = evidence.report;
    if (!saved_exports_.empty()) write_atomically(saved_exports_, export_list_text(exports));

    Strings counts;
    std::string table;
    for (const auto& [scope, count] : count_by_scope(exports)) {
      counts.push_back(fmt::format("{} in {}", count, scope));
      if (counts.size() <= kMostScopes || output_.all())
        table += fmt::format("{:>7}  {}\n", count, printable(scope));
      for (size_t i = 0; output_.all() && i < exports.size(); ++i)
        if (exports[i].scope == scope) table += "           " + printable(exports[i].readable) + "\n";
    }
    if (counts.size() > kMostScopes && !output_.all())
      table += fmt::format("         and {} more; --all lists every symbol\n", counts.size() - kMostScopes);
    report.summary = fmt::format("`{}` exports {}", library, counted(exports.size(), "symbol"));
    if (output_.is_text()) {
      write_descriptor(STDOUT_FILENO, table.empty() ? "" : table + "\n", "the output");
    }
    if (!counts.empty())
      report.summary += " (" + some_of(counts, output_.is_text() ? 3 : counts.size()) + ")";
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

  Strings targets_;
  ModelFlags model_;
  Output output_;
  std::string export_list_, saved_exports_;
  bool bindings_ = false, exports_ = false;
};

const Registration kCheckCommand = register_command<CheckCommand>(20);

}  // namespace
}  // namespace ldproof
