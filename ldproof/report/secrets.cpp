#include "report/secrets.h"

#include <cctype>
#include <set>

namespace ldproof {
namespace {

constexpr std::string_view kMask = "***";
constexpr std::string_view kSecretBoundaries = " \t\r\n\"'`,;&?(){}[]<>=:";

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

// The value of `--sort-key models` must not take /srv/models out of a line to paste.
bool is_part_of_a_path(std::string_view text, size_t at, size_t size) {
  size_t start = text.substr(0, at).find_last_of(kSecretBoundaries) + 1;
  std::string_view word = text.substr(start, text.find_first_of(kSecretBoundaries, at + size) - start);
  return word.size() > size && !word.starts_with("//") && (contains(word, "/") || contains(word, ".so"));
}

class Masker {
 public:
  void mask_value(std::string& value) {
    if (value.empty() || value == kMask) return;
    found_.insert(value);
    value = kMask;
  }

  // For text of any shape: one argument, a script after -c, a URL.
  void mask_within(std::string& text) {
    mask_url_users(text);
    bool expects_secret = false;
    for (size_t at = 0; (at = text.find_first_not_of(kSecretBoundaries, at)) != text.npos;) {
      char opener = at ? text[at - 1] : ' ';
      std::string_view stops = !expects_secret  ? kSecretBoundaries
                               : opener == '"'  ? "\""
                               : opener == '\'' ? "'"
                                                : " \t\r\n\"'&;";
      size_t end = std::min(text.find_first_of(stops, at), text.size());
      std::string word = text.substr(at, end - at);
      size_t length = word.size(), next = text.find_first_not_of(" \"'", at + length);
      bool is_scheme = word == "Bearer" || (expects_secret && word == "Basic");
      bool is_assigned = next != text.npos && (text[next] == '=' || text[next] == ':');
      bool is_secret =
          !is_scheme && ((expects_secret && !word.starts_with("--")) || looks_like_a_secret(word));
      expects_secret =
          is_scheme || (!is_secret && (is_assigned || word.starts_with('-')) && names_a_secret(word));
      if (is_secret) {
        mask_value(word);
        text.replace(at, length, word);
      }
      at += word.size();
    }
  }

  void mask_arguments(Strings& argv) {
    bool follows_secret_flag = false;
    for (std::string& argument : argv) {
      size_t equals = argument.find('=');
      std::string name = argument.substr(0, equals);
      bool is_secret_name = !contains(name, " ") && names_a_secret(name);
      if (follows_secret_flag && !argument.starts_with("--")) {
        mask_value(argument);
      } else if (is_secret_name && equals != argument.npos) {
        std::string value = argument.substr(equals + 1);
        mask_value(value);
        argument = name + "=" + value;
      } else {
        mask_within(argument);
      }
      follows_secret_flag = is_secret_name && argument.starts_with('-') && equals == argument.npos;
    }
  }

  // A short value, such as the 1 of --use-token 1, would match by chance.
  void mask_quotations(std::string& text) const {
    for (const std::string& secret : found_)
      for (size_t at = 0; secret.size() >= 6 && (at = text.find(secret, at)) != text.npos; at += kMask.size())
        if (looks_like_a_secret(secret) || !is_part_of_a_path(text, at, secret.size()))
          text.replace(at, secret.size(), kMask);
  }

 private:
  void mask_url_users(std::string& text) {
    for (size_t at = 0; (at = text.find("://", at)) != text.npos;) {
      at += 3;
      std::string authority = text.substr(at, text.find_first_of("/ \t\n\"'", at) - at);
      size_t end = authority.rfind('@'), colon = authority.find(':');
      if (end == authority.npos) continue;
      size_t start = colon < end ? colon + 1 : 0;
      std::string secret = authority.substr(start, end - start);
      mask_value(secret);
      text.replace(at + start, end - start, secret);
    }
  }

  std::set<std::string> found_;
};

}  // namespace

bool is_reported_variable(std::string_view name) {
  return name.starts_with("LD_") || name.starts_with("CUDA_") || name.starts_with("NCCL_") ||
         name == "GLIBC_TUNABLES";
}

void mask_secrets(Report& report) {
  Masker masker;
  for (ProcessReport& process : report.processes) {
    masker.mask_arguments(process.argv);
    for (auto& [name, value] : process.environment)
      names_a_secret(name) ? masker.mask_value(value) : masker.mask_within(value);
    for (MountReport& mount : process.mounts) masker.mask_within(mount.source);
  }
  for (Finding& finding : report.findings) {
    masker.mask_quotations(finding.message);
    for (std::string& line : finding.evidence) masker.mask_quotations(line);
    for (Fix& fix : finding.fixes) {
      masker.mask_quotations(fix.text);
      masker.mask_quotations(fix.command);
    }
  }
}

}  // namespace ldproof
