#include "report/secret_words.h"

#include <cctype>

#include "base/path.h"
#include "base/text.h"

namespace ldproof {
namespace {

bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)); }
bool is_capital(char c) { return std::isupper(static_cast<unsigned char>(c)); }

// People switch between letters and digits, or between cases, far less often than a generator does.
bool looks_generated(std::string_view part) {
  size_t kind_changes = 0, case_changes = 0;
  for (size_t i = 1; i < part.size(); ++i) {
    kind_changes += is_digit(part[i]) != is_digit(part[i - 1]);
    case_changes += is_capital(part[i]) && is_letter(part[i - 1]) && !is_capital(part[i - 1]);
  }
  return part.size() > 32 || (part.size() >= 6 && kind_changes + case_changes >= 3 && kind_changes) ||
         (part.size() >= 8 && case_changes * 4 > part.size());
}

bool is_small_number(std::string_view value) {
  constexpr size_t kMostDigits = 5;
  auto groups = words(value, "+-.,e");
  return !groups.empty() && groups.size() <= 4 && std::ranges::all_of(groups, [](std::string_view digits) {
    return digits.size() <= kMostDigits && std::ranges::all_of(digits, is_digit);
  });
}

// A key in base64 may start with a slash too, but hardly with a folder in lower case.
bool is_path(std::string_view value) {
  if (!is_plain(value) || contains(value, "@") || contains(value, "//")) return false;
  if (any_glob_matches(". .. / ./* ../* ~/*", value) || LibraryName(value).is_library) return true;
  if (std::string_view top = value.substr(0, value.find('/', 1)); top.starts_with('/'))
    return top == lower_case(top) && is_plain_name(top);
  return any_glob_matches(
      "*.py *.sh *.pl *.rb *.js *.jar *.R *.jl *.lua *.ipynb *.yaml *.yml *.json *.toml *.cfg *.txt *.csv "
      "*.pt "
      "*.safetensors *.onnx *.whl *.c *.cc *.cpp *.cu *.h *.s *.o *.a",
      value);
}

bool names_a_setting(std::string_view name) {
  std::string lowered = lower_case(name);
  auto parts = words(lowered, "-_.");
  return !parts.empty() &&
         any_glob_matches(
             "model tokenizer dataset backend device dtype precision optimizer arch march std "
             "format level file path dir folder",
             parts.back());
}

}  // namespace

// By whole words, so that --hf-token and apiKey count, and --tokenizer and NCCL_IB_PKEY do not.
bool names_a_secret(std::string_view name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i && std::isupper(static_cast<unsigned char>(name[i])) &&
        std::islower(static_cast<unsigned char>(name[i - 1])))
      spaced += '_';
    spaced += name[i];
  }
  spaced = lower_case(spaced);
  auto parts = words(spaced, "-_.");
  if (parts.empty() || contains(name, "/")) return false;
  if (any_glob_matches("file path dir folder", parts.back())) return false;
  return any_glob_matches("*token key *apikey *accesskey pass pwd auth authorization cookie sig signature",
                          parts.back()) ||
         std::any_of(parts.begin(), parts.end(), [](std::string_view part) {
           return any_glob_matches("*secret* *password* *passwd* passphrase credential* token", part);
         });
}

bool looks_like_a_secret(std::string_view word) {
  auto count = [&](int (*is_kind)(int)) {
    return std::count_if(word.begin(), word.end(), [&](unsigned char c) { return is_kind(c); });
  };
  if (word.size() < 16 || word.starts_with('/')) return false;
  if (any_glob_matches("eyJ*.*.* AKIA???????????????? ASIA????????????????", word)) return true;
  if (contains(word, "/") || contains(word, ".")) return false;
  if (any_glob_matches(
          "ghp_* gho_* ghs_* ghu_* github_pat_* glpat-* xox?-* sk-* sk_live_* nvapi-* pypi-* AIza*", word) ||
      (word.starts_with("hf_") && word.rfind('_') == 2))
    return true;
  // A commit cannot be told from a hexadecimal key, so it goes too.
  return word.size() >= 32 && count(isalnum) == std::ssize(word) && count(isdigit) >= 3 &&
         count(isalpha) >= 3;
}

bool is_plain(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char c) {
    return is_letter(c) || is_digit(c) || c < 0 ||
           std::string_view("_.+-/~,:@*").find(c) != std::string_view::npos;
  });
}

bool is_plain_name(std::string_view word) {
  return is_plain(word) && !looks_like_a_secret(word) &&
         std::ranges::none_of(words(word, "_.+-/~,:@"), looks_generated);
}

std::string harmless_part(std::string_view name, std::string_view value) {
  // -p takes a password as often as a port.
  if (names_a_secret(name) || name == "-p" || name == "-P") return std::string(kMask);
  if (value.empty() || is_small_number(value) || any_glob_matches("true false none auto", lower_case(value)))
    return std::string(value);
  // Any part of an address may be the key to it.
  if (std::string_view scheme = value.substr(0, value.find("://")); scheme != value)
    return (std::ranges::all_of(scheme, is_letter) ? std::string(scheme) + "://" : "") + std::string(kMask);
  if (is_path(value)) {
    Strings parts;
    for (std::string_view part : split(value, "/"))
      parts.emplace_back(part.empty() || is_plain_name(part) ? part : kMask);
    return join(parts, "/");
  }
  bool is_setting = names_a_setting(name) && is_plain_name(value) && !contains(value, "@");
  return std::string(is_setting ? value : kMask);
}

}  // namespace ldproof
