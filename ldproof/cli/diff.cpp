#include "base/error.h"
#include "cli/output.h"
#include "findings/code.h"
#include "inspect/cluster.h"
#include "report/json.h"
#include "rules/compare/drift.h"
#include "rules/compare/odd_ranks.h"

namespace ldproof {
namespace {

class DiffCommand : public Command {
 public:
  DiffCommand() : Command("diff", "What changed between two reports? Which ranks differ from the rest?") {}

  void declare(Flags& flags) override {
    flags.push_back({"reports", &paths_, "REPORT-OR-FOLDER",
                     "A baseline and a later report, or the reports of a job's ranks"});
    output_.declare_presentation(flags);
  }

  int run() override {
    FileSystem files;
    bool has_folder =
        std::any_of(paths_.begin(), paths_.end(), [&](const auto& path) { return files.is_folder(path); });
    if (paths_.size() < 2 && !has_folder) throw InputError("diff needs two reports, or a folder of them");
    output_.prepare();
    Report report = start_report(name);
    paths_.size() == 2 && !has_folder ? compare_pair(report) : compare_reports(paths_, report);
    sort_findings(report.findings);
    return output_.deliver(report);
  }

 private:
  void compare_pair(Report& report) const {
    Report first = read_baseline(paths_[0]), second = read_baseline(paths_[1]);
    MemberReport member{second.rank, second.host, paths_[1]};
    if (!first.rank || !second.rank || first.rank == second.rank)
      return judge_drift(stack_of(first), stack_of(second), member, report);
    judge_ranks({{stack_of(first), {{first.rank, first.host, paths_[0]}}}, {stack_of(second), {member}}},
                report);
  }

  Strings paths_;
  Output output_;
};

const Registration kDiffCommand = register_command<DiffCommand>(80);

}  // namespace
}  // namespace ldproof
