// A link command as the user wrote it, and the edits that fixes make to it.
#pragma once

#include "base/text.h"

namespace ldproof {

class LinkCommand {
 public:
  enum Tool : uint8_t { kUnknown, kCompiler, kNvcc, kLinker };

  // Expands response files.
  explicit LinkCommand(const Strings& command);

  const Strings& words() const { return words_; }
  Tool tool() const { return tool_; }
  // Past launchers such as ccache.
  size_t tool_position() const { return tool_position_; }
  bool runs_under_mold() const { return under_mold_; }
  // The positions of the source files that the command compiles first.
  std::vector<size_t> source_positions() const;
  // Options for the linker itself, in the form that this tool passes on.
  Strings for_linker(const Strings& options) const;

  // Edits. An input is named as the linker sees it: a path, or "-lname". Those that look for one return no
  // words when the command does not name it.
  Strings appending(const Strings& added) const;
  Strings replacing(const std::string& input, const Strings& replacement) const;
  Strings moving_after(const std::string& input, const std::string& other) const;
  // The same command with every file that it writes sent to `folder`, or left unwritten.
  Strings writing_into(const std::string& folder) const;

 private:
  Strings words_;
  Tool tool_ = kUnknown;
  size_t tool_position_ = 0;
  bool under_mold_ = false;
};

bool is_compiler_or_linker(std::string_view path);

// The name of the output within the folder given to writing_into().
constexpr std::string_view kTrialOutput = "output";

}  // namespace ldproof
