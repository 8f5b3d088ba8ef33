// The flags that every reporting command takes, and what happens to a finished report.
#pragma once

#include <unistd.h>

#include "cli/command.h"
#include "inspect/describe.h"

namespace ldproof {

class Output {
 public:
  void declare(Flags& flags);
  // Checks the flags and reads the config file, so that a mistake shows before any work is done.
  void prepare();

  // How much a report must hold for this output. `shows_stack` is whether plain text lists the objects.
  Detail detail(bool shows_stack) const;
  bool is_text() const { return format_ == "text"; }
  bool all() const { return all_; }
  bool strict() const { return strict_; }

  // Drops the ignored findings, saves the report and prints it; `text` replaces the usual text view.
  // Returns the exit status that the findings call for.
  int deliver(Report& report, int descriptor = STDOUT_FILENO,
              const std::optional<std::string>& text = {}) const;
  // The same for a command that ran another: prints to stderr, and never hides that command's status.
  int deliver_after(Report& report, int command_status) const;

 private:
  std::string path_, format_ = "text", config_;
  Strings ignored_;
  bool json_ = false, all_ = false, strict_ = false, hash_ = false;
};

// Keeps a machine until the process ends. Unmapping its files one by one would take longer than many answers.
const Machine& lasting(std::unique_ptr<Machine> machine);

// An empty report, with the host's name.
Report start_report(const std::string& command);

}  // namespace ldproof
