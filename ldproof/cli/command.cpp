#include "cli/command.h"

#include <cstdio>
#include <map>

#include <sys/stat.h>
#include "base/error.h"
#include "elf/archive.h"
#include "elf/header.h"
#include "system/file_system.h"

namespace ldproof {
namespace {

auto& registered_commands() {
  static std::multimap<int, std::unique_ptr<Command> (*)()> makers;
  return makers;
}

}  // namespace

Registration::Registration(int position, std::unique_ptr<Command> (*make)()) {
  registered_commands().emplace(position, make);
}

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (auto [position, make] : registered_commands()) commands.push_back(make());
  return commands;
}

void refuse_to_replace(const std::string& output, const Strings& inputs) {
  struct stat target = {};
  if (stat(output.c_str(), &target) != 0 || !S_ISREG(target.st_mode) || !target.st_size) return;
  for (const std::string& input : inputs) {
    struct stat other = {};
    if (stat(input == "-" ? "/dev/stdin" : input.c_str(), &other) == 0 && other.st_dev == target.st_dev &&
        other.st_ino == target.st_ino)
      throw FileError(output, "it is an input of this command, and is not replaced; name another output");
  }
  if (std::string head = FileSystem().head(output, 8); has_elf_magic(head) || has_archive_magic(head))
    throw FileError(output, "it is a program or a library, and is not replaced; name another output");
}

void complain(std::string_view message) { std::fprintf(stderr, "ldproof: %s\n", printable(message).c_str()); }

}  // namespace ldproof
