#include "inspect/exports.h"

#include <fmt/core.h>

#include <set>
#include <tuple>

#include "base/error.h"
#include "base/io.h"
#include "elf/demangle.h"
#include "linker/link.h"

namespace ldproof {
namespace {

// The names that enclose a symbol, outermost first. Read from the mangled form, where neither a return type
// nor "vtable for" comes before them.
Strings enclosing_scopes(std::string_view name) {
  if (!is_mangled(name)) return {"(C)"};
  name.remove_prefix(2);
  bool is_of_a_type = any_glob_matches("T[VISTC]*", name);
  if (any_glob_matches("T[hvc]*", name)) {
    name.remove_prefix(std::min(name.find('N'), name.size()));  // a thunk's offsets
  } else if (any_glob_matches("[TG]?*", name)) {
    name.remove_prefix(2);
  }
  while (name.starts_with('Z') || (is_of_a_type && contains("PK", name.substr(0, 1)) && !name.empty()))
    name.remove_prefix(1);
  bool is_nested = name.starts_with('N');
  if (is_nested) name.remove_prefix(std::min(name.find_first_not_of("VKRO", 1), name.size()));
  if (name.starts_with('S')) return {"std"};
  Strings scopes;
  while (is_nested && !name.empty() && is_digit(name[0])) {
    size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
    scopes.emplace_back(name.substr(digits, parse_number(name.substr(0, digits)).value_or(0)));
    name.remove_prefix(digits + scopes.back().size());
  }
  if (scopes.size() > 1 && name.starts_with('E')) scopes.pop_back();  // the symbol's own name
  return scopes.empty() ? Strings{"(global)"} : scopes;
}

// Only `*` is special, since C++ names are full of brackets.
bool export_pattern_matches(std::string_view pattern, std::string_view text) {
  std::string escaped;
  for (char c : pattern) escaped += c == '[' || c == '?' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return glob_matches(escaped, text);
}

Strings first_export_names(const Strings& names) {
  constexpr size_t kMostListed = 20;
  Strings listed(names.begin(), names.begin() + std::min(names.size(), kMostListed));
  if (names.size() > kMostListed) listed.push_back(fmt::format("and {} more", names.size() - kMostListed));
  return listed;
}

}  // namespace

std::vector<Export> read_exports(const System& system, const std::string& library) {
  const Binary& file = system.binary(library);
  if (!file.elf) throw Malformed(library, file.problem);
  if (!file.elf->dynamic().present)
    throw Malformed(library, "only a shared library or a dynamic program exports symbols");
  std::vector<Export> exports;
  const DynamicSymbols& symbols = file.elf->symbols();
  std::set<std::string_view> seen = {"_init", "_fini", "_edata", "_end", "__bss_start"};
  seen.insert(symbols.defined_versions().begin(), symbols.defined_versions().end());
  for (const Symbol& symbol : symbols.exports())
    if (seen.insert(symbol.name).second)
      exports.push_back({std::string(symbol.name), demangle(symbol.name), enclosing_scopes(symbol.name)[0]});
  std::sort(exports.begin(), exports.end(), [](const Export& a, const Export& b) {
    return std::tie(a.scope, a.readable, a.symbol) < std::tie(b.scope, b.readable, b.symbol);
  });
  return exports;
}

std::vector<std::pair<std::string, size_t>> count_by_scope(const std::vector<Export>& exports) {
  std::vector<std::pair<std::string, size_t>> counts;
  for (const Export& entry : exports)
    ++(counts.empty() || counts.back().first != entry.scope ? counts.emplace_back(entry.scope, 0)
                                                            : counts.back())
          .second;
  std::stable_sort(counts.begin(), counts.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return counts;
}

std::vector<Finding> find_leaked_internals(const std::string& library, const std::vector<Export>& exports) {
  if (is_runtime_file(library)) return {};
  Strings standard, internal;
  for (const Export& entry : exports) {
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
  std::vector<Finding> findings;
  auto note = [&](const Strings& names, const char* origin, const char* cure) {
    if (names.empty()) return;
    findings.push_back({.code = "symbol-clash",
                        .severity = Severity::kNote,
                        .message = fmt::format("`{}` leaks {} {}, such as `{}`", library,
                                               counted(names.size(), "symbol"), origin, names[0]),
                        .culprit = library,
                        .evidence = first_export_names(names),
                        .fixes = {{.text = cure}}});
  };
  note(internal, "from internal namespaces",
       "unless the headers' inline code calls them, build with `-fvisibility=hidden` and export one by one");
  note(standard, "of the standard library",
       "list the public names in a version script with `local: *;`, since `-fvisibility=hidden` does not "
       "hide these");
  return findings;
}

std::vector<Finding> compare_with_export_list(const std::string& library, const std::vector<Export>& exports,
                                              const std::string& list_path) {
  std::string text = read_input(list_path);
  std::map<std::string_view, bool> is_met;
  std::vector<std::string_view> patterns;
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
    if (!met && contains(line.substr(0, line.find('(')), "*")) patterns.push_back(line);
  std::set<const Export*> matched;
  for (std::string_view pattern : patterns)
    for (const Export& entry : exports)
      if (export_pattern_matches(pattern, entry.symbol) || export_pattern_matches(pattern, entry.readable)) {
        is_met[pattern] = true;
        matched.insert(&entry);
      }
  for (const Export* entry : unnamed)
    if (!matched.contains(entry)) unlisted.push_back(entry->readable);
  for (const auto& [line, met] : is_met)
    if (!met) gone.push_back(demangle(line));

  std::vector<Finding> findings;
  if (!gone.empty())
    findings.push_back(
        {.code = "baseline-drift",
         .message = fmt::format("`{}` no longer exports {} of `{}`, such as `{}`", library,
                                counted(gone.size(), "entry", "entries"), list_path, gone[0]),
         .culprit = library,
         .evidence = first_export_names(gone),
         .fixes = {{.text = "export them again, or change the SONAME and take them off the list"}}});
  if (!unlisted.empty())
    findings.push_back(
        {.code = "baseline-drift",
         .message = fmt::format("`{}` exports {} that `{}` does not list, such as `{}`", library,
                                counted(unlisted.size(), "symbol"), list_path, unlisted[0]),
         .culprit = library,
         .evidence = first_export_names(unlisted),
         .fixes = {{.text = "hide them, or add them to the list"}}});
  return findings;
}

std::string export_list_text(const std::vector<Export>& exports) {
  std::string text;
  for (const Export& entry : exports)
    text += printable(entry.symbol) +
            (entry.readable == entry.symbol ? "" : " # " + printable(entry.readable)) + "\n";
  return text;
}

}  // namespace ldproof
