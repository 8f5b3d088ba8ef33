// Whether what a library exports is what its author meant.
#include <fmt/core.h>

#include <set>

#include "elf/demangle.h"
#include "findings/evidence.h"
#include "linker/link.h"

namespace ldproof {
namespace {

// Only `*` is special, since C++ names are full of brackets.
bool export_pattern_matches(std::string_view pattern, std::string_view text) {
  std::string escaped;
  for (char c : pattern) escaped += c == '[' || c == '?' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return glob_matches(escaped, text);
}

// Finds the patterns that can match a name by their longest plain piece, so that the work does not grow with
// the product of patterns and exports.
class PatternSieve {
 public:
  void add(std::string_view pattern) {
    auto pieces = split(pattern, "*");
    uint64_t node = 0;
    for (unsigned char c : *std::ranges::max_element(pieces, {}, &std::string_view::size))
      node = steps_.try_emplace(node << 8 | c, steps_.size() + 1).first->second;
    ends_.emplace(node, pattern);
  }

  void for_each_match(std::string_view name, const std::function<void(std::string_view)>& visit) const {
    auto try_ends = [&](uint64_t node) {
      for (auto [entry, end] = ends_.equal_range(node); entry != end; ++entry)
        if (export_pattern_matches(entry->second, name)) visit(entry->second);
    };
    try_ends(0);
    for (size_t start = 0; start < name.size(); ++start) {
      uint64_t node = 0;
      for (unsigned char c : name.substr(start)) {
        auto step = steps_.find(node << 8 | c);
        if (step == steps_.end()) break;
        try_ends(node = step->second);
      }
    }
  }

 private:
  std::unordered_map<uint64_t, uint64_t> steps_;
  std::unordered_multimap<uint64_t, std::string_view> ends_;
};

Diagnosis diagnose_exports(Code code, const std::string& library, std::string message, const Strings& names,
                           std::string cure) {
  constexpr size_t kMostListed = 20;
  Diagnosis diagnosis{code, Severity::kError, std::move(message), library, {{Subject::kSymbol, names[0]}}};
  for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i) diagnosis.add_fact("", names[i]);
  if (names.size() > kMostListed)
    diagnosis.add_fact("", fmt::format("and {} more", names.size() - kMostListed));
  diagnosis.advise(std::move(cure));
  return diagnosis;
}

}  // namespace

void note_leaked_internals(Evidence& evidence, const Policy&) {
  if (!evidence.exports || is_runtime_file(evidence.exports->library)) return;
  const std::string& library = evidence.exports->library;
  Strings standard, internal;
  for (const Export& entry : evidence.exports->symbols) {
    Strings scopes = enclosing_scopes(entry.symbol);
    if (any_glob_matches("std __gnu_cxx __cxxabiv1", entry.scope) ||
        any_glob_matches("__cxa_* __gxx_* _Unwind_*", entry.symbol)) {
      standard.push_back(entry.readable);
    } else if (std::any_of(scopes.begin(), scopes.end(), [](const std::string& scope) {
                 return any_glob_matches("detail details internal impl", scope);
               })) {
      internal.push_back(entry.readable);
    }
  }
  auto note = [&](const Strings& names, const char* origin, const char* cure) {
    if (names.empty()) return;
    std::string message = fmt::format("`{}` leaks {} {}, such as `{}`", library,
                                      counted(names.size(), "symbol"), origin, names[0]);
    evidence.diagnoses.push_back(diagnose_exports(Code::kSymbolClash, library, message, names, cure));
    evidence.diagnoses.back().severity = Severity::kNote;
  };
  note(internal, "from internal namespaces",
       "unless the headers' inline code calls them, build with `-fvisibility=hidden` and export one by one");
  note(standard, "of the standard library",
       "list the public names in a version script with `local: *;`, since `-fvisibility=hidden` does not "
       "hide these");
}

// A list has one symbol, readable name or `*` pattern per line, and `#` comments.
void compare_with_export_list(Evidence& evidence, const Policy&) {
  if (!evidence.exports || evidence.exports->list_path.empty()) return;
  const auto& [library, exports, list_path, text] = *evidence.exports;
  std::map<std::string_view, bool> is_met;
  PatternSieve patterns;
  for (std::string_view line : words(text, "\n")) {
    // A lambda's name has a # too, but never after a blank.
    line = line.starts_with('#') ? "" : trim(line.substr(0, line.find(" #")));
    if (!line.empty()) is_met[line] = false;
  }
  // A `*` in a name that is exported just so is a pointer, not a pattern.
  Strings unlisted, gone;
  std::vector<const Export*> unnamed;
  for (const Export& entry : exports) {
    bool is_named = false;
    for (const std::string* name : {&entry.symbol, &entry.readable})
      if (auto line = is_met.find(*name); line != is_met.end()) is_named = line->second = true;
    if (!is_named) unnamed.push_back(&entry);
  }
  for (const auto& [line, met] : is_met)
    if (!met && contains(line.substr(0, line.find('(')), "*")) patterns.add(line);
  std::set<const Export*> matched;
  for (const Export& entry : exports)
    for (const std::string* name : {&entry.symbol, &entry.readable})
      patterns.for_each_match(*name, [&](std::string_view pattern) {
        is_met[pattern] = true;
        matched.insert(&entry);
      });
  for (const Export* entry : unnamed)
    if (!matched.contains(entry)) unlisted.push_back(entry->readable);
  for (const auto& [line, met] : is_met)
    if (!met) gone.push_back(demangle(line));

  if (!gone.empty())
    evidence.diagnoses.push_back(
        diagnose_exports(Code::kBaselineDrift, library,
                         fmt::format("`{}` no longer exports {} of `{}`, such as `{}`", library,
                                     counted(gone.size(), "entry", "entries"), list_path, gone[0]),
                         gone, "export them again, or change the SONAME and take them off the list"));
  if (!unlisted.empty())
    evidence.diagnoses.push_back(
        diagnose_exports(Code::kBaselineDrift, library,
                         fmt::format("`{}` exports {} that `{}` does not list, such as `{}`", library,
                                     counted(unlisted.size(), "symbol"), list_path, unlisted[0]),
                         unlisted, "hide them, or add them to the list"));
}

}  // namespace ldproof
