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

// A file whose bytes break the rules of its format.
class Malformed : public InputError {
 public:
  Malformed(std::string_view file, std::string_view cause)
      : InputError("`" + std::string(file) + "`: " + std::string(cause)), cause_at_(file.size() + 4) {}

  std::string cause() const { return std::string(what()).substr(cause_at_); }

 private:
  size_t cause_at_;
};

}  // namespace ldproof
