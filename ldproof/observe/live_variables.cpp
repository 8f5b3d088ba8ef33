// /proc/PID/environ shows the bytes that a process started with. setproctitle overwrites those, and Ray sets
// a worker's rank later, so what counts then is libc's `environ`.
#include "observe/live_process.h"

namespace ldproof {
namespace {

// The program's copy of the variable comes first, and is the one that counts.
uint64_t address_of_environ(const LiveProcess& process, const System& system, bool& is64) {
  for (const MappedCode& code : process.files) {
    if (&code != process.files.data() && !any_glob_matches("*/libc.so* */libc-*.so */ld-musl-*", code.path))
      continue;
    const ElfFile* file = system.elf(code.path);
    if (!file || !file->dynamic().present || !file->segment(PT_LOAD)) continue;
    for (std::string_view name : {"__environ", "environ"}) {
      std::optional<Symbol> symbol = file->symbols().find(name);
      if (!symbol) continue;
      const Segment& first = *file->segment(PT_LOAD);
      is64 = file->is64();
      return code.ranges[0].start - (first.address - first.offset) + symbol->value;
    }
  }
  return 0;
}

}  // namespace

Environment read_current_variables(const LiveProcess& process, const System& system) {
  constexpr size_t kMostVariables = 8192, kLongestVariable = 128 << 10, kUsualLength = 256;
  bool is64 = true;
  uint64_t address = address_of_environ(process, system, is64);
  size_t word = is64 ? 8 : 4;
  std::string pointer = read_memory(process.pid, address, word);
  if (pointer.size() != word) return {};
  std::string table = read_memory(process.pid, Bytes(pointer, "memory").word(0, is64), kMostVariables * word);
  Bytes slots(table, "memory");
  Strings entries;
  for (size_t at = 0; slots.holds(at, word) && slots.word(at, is64); at += word) {
    std::string text = read_memory(process.pid, slots.word(at, is64), kUsualLength);
    if (text.find('\0') == text.npos) text = read_memory(process.pid, slots.word(at, is64), kLongestVariable);
    entries.push_back(text.substr(0, text.find('\0')));
  }
  return parse_environment(entries);
}

}  // namespace ldproof
