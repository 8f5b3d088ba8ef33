#include "linker/complaints.h"

#include "base/tools.h"

namespace ldproof {
namespace {

// The symbol that follows one of the phrases, without quotes or version.
std::string symbol_after(std::string_view line, std::initializer_list<std::string_view> phrases) {
  for (std::string_view phrase : phrases) {
    size_t at = line.find(phrase);
    if (at == line.npos) continue;
    auto rest = words(line.substr(at + phrase.size()), " `'\"@");
    return rest.empty() ? "" : std::string(rest[0]);
  }
  return "";
}

}  // namespace

Complaints hear_complaints(const LinkCommand& command, Linker linker, const std::string& folder) {
  Strings options = {"--no-demangle"};
  if (linker == Linker::kLld) options.emplace_back("--error-limit=0");
  std::string text =
      run_tool(LinkCommand(command.appending(command.for_linker(options))).writing_into(folder), folder).text;
  Complaints complaints;
  std::set<std::string> seen;
  for (std::string_view line : words(text, "\n")) {
    if (contains(line, "warning: ")) continue;
    if (complaints.first_error.empty() && !contains(line, "in function")) complaints.first_error = line;
    std::string undefined = symbol_after(
        line, {"undefined reference to symbol ", "undefined reference to ",
               "no-allow-shlib-undefined: undefined symbol: ", "due to --no-allow-shlib-undefined: ",
               "undefined reference: ", "undefined symbol: ", "undefined hidden symbol: ",
               "undefined protected symbol: ", "hidden symbol ", "non-exported symbol "});
    if (!undefined.empty() && seen.insert(undefined).second) complaints.undefined.push_back(undefined);
    for (const std::string& before : {undefined + "@", undefined + "', version "})
      if (std::string version = undefined.empty() ? "" : symbol_after(line, {before}); !version.empty())
        complaints.versions[undefined] = version;
    // mold puts the two files before the name.
    if (contains(line, "duplicate symbol: ")) complaints.duplicated.emplace(words(line).back());
    if (contains(line, "multiple definition of "))
      complaints.duplicated.insert(symbol_after(line, {"multiple definition of "}));
  }
  complaints.text = std::move(text);
  return complaints;
}

}  // namespace ldproof
