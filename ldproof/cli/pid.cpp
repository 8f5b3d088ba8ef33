#include "inspect/pid.h"

#include "base/error.h"
#include "cli/output.h"

namespace ldproof {
namespace {

class PidCommand : public Command {
 public:
  PidCommand() : Command("pid", "What is this running process using? Does not stop it") {}

  void declare(Flags& flags) override {
    flags.push_back({"pids", &pids_, "PID", "Running processes"});
    flags.push_back({"--tree", &request_.with_descendants, "", "Also their children, and theirs"});
    flags.push_back({"--every-process", &request_.every_process, "", "All that this user may read"});
    output_.declare(flags);
  }

  int run() override {
    for (const std::string& list : pids_)
      for (std::string_view pid : words(list, ", \n")) request_.pids.push_back(parse_pid(std::string(pid)));
    if (request_.pids.empty() && !request_.every_process)
      throw InputError("pid needs a process id, or --every-process");
    output_.prepare(ConfigGates::kApply);
    request_.detail = output_.detail(true);
    Evidence evidence = start_evidence(name);
    inspect_pids(request_, evidence);
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

 private:
  Strings pids_;
  PidRequest request_;
  Output output_;
};

const Registration kPidCommand = register_command<PidCommand>(50);

}  // namespace
}  // namespace ldproof
