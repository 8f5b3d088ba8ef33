// What a package's Python code says about its native files. Text is searched; nothing is parsed or run.
#pragma once

#include "system/file_system.h"

namespace ldproof {

class PythonSources {
 public:
  explicit PythonSources(const FileSystem& files) : files_(files) {}

  // The folder of the top-level package that holds a file: SITE/torch for SITE/torch/lib/libc10.so.
  std::string top_folder(const std::string& path) const;

  // `shallow` keeps to the folder's own modules, where a package sets up its libraries.
  bool mentions(const std::string& folder, std::string_view text, bool shallow = false) const;
  enum class Import { kNever, kGuarded, kAlways };
  // Guarded means only in indented code, as under `try` or in a function, or by name in a string.
  Import imports(const std::string& folder, std::string_view module) const;

 private:
  const std::string& text_of(const std::string& folder, bool shallow) const;

  const FileSystem& files_;
  Memo<std::string, std::string> texts_, top_folders_;
};

}  // namespace ldproof
