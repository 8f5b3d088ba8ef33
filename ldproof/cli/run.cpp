#include "inspect/run.h"

#include "base/error.h"
#include "base/io.h"
#include "cli/output.h"
#include "cli/report_path.h"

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
    output_.prepare(ConfigGates::kApply);
    RunRequest request{wrapped, !no_hook_, try_fixes_, output_.is_compact(), output_.detail(true)};
    request.detail.bindings = bindings_;
    Report own = start_evidence(name).report;
    Observer observer{.output_path = output_.path_for(own)};
    try {
      if (own.job) keep_earlier_attempt(observer.output_path, own.job->attempt);
    } catch (const InputError& error) {
      complain(error.what());  // the job must run all the same
    }
    observer.conclude = [&](const Observation& observation) {
      return output_.deliver_after(gather(request, observation), observation.outcome.status);
    };
    if (output_.takes_drafts(observer.output_path)) {
      observer.draft = [&](const Observation& observation) {
        RunRequest quick = request;
        if (quick.detail.hashes == Detail::kHashAll) quick.detail.hashes = Detail::kHashUnidentified;
        return output_.draft(gather(quick, observation));
      };
      observer.save_draft = [&](const std::string& text) { write_atomically(observer.output_path, text); };
    }
    Conclusion conclusion = supervise_command({wrapped, !no_hook_}, observer);
    if (!conclusion.verdict) complain("there is no final report: " + conclusion.failure);
    mirror_signal(conclusion.outcome);
    if (conclusion.verdict) return *conclusion.verdict;
    // A gate that could not be judged is not met.
    if (!conclusion.outcome.status && (output_.has_gate() || output_.strict())) return kBadInput;
    return conclusion.outcome.status;
  }

 private:
  Evidence gather(const RunRequest& request, const Observation& observation) const {
    Evidence evidence = start_evidence(name);
    gather_run(lasting(std::make_unique<Machine>()), request, observation, evidence);
    return evidence;
  }

  Output output_;
  bool bindings_ = false, no_hook_ = false, try_fixes_ = false;
};

const Registration kRunCommand = register_command<RunCommand>(10);

}  // namespace
}  // namespace ldproof
