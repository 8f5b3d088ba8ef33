#include "inspect/doctor.h"

#include "cli/source.h"
#include "inspect/toolchain.h"

namespace ldproof {
namespace {

class DoctorCommand : public Command {
 public:
  DoctorCommand()
      : Command("doctor",
                "Which packages of the active Python environment do not fit, and what cures that?") {}

  void declare(Flags& flags) override {
    model_.declare(flags);
    output_.declare(flags);
    flags.push_back({"--build", &needs_toolchain_, "",
                     "Also: can extensions be compiled here? Runs the compilers for their versions"});
  }

  int run() override {
    output_.prepare(ConfigGates::kApply);
    const Machine& machine = lasting(model_.machine());
    CheckRequest request = model_.request({});
    request.detail = output_.detail(false);
    show_progress_of(request);
    Evidence evidence = start_evidence(name);
    examine_environment(machine, request, evidence);
    examine_toolchain(machine, evidence.report.python->interpreter, request.environment, needs_toolchain_,
                      evidence);
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

 private:
  ModelFlags model_;
  Output output_;
  bool needs_toolchain_ = false;
};

const Registration kDoctorCommand = register_command<DoctorCommand>(5);

}  // namespace
}  // namespace ldproof
