// pybind11 and nanobind keep one registry of C++ types for each version of their internals. Modules with
// different ones are normal, and fail only over a type that they share, which the error then names.
#include <set>

#include "elf/markers.h"
#include "rules/crash/stack.h"

namespace ldproof {
namespace {

struct Internals {
  std::string_view library;
  std::string_view key;
};

std::optional<Internals> internals_of(const ElfFile& file) {
  std::optional<Internals> found;
  bool is_nanobind = false;
  find_marker(file, ".rodata", "__nb_internals_", [&](std::string_view) { return is_nanobind = true; });
  // Both end their key with the C++ library's name and ABI.
  for (const char* marker : {"_libstdcpp", "_libcpp"}) {
    find_marker(file, ".rodata", marker, [&](std::string_view rest) {
      std::string_view whole = file.bytes().view();
      size_t at = rest.data() - whole.data(), start = whole.rfind('\0', at - 1) + 1;
      std::string_view key = whole.substr(start, at - start + rest.substr(0, rest.find('\0')).size());
      if (key.starts_with("__pybind11_internals_v")) found = {"pybind11", key};
      if (is_nanobind && any_glob_matches("v[0-9]* nanobind_* __nb_internals_v*", key))
        found = {"nanobind", key};
      return found.has_value();
    });
  }
  return found;
}

// The C++ names in a complaint about types. What the module has registered is spelled `module.Class` there.
Strings unknown_types_in(std::string_view words) {
  constexpr size_t kMostNames = 32, kReach = 2000;
  Strings names;
  for (const char* complaint :
       {"referenced unknown base type", "Unregistered type", "Unable to convert function return value",
        "incompatible function arguments", "incompatible constructor arguments", "not known to nanobind",
        "Unable to cast Python instance", "Unable to convert call argument"}) {
    size_t at = words.rfind(complaint);
    if (at == words.npos) continue;
    std::string_view text = words.substr(words.rfind('\n', at) + 1, kReach);
    for (std::string_view word :
         ldproof::words(text.substr(0, text.find("Invoked with")), " \t\r\n\"'(),<>[]*&!")) {
      bool is_name =
          !is_digit(word[0]) && !word.ends_with(':') &&
          std::ranges::all_of(word, [](unsigned char c) { return std::isalnum(c) || c == '_' || c == ':'; });
      if (is_name && !word.starts_with("std::") && names.size() < kMostNames)
        add_unique(names, std::string(word));
    }
  }
  std::stable_partition(names.begin(), names.end(),
                        [](const std::string& name) { return contains(name, "::"); });
  return names;
}

// By the name in its typeinfo, or by a reference to that.
bool knows_type(const ElfFile& file, const std::string& type) {
  std::string mangled;
  for (std::string_view part : words(type, ":")) mangled += std::to_string(part.size()) + std::string(part);
  if (contains(type, "::")) mangled = "N" + mangled + "E";
  bool found = has(file.imports(), "_ZTI" + mangled);
  if (!found) find_marker(file, ".rodata", mangled + '\0', [&](std::string_view) { return found = true; });
  return found;
}

}  // namespace

void check_binding_internals(RuleContext& c) {
  if (!c.evidence.command_failed() || c.evidence.last_words.empty()) return;
  Strings types = unknown_types_in(c.evidence.last_words[0]);
  if (types.empty() || (!c.evidence.crash && !ended_with_words(c.evidence, types[0]))) return;
  std::vector<std::pair<ObjectId, Internals>> modules;
  for (ObjectId id : c.present_objects())
    if (auto internals = c.is_runtime(id) ? std::nullopt : internals_of(*c.process[id].elf))
      modules.emplace_back(id, *internals);
  for (const std::string& type : types) {
    auto sharers = modules;
    std::erase_if(sharers,
                  [&](const auto& module) { return !knows_type(*c.process[module.first].elf, type); });
    auto later = std::find_if(sharers.rbegin(), sharers.rend(),
                              [&](const auto& module) { return module.second.key != sharers[0].second.key; });
    if (later == sharers.rend()) continue;
    auto [host, hosts] = sharers[0];
    auto [guest, guests] = *later;
    std::string libraries =
        hosts.library == guests.library ? std::string(hosts.library) : "pybind11 and nanobind";
    Diagnosis& diagnosis =
        c.add(Code::kBindingAbiMismatch, Severity::kError,
              fmt::format("{} and {} share the C++ type `{}`, but have different {} internals",
                          c.name_with_package(guest), c.name_with_package(host), type, libraries),
              c.path_of(guest));
    diagnosis.causes = {{Cause::kOtherBindings, c.owner_of(guest)}};
    diagnosis.facts = {{"first", fmt::format("{}: {}", c.describe(host), hosts.key)},
                       {"later", fmt::format("{}: {}", c.describe(guest), guests.key)}};
    diagnosis.advise(fmt::format(
        "rebuild `{}` with the {} release and the C++ ABI that `{}` was built with{}", c.name_of(guest),
        hosts.library, c.name_of(host),
        c.family_or_owner_of(host) == "torch" ? "; torch's include folder has that pybind11" : ""));
    if (c.evidence.crash) blame_for_crash(c, diagnosis);
    return;
  }
}

}  // namespace ldproof
