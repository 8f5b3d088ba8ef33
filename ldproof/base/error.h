#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace ldproof {

// Wrong usage or unreadable input. A fault in the user's stack is a Finding, never an exception.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Trouble with one file.
class FileError : public InputError {
 public:
  FileError(std::string_view file, std::string_view cause)
      : InputError("`" + std::string(file) + "`: " + std::string(cause)), file_(file), cause_(cause) {}

  const std::string& file() const { return file_; }
  const std::string& cause() const { return cause_; }

 private:
  // Not read back from `what`, which ends at a zero byte in a name from a damaged file.
  std::string file_, cause_;
};

// A file whose bytes break the rules of its format.
class Malformed : public FileError {
 public:
  using FileError::FileError;
};

}  // namespace ldproof
