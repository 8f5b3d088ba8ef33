// Running other programs out of the user's sight, in a folder of our own.
#pragma once

#include "base/text.h"

namespace ldproof {

struct ToolOutput {
  bool succeeded = false;
  std::string text;  // stdout and stderr together
};

// Runs in the C locale, so that its messages can be read. `temporaries` replaces TMPDIR unless empty.
ToolOutput run_tool(const Strings& command, const std::string& temporaries = "");

// Made on first use, and removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  // Throws InputError if no temporary folder is writable.
  std::string new_subfolder();

 private:
  std::string path_;
  int subfolders_ = 0;
};

// Splits at blanks, with the quotes and backslashes of a response file or of a driver's -### output.
Strings split_quoted(std::string_view text);
// Replaces each readable @FILE by its words, as gcc and ld do.
Strings expand_response_files(const Strings& arguments);

}  // namespace ldproof
