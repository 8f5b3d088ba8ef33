// Code that only runs from a static initialiser, which the linker left out because nothing names it.
#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "elf/demangle.h"
#include "linker/initialisers.h"
#include "loader/process.h"
#include "rules/link/link_context.h"

namespace ldproof::linking {
namespace {

// A file that offers more functions than this is an ordinary library which the program does not use, such
// as a mocking framework beside a test runner. Leaving that out is what linkers are for, so it gets a note.
constexpr size_t kMostOtherFunctions = 3;

// "calls `enrol()`, which registry.o defines", or empty if the initialisers reach nothing of the user's.
std::string registration_in(const Link& link, const InitialiserReach& reach, const Input& owner) {
  auto definer_of = [&](std::string_view name) -> std::string {
    if (is_runtime_symbol(name)) return "";
    HashedName hashed(name);
    const LinkSymbol* entry = link.symbol(name);
    const ObjectFile* object = entry ? entry->definition.object : nullptr;
    std::string definer = object && !object->input->is_runtime ? object->name : "";
    for (const Input& input : link.inputs()) {
      if (!input.shared || &input == &owner || !exports_for_linking(*input.shared, hashed)) continue;
      if (input.is_runtime) return "";  // malloc is the runtime's, also when an allocator replaces it
      if (definer.empty() && input.is_used) definer = input.path;
    }
    return definer;
  };
  for (const auto* names : {&reach.outside_calls, &reach.shared_statics})
    for (std::string_view name : *names)
      if (std::string definer = definer_of(name); !definer.empty())
        return fmt::format("{} `{}`, which {} defines", names == &reach.outside_calls ? "calls" : "uses",
                           demangle(name), definer);
  return "";
}

// A member whose place another object has taken, such as a library's default `main`.
bool is_replaced(const Link& link, const ObjectFile& member) {
  for (const Symbol& symbol : member.globals)
    if (const LinkSymbol* entry = member.is_strong(symbol) ? link.symbol(symbol.name) : nullptr;
        entry && entry->is_defined())
      return true;
  return std::ranges::any_of(link.objects(), [&](const ObjectFile* other) {
    return other->elf->bytes().view() == member.elf->bytes().view();
  });
}

Remedy keeping_fix(const LinkContext& c, const Input& input) {
  const LinkCommand* command = c.command;
  std::string text =
      input.shared
          ? fmt::format("link `{}` under `--no-as-needed`", input.written)
          : fmt::format("link `{}` under `--whole-archive` (in CMake, `$<LINK_LIBRARY:WHOLE_ARCHIVE,...>`)",
                        input.written);
  if (!command) return advice(text);
  Strings wrapped = input.shared ? Strings{"--push-state", "--no-as-needed", input.written, "--pop-state"}
                                 : Strings{"--whole-archive", input.written, "--no-whole-archive"};
  return relink(text, command->replacing(input.written, command->for_linker(wrapped)));
}

void check_archive(LinkContext& c, const Input& archive) {
  const Link& link = c.link;
  Strings dropped;
  std::vector<Fact> evidence;
  bool only_registers = false;
  for (size_t index = 0; index < archive.archive->members().size(); ++index) {
    const ObjectFile& member = link.member(archive, index);
    if (member.is_linked) continue;
    if (!member.elf) {
      if (!member.is_damaged)
        c.cannot_check(name_of(Code::kRegistrationDropped), member.obstacle, member.name);
      continue;
    }
    InitialiserReach reach = initialiser_reach(member);
    std::string action = registration_in(link, reach, archive);
    if (action.empty() || is_replaced(link, member)) continue;
    bool is_pure = reach.other_functions <= kMostOtherFunctions;
    dropped.emplace(is_pure && !only_registers ? dropped.begin() : dropped.end(),
                    archive.archive->members()[index].name);
    evidence.emplace(is_pure ? evidence.begin() : evidence.end(),
                     Fact{"", fmt::format("the static initialiser of {} {}", member.name, action)});
    only_registers |= is_pure;
  }
  if (dropped.empty()) return;
  evidence.resize(std::min<size_t>(evidence.size(), 10));
  std::string others = dropped.size() > 1 ? " or " + counted(dropped.size() - 1, "more member") : "";
  c.found.push_back({.code = Code::kRegistrationDropped,
                     .severity = only_registers ? Severity::kWarning : Severity::kNote,
                     .message = fmt::format(
                         "nothing refers to `{}`{} of `{}`, so the linker leaves out {}", dropped[0], others,
                         archive.path, only_registers ? "what it registers" : "its static initialisers too"),
                     .culprit = archive.path,
                     .facts = evidence,
                     .remedies = {keeping_fix(c, archive)}});
}

// Directly, or as a dependency of a library that was kept.
bool is_loaded_anyway(const LinkContext& c, const Input& library) {
  auto lists_it = [&, name = std::string(library.shared->needed_name())](const ElfFile* file) {
    return file && std::ranges::any_of(file->dynamic().dependencies,
                                       [&](const Dependency& need) { return base_name(need.name) == name; });
  };
  if (lists_it(c.output)) return true;
  for (const Input& input : c.link.inputs()) {
    if (!input.shared || !input.is_used || input.is_runtime || &input == &library) continue;
    if (lists_it(input.shared)) return true;
    Process process(c.link.system(), {input.path, own_environment()}, Depth::kFiles);
    for (const Object& object : process.objects())
      if (lists_it(object.elf)) return true;
  }
  return false;
}

void check_library(LinkContext& c, const Input& library) {
  if (!c.output || is_loaded_anyway(c, library)) return;
  InitialiserReach reach = initialiser_reach(*library.shared);
  std::string action = registration_in(c.link, reach, library);
  if (action.empty()) return;
  c.found.push_back(
      {.code = Code::kRegistrationDropped,
       .severity = reach.other_functions <= kMostOtherFunctions ? Severity::kWarning : Severity::kNote,
       .message = fmt::format(
           "nothing refers to `{}`, so `--as-needed` drops it, and its static initialisers never run",
           library.path),
       .culprit = library.path,
       .facts = {{"", fmt::format("a static initialiser of {} {}", library.path, action)}},
       .remedies = {keeping_fix(c, library)}});
}

}  // namespace

void find_dropped_registrations(LinkContext& c) {
  // What LTO objects take from an archive is not known, and a partial link is not the last word.
  if (!c.link.is_complete() || c.link.line().is_relocatable) return;
  for (const Input& input : c.link.inputs()) {
    if (input.is_runtime) continue;
    if (uint16_t cpu = c.link.architecture().value_or(Architecture()).machine; cpu != EM_X86_64) {
      bool may_be_dropped =
          input.archive ? cpu != EM_AARCH64 && !input.state.whole_archive : input.shared && !input.is_used;
      if (cpu != EM_NONE && may_be_dropped)
        c.cannot_check(name_of(Code::kRegistrationDropped),
                       "ldproof cannot follow initialisers in such a file for this CPU", input.path);
    }
    try {
      if (input.archive) check_archive(c, input);
      if (input.shared && input.state.as_needed) check_library(c, input);
    } catch (const Malformed& error) {
      c.cannot_check(name_of(Code::kRegistrationDropped), error.cause(), input.path);
    }
  }
}

}  // namespace ldproof::linking
