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
      : InputError("`" + std::string(file) + "`: " + std::string(cause)), file_size_(file.size()) {}

  std::string file() const { return std::string(what()).substr(1, file_size_); }
  std::string cause() const { return std::string(what()).substr(file_size_ + 4); }

 private:
  size_t file_size_;
};

// A file whose bytes break the rules of its format.
class Malformed : public FileError {
 public:
  using FileError::FileError;
};

}  // namespace ldproof
