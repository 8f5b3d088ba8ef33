#include "cli/command.h"

#include <cstdio>
#include <map>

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

void complain(std::string_view message) { std::fprintf(stderr, "ldproof: %s\n", printable(message).c_str()); }

}  // namespace ldproof
