#include <fmt/core.h>

#include "base/error.h"
#include "base/io.h"
#include "cli/source.h"
#include "inspect/exports.h"
#include "inspect/link.h"
#include "render/text.h"

namespace ldproof {
namespace {

class CheckCommand : public Command {
 public:
  CheckCommand()
      : Command("check",
                "Will this program, library, extension, wheel or environment load? Executes nothing") {}

  void declare(Flags& flags) override {
    flags.push_back({"targets", &targets_, "TARGET",
                     "Programs, libraries, modules, wheels, folders, objects, archives or import names; by "
                     "default the active environment"});
    model_.declare(flags);
    model_.takes_several_pythons = true;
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
    bool is_of_exports = exports_ || !export_list_.empty() || !saved_exports_.empty();
    output_.prepare(is_of_exports ? ConfigGates::kPassOver : ConfigGates::kApply);
    const Machine& machine = lasting(model_.machine());
    if (is_of_exports) return check_exports(machine);
    Strings link_inputs, loadable, libraries;
    for (const std::string& target : targets_)
      (is_link_input(machine.system, target) ? link_inputs : loadable).push_back(target);
    for (const std::string& target : link_inputs.empty() ? Strings() : loadable)
      if (const ElfFile* file = machine.system.elf(target); file && !file->is_program())
        libraries.push_back(target);
    CheckRequest request = model_.request(loadable);
    request.detail = output_.detail(false);
    request.detail.bindings = bindings_;
    show_progress_of(request);
    Evidence evidence = start_evidence(name);
    if (model_.pythons().size() > 1) {
      check_in_environments(machine, request, model_.pythons(), evidence);
    } else if (!loadable.empty() || targets_.empty()) {
      check_targets(machine, request, evidence);
    }
    if (!link_inputs.empty()) check_link_inputs(machine.system, link_inputs, libraries, evidence);
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

 private:
  int check_exports(const Machine& machine) {
    constexpr size_t kMostScopes = 20;
    if (targets_.size() != 1) throw InputError("--exports takes one library or wheel");
    const std::string& library = targets_[0];

    Evidence evidence = start_evidence(name);
    const std::vector<Export>& exports =
        evidence.exports.emplace(gather_exports(machine, library, export_list_)).symbols;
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
    if (!counts.empty())
      report.summary += " (" + some_of(counts, output_.is_text() ? 3 : counts.size()) + ")";
    Report judged = output_.conclude(std::move(evidence));
    Page page(describe_terminal(STDOUT_FILENO));
    write_findings(page, judged, output_.all());
    write_verdict(page, judged);
    return output_.deliver(judged, STDOUT_FILENO, (table.empty() ? "" : table + "\n") + page.text());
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
