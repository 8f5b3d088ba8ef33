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

 private:
  std::string root_, python_, cpu_;
  Strings variables_, dlopens_;
};

class Source {
 public:
  // Declares the positional SOURCE last, so declare the command's own positionals first.
  void declare(Flags& flags);
  bool is_given(const Command& command) const {
    return !path_.empty() || !pid_.empty() || !command.wrapped.empty();
  }
  Evidence read(const Command& command, const Machine& machine, const Detail& detail) const;

  ModelFlags model;

 private:
  std::string path_, pid_;
};

}  // namespace ldproof
