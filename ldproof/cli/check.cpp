#include <fmt/core.h>

#include "base/error.h"
#include "cli/source.h"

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
    flags.push_back(
        {"targets", &targets_, "TARGET", "Programs, libraries, extension modules, wheels or folders"});
    model_.declare(flags);
    output_.declare(flags);
    flags.push_back({"--bindings", &bindings_, "", "Put every symbol binding in the report"});
  }

  int run() override {
    if (targets_.empty()) throw InputError("check needs a program, a library, a wheel or a folder");
    output_.prepare();
    const Machine& machine = lasting(model_.machine());
    CheckRequest request = model_.request(targets_);
    request.detail = output_.detail(false);
    request.detail.bindings = bindings_;
    if (isatty(STDERR_FILENO) && variable(request.environment, "TERM") != "dumb")
      request.progress = show_progress;
    Report report = start_report(name);
    check_targets(machine, request, report);
    return output_.deliver(report);
  }

 private:
  Strings targets_;
  ModelFlags model_;
  Output output_;
  bool bindings_ = false;
};

const Registration kCheckCommand = register_command<CheckCommand>(20);

}  // namespace
}  // namespace ldproof
