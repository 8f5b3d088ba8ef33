// The audit module as a file that the job's loaders can open.
#pragma once

#include <optional>

#include "base/io.h"
#include "observe/audit/protocol.h"
#include "system/environment.h"

namespace ldproof {

class ModuleFile {
 public:
  // Throws InputError if it can be written neither to a folder nor to memory.
  ModuleFile(const Environment& environment, const audit::Settings& settings);

  const std::string& path() const { return path_; }
  void remove() const;

 private:
  bool write_into(std::string_view parent, const audit::Settings& settings);

  std::string folder_, path_;
  std::optional<Descriptor> in_memory_;
};

bool is_audit_module(std::string_view path);

}  // namespace ldproof
