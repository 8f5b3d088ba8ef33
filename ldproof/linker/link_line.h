// A linker's own command line, reduced to what decides which definitions end up in the output.
#pragma once

#include "base/text.h"

namespace ldproof {

enum class Linker : uint8_t { kGnu, kGold, kLld, kMold };
std::string_view linker_name(Linker linker);

// The switches that apply to the inputs after them.
struct InputState {
  bool as_needed = false;
  bool whole_archive = false;
  bool static_only = false;
};

struct LinkItem {
  enum Kind : uint8_t { kFile, kScript, kLibrary, kStartGroup, kEndGroup };
  Kind kind = kFile;
  std::string name;  // a path, or what follows -l
  InputState state;
  bool is_lazy = false;  // between --start-lib and --end-lib

  std::string as_written() const { return kind == kLibrary ? "-l" + name : name; }
};

struct LinkLine {
  Linker linker = Linker::kGnu;
  std::string program;  // the linker itself; empty when there is none to ask
  std::vector<LinkItem> items;
  Strings search_folders;
  Strings run_paths;  // of -rpath and -rpath-link
  Strings required_symbols, wrapped_symbols;
  std::string output = "a.out";
  std::string sysroot, emulation;
  bool is_relocatable = false;
  bool uses_default_folders = true;
};

// `arguments` are without the linker's name.
LinkLine parse_link_line(const Strings& arguments);

// The inputs and folders that a script such as libc.so adds.
struct LinkerScript {
  std::vector<LinkItem> items;
  Strings search_folders;
};
// nullopt for text that is no linker script.
std::optional<LinkerScript> parse_linker_script(std::string_view text, const InputState& state);

}  // namespace ldproof
