// A command declares its flags and runs. Only main.cpp sees CLI11, which is slow to compile.
#pragma once

#include <memory>
#include <string>
#include <variant>

#include "base/text.h"

namespace ldproof {

// Exit statuses.
constexpr int kClean = 0, kFaultFound = 1, kBadInput = 2;

struct Flag {
  std::string names;  // "-o,--output"; a name without dashes is positional
  std::variant<bool*, std::string*, Strings*> value;
  std::string value_name;
  std::string help;
  // kRenewable is an input that an output may replace, as a baseline that was met.
  enum Role : uint8_t { kInput, kOutput, kRenewable } role = kInput;
};
using Flags = std::vector<Flag>;

class Command {
 public:
  Command(const char* command_name, const char* one_line, bool wraps = false)
      : name(command_name), summary(one_line), wraps_a_command(wraps) {}
  virtual ~Command() = default;

  virtual void declare(Flags& flags) = 0;
  virtual int run() = 0;

  const char* const name;
  const char* const summary;
  const bool wraps_a_command;
  Strings wrapped;  // what follows "--", if it wraps a command
};

// Each command's file defines one of these. `position` orders the list in --help.
struct Registration {
  Registration(int position, std::unique_ptr<Command> (*make)());
};
template <class T>
Registration register_command(int position) {
  return {position, []() -> std::unique_ptr<Command> { return std::make_unique<T>(); }};
}
std::vector<std::unique_ptr<Command>> all_commands();

// Throws InputError if writing there would destroy one of `inputs`, a program or a library, as when the
// report's name was forgotten after -o.
void refuse_to_replace(const std::string& output, const Strings& inputs);

// One line on stderr: "ldproof: ...".
void complain(std::string_view message);

}  // namespace ldproof
