// The flags that every reporting command takes, and what happens to a finished report.
#pragma once

#include <unistd.h>

#include "cli/command.h"
#include "inspect/conclude.h"
#include "inspect/describe.h"

namespace ldproof {

class Output {
 public:
  void declare(Flags& flags);
  // Only how the report is shown and saved, for a command that reads no library.
  void declare_presentation(Flags& flags);
  // Checks the flags and reads the config file, so that a mistake shows before any work is done.
  void prepare();

  // How much a report must hold for this output. `shows_stack` is whether plain text lists the objects.
  Detail detail(bool shows_stack) const;
  bool is_text() const { return format_ == "text"; }
  bool all() const { return all_; }
  bool strict() const { return strict_; }

  Policy& policy() { return policy_; }

  // The evidence's verdict under these flags.
  Report conclude(Evidence evidence) const;
  // Saves the report and prints it; `text` replaces the usual text view. Returns the exit status that the
  // findings call for.
  int deliver(const Report& report, int descriptor = STDOUT_FILENO,
              const std::optional<std::string>& text = {}) const;
  // The same for a command that ran another: prints to stderr, and never hides that command's status.
  int deliver_after(Evidence evidence, int command_status) const;

 private:
  std::string render(const Report& report, int descriptor) const;

  std::string path_, format_ = "text", config_;
  Strings ignored_, gpus_;
  Policy policy_;
  bool json_ = false, all_ = false, strict_ = false, hash_ = false;
};

// Keeps a machine until the process ends. Unmapping its files one by one would take longer than many answers.
const Machine& lasting(std::unique_ptr<Machine> machine);

}  // namespace ldproof
