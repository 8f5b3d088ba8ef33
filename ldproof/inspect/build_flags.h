// The compiler and linker flags for a program that uses an installed libtorch, read from its files.
#pragma once

#include "system/system.h"

namespace ldproof {

struct BuildFlags {
  std::string torch;  // the folder with include/ and lib/
  Strings compile, link;
};

// `place` is an interpreter, an environment or an unpacked libtorch; empty for the first Python on PATH.
// Throws InputError if there is no libtorch, or no header, to build against.
BuildFlags torch_build_flags(const System& system, const std::string& place, const Environment& environment);

// "17"; empty if its files do not say.
std::string cxx_standard_of_torch(const FileSystem& files, const std::string& torch,
                                  const std::string& prefix);

}  // namespace ldproof
