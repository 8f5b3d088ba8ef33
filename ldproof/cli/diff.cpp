#include "cli/output.h"
#include "inspect/cluster.h"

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
    output_.prepare();
    Evidence evidence = start_evidence(name);
    gather_reports(paths_, evidence);
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

 private:
  Strings paths_;
  Output output_;
};

const Registration kDiffCommand = register_command<DiffCommand>(80);

}  // namespace
}  // namespace ldproof
