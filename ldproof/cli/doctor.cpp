#include "inspect/doctor.h"

#include "cli/source.h"

namespace ldproof {
namespace {

class DoctorCommand : public Command {
 public:
  DoctorCommand() : Command("doctor", "Which packages of the active Python environment do not fit, and what cures that?") {}

  void declare(Flags& flags) override {
    model_.declare(flags);
    output_.declare(flags);
  }

  int run() override {
    output_.prepare();
    const Machine& machine = lasting(model_.machine());
    CheckRequest request = model_.request({});
    request.detail = output_.detail(false);
    show_progress_of(request);
    Evidence evidence = start_evidence(name);
    examine_environment(machine, request, evidence);
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

 private:
  ModelFlags model_;
  Output output_;
};

const Registration kDoctorCommand = register_command<DoctorCommand>(5);

}  // namespace
}  // namespace ldproof
