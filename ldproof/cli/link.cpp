#include "inspect/link.h"

#include <cstring>

#include "base/error.h"
#include "cli/output.h"
#include "observe/command.h"

namespace ldproof {
namespace {

class LinkWrapperCommand : public Command {
 public:
  LinkWrapperCommand()
      : Command("link", "Why does this link fail, or what does it get silently wrong?", true) {}

  void declare(Flags& flags) override {
    output_.declare_presentation(flags);
    flags.push_back({"--no-dwarf", &no_dwarf_, "",
                     "Leave debug information unread: quicker, and blind to odr-violation"});
  }

  int run() override {
    if (wrapped.empty()) throw InputError("link needs a command: ldproof link -- g++ ...");
    output_.prepare();
    Outcome outcome = run_command(wrapped);
    mirror_signal(outcome);
    Evidence evidence = start_evidence(name);
    evidence.report.argv = wrapped;
    evidence.report.status = outcome.status;
    if (outcome.exec_error) {
      evidence.report.unreadable.push_back("cannot run `" + wrapped[0] +
                                           "`: " + std::strerror(outcome.exec_error));
    } else {
      inspect_link({wrapped, outcome.status == 0, !no_dwarf_}, evidence);
    }
    // As a build's launcher it says nothing about a healthy link, like the linker itself.
    if (evidence.diagnoses.empty() && evidence.gaps.empty() && output_.is_text() && !output_.all() &&
        !isatty(STDERR_FILENO) && !outcome.status) {
      int own_status = output_.deliver(output_.conclude(std::move(evidence)), STDERR_FILENO, "");
      return output_.strict() ? own_status : 0;
    }
    return output_.deliver_after(std::move(evidence), outcome.status);
  }

 private:
  Output output_;
  bool no_dwarf_ = false;
};

const Registration kLinkCommand = register_command<LinkWrapperCommand>(90);

}  // namespace
}  // namespace ldproof
