// From what the user named to the files that need judging.
#pragma once

#include "findings/evidence.h"
#include "findings/process_evidence.h"

namespace ldproof {

struct Target {
  enum Kind { kProgram, kModule, kLibrary };

  std::string path;
  Kind kind = kLibrary;
  bool is_named = false;  // by the user, and not found in a folder or a wheel
  std::string script;     // the script that it interprets, if that is what was named
};

struct Targets {
  std::vector<Target> files;
  std::vector<FileEvidence> lone_files;  // that are judged without a process
  std::vector<Gap> gaps;

  // These throw InputError for what is no business of a loader's.
  void add_named(const Machine& machine, const std::string& path, const Environment& environment,
                 bool reads_symbols);
  void add_folder(const Machine& machine, const std::string& folder, bool compare_hashes);
  void add_found(const Machine& machine, const Strings& paths);
  // Every library that a package lists under the folder.
  void add_listed_files(const Machine& machine, const std::string& folder, bool compare_hashes);
};

}  // namespace ldproof
