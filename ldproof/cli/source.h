// The flags that say what to model, and SOURCE: a file, a saved report, a process or a command.
#pragma once

#include "cli/output.h"
#include "inspect/check.h"

namespace ldproof {

class ModelFlags {
 public:
  void declare(Flags& flags);
  void declare_root(Flags& flags);
  std::unique_ptr<Machine> machine() const;
  CheckRequest request(Strings targets) const;
  const std::string& root() const { return root_; }
  const Strings& pythons() const { return pythons_; }

  bool takes_several_pythons = false;

 private:
  std::string root_, cpu_;
  Strings pythons_, variables_, dlopens_;
};

// Counts the files on stderr, if that is a terminal.
void show_progress_of(CheckRequest& request);

class Source {
 public:
  // Declares the positional SOURCE last, so declare the command's own positionals first.
  void declare(Flags& flags);
  bool is_given(const Command& command) const {
    return !path_.empty() || !pid_.empty() || !command.wrapped.empty();
  }
  void set_path(std::string path) { path_ = std::move(path); }
  Evidence read(const Command& command, const Machine& machine, const Detail& detail) const;

  ModelFlags model;

 private:
  std::string path_, pid_;
};

}  // namespace ldproof
