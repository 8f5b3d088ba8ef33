#include "cli/output.h"
#include "inspect/cluster.h"

namespace ldproof {
namespace {

class DiffCommand : public Command {
 public:
  DiffCommand()
      : Command("diff", "What changed between two reports? Which ranks failed, differ or are missing?") {}

  void declare(Flags& flags) override {
    flags.push_back({"reports", &paths_, "REPORT-OR-FOLDER",
                     "A baseline and a later report, or the reports of a job's ranks"});
    flags.push_back({"--job", &job_, "ID", "Compare the ranks of this job, not those of the newest"});
    output_.declare_presentation(flags);
    output_.declare_gates(flags);
  }

  int run() override {
    output_.prepare(ConfigGates::kApply);
    Evidence evidence = start_evidence(name);
    gather_reports({paths_, job_, output_.policy().baseline.has_value(), output_.has_gate()}, evidence);
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

 private:
  Strings paths_;
  std::string job_;
  Output output_;
};

const Registration kDiffCommand = register_command<DiffCommand>(80);

}  // namespace
}  // namespace ldproof
