// How a process died of a fatal signal.
#pragma once

#include "base/text.h"

namespace ldproof {

struct StackFrame {
  std::string path;      // a real path; empty for code in no file, such as a JIT's
  uint64_t offset = 0;   // the address as the file's own symbols count it
  std::string function;  // mangled; empty if the file was stripped of its name
  std::string source;    // "ops.cpp:12", from debug information in the file
};

struct Crash {
  std::string signal;                // "SIGSEGV"
  std::vector<StackFrame> frames;    // the innermost first; empty if the stack could not be had
  std::optional<uint64_t> address;   // of a bad access
  std::string instruction;           // after SIGILL, as objdump spells it, if that is installed
  bool was_sent_by_another = false;  // process
  bool has_overflowed_stack = false;
  bool called_bad_address = false;
};

// "SIGSEGV".
std::string signal_name(int signal);

}  // namespace ldproof
