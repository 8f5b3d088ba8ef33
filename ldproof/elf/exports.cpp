#include "elf/exports.h"

#include <set>
#include <tuple>

#include "elf/demangle.h"

namespace ldproof {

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

std::vector<Export> read_exports(const ElfFile& library) {
  std::vector<Export> exports;
  const DynamicSymbols& symbols = library.symbols();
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
  for (const Export& entry : exports) {
    if (counts.empty() || counts.back().first != entry.scope) counts.emplace_back(entry.scope, 0);
    ++counts.back().second;
  }
  std::stable_sort(counts.begin(), counts.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return counts;
}

std::string export_list_text(const std::vector<Export>& exports) {
  std::string text;
  for (const Export& entry : exports)
    text += printable(entry.symbol) +
            (entry.readable == entry.symbol ? "" : " # " + printable(entry.readable)) + "\n";
  return text;
}

}  // namespace ldproof
