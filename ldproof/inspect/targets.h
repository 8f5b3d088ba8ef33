// From what the user named to the files that need judging.
#pragma once

#include "findings/evidence.h"
#include "findings/process_evidence.h"
#include "imports/import_path.h"

namespace ldproof {

struct Target {
  enum Kind { kProgram, kModule, kLibrary };

  std::string path;
  Kind kind = kLibrary;
  bool is_named = false;  // by the user, and not found in a folder or a wheel
  std::string script;     // the script that it interprets, if that is what was named
  std::string python;     // the interpreter whose editable install it is part of
};

Target::Kind kind_of_target(const ElfFile& file, const std::string& path);

struct Targets {
  std::vector<Target> files;
  std::vector<FileEvidence> lone_files;  // that are judged without a process
  std::vector<Gap> gaps;
  Strings unreadable;

  // These throw InputError for what is no business of a loader's.
  void add_named(const Machine& machine, const std::string& path, const Environment& environment,
                 bool reads_symbols);
  void add_folder(const Machine& machine, const std::string& folder, bool compare_hashes);
  void add_found(const Machine& machine, const Strings& paths, const std::string& python = "");
  // The interpreter itself, and the native files of the editable installs, which lie outside the environment.
  void add_reach_of(const Machine& machine, const std::string& python, const ImportPath& path);
  // Every library that a package lists under the folder.
  void add_listed_files(const Machine& machine, const std::string& folder, bool compare_hashes);

 private:
  Strings find_native_files(const FileSystem& files, const Strings& tops);

  std::set<std::string> found_;
};

}  // namespace ldproof
