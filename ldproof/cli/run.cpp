#include "inspect/run.h"

#include "base/error.h"
#include "cli/output.h"

namespace ldproof {
namespace {

class RunCommand : public Command {
 public:
  RunCommand() : Command("run", "What a command and its children really load, and what went wrong", true) {}

  void declare(Flags& flags) override {
    output_.declare(flags);
    flags.push_back({"--bindings", &bindings_, "", "Put every symbol binding in the report"});
    flags.push_back({"--no-hook", &no_hook_, "",
                     "Leave libc's dlopen alone; its modes and error texts are then unknown"});
    flags.push_back(
        {"--try-fixes", &try_fixes_, "", "Run the command again, silently, under each environment fix"});
  }

  int run() override {
    if (wrapped.empty()) throw InputError("run needs a command: ldproof run -- COMMAND...");
    output_.prepare();
    RunRequest request{
        .command = wrapped, .hook_calls = !no_hook_, .try_fixes = try_fixes_, .detail = output_.detail(true)};
    request.detail.bindings = bindings_;
    Evidence evidence = start_evidence(name);
    Outcome outcome = inspect_run(lasting(std::make_unique<Machine>()), request, evidence);
    int status = output_.deliver_after(std::move(evidence), outcome.status);
    mirror_signal(outcome);
    return status;
  }

 private:
  Output output_;
  bool bindings_ = false, no_hook_ = false, try_fixes_ = false;
};

const Registration kRunCommand = register_command<RunCommand>(10);

}  // namespace
}  // namespace ldproof
