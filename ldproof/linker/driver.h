// Asks a compiler driver for the linker line behind a command, since only the driver knows its start-up
// files, default libraries and folders.
#pragma once

#include "base/tools.h"
#include "linker/link_command.h"
#include "linker/link_line.h"
#include "system/system.h"

namespace ldproof {

// The objects of a command that also compiles are gone when it ends, so they are built again in a scratch
// folder. This maps each to its source.
using RebuiltObjects = std::map<std::string, std::string>;

struct DriverAnswer {
  std::optional<LinkLine> line;  // nullopt with no obstacle: the command does not link
  RebuiltObjects rebuilt;
  std::string obstacle;
};

DriverAnswer ask_driver(const System& system, const LinkCommand& command, ScratchFolder& scratch);

// The folders that the linker searches after every -L.
Strings default_library_folders(const LinkLine& line);

// The disassemblers to try, the toolchain's own first.
Strings disassemblers_for(const LinkLine& line);

}  // namespace ldproof
