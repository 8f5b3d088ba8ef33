// The flags that every reporting command takes, and what happens to a finished report.
#pragma once

#include <unistd.h>

#include "cli/command.h"
#include "inspect/describe.h"
#include "report/stack.h"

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

  // Probes, and adds the findings about GPUs, the baseline and the requirements. deliver() does it if need
  // be.
  void complete(Report& report) const;
  // Drops the ignored findings, saves the report and prints it; `text` replaces the usual text view.
  // Returns the exit status that the findings call for.
  int deliver(Report& report, int descriptor = STDOUT_FILENO,
              const std::optional<std::string>& text = {}) const;
  // The same for a command that ran another: prints to stderr, and never hides that command's status.
  int deliver_after(Report& report, int command_status) const;

 private:
  std::string render(const Report& report, int descriptor) const;

  std::string path_, format_ = "text", config_, baseline_path_;
  Strings ignored_, required_, gpus_;
  std::optional<Stack> baseline_;
  mutable bool is_complete_ = false;
  bool probe_ = false, json_ = false, all_ = false, strict_ = false, hash_ = false;
};

// Keeps a machine until the process ends. Unmapping its files one by one would take longer than many answers.
const Machine& lasting(std::unique_ptr<Machine> machine);

// An empty report, with the host's name and the rank.
Report start_report(const std::string& command);
// A saved report to compare with. Throws InputError if it lists no libraries.
Report read_baseline(const std::string& path);

}  // namespace ldproof
