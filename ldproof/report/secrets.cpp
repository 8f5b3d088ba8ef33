#include "report/secrets.h"

#include <cctype>
#include <cerrno>
#include <cstring>
#include <set>

#include "base/path.h"
#include "report/secret_words.h"

namespace ldproof {
namespace {

constexpr std::string_view kSecretBoundaries = " \t\r\n\"'`,;&?(){}[]<>=:";

// The value of `--sort-key models` must not take /srv/models out of a line to paste.
bool is_part_of_a_path(std::string_view text, size_t at, size_t size) {
  size_t start = text.substr(0, at).find_last_of(kSecretBoundaries) + 1;
  std::string_view word = text.substr(start, text.find_first_of(kSecretBoundaries, at + size) - start);
  return word.size() > size && !word.starts_with("//") && (contains(word, "/") || contains(word, ".so"));
}

// Masks by looks, and remembers what it found, so that it can be masked where it is quoted too.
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

  void find_in_arguments(Strings argv) {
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
      std::string authority = text.substr(at, text.find_first_of(" \t\n\"'", at) - at);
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

// One argument, given the flag before it.
std::string harmless_argument(std::string_view flag, std::string_view word) {
  std::string_view name = word.substr(0, word.find('='));
  bool is_long_flag = word.starts_with("--") && is_plain_name(name) && name == lower_case(name);
  if (!is_long_flag && harmless_part(flag, "") == kMask) return std::string(kMask);
  bool is_short_flag = word.size() > 1 && word[0] == '-' && std::isalpha(static_cast<unsigned char>(word[1]));
  // A value may follow the letter at once, as in -pPASSWORD.
  if (is_short_flag && word.size() > 2 && !any_glob_matches("-std=* -march=* -lc -ec -O?", word))
    return std::string(word.substr(0, 2)) + harmless_part(word.substr(0, 2), word.substr(2));
  if (name == word)
    return is_long_flag || is_short_flag || word == "-" ? std::string(word) : harmless_part(flag, word);
  // Base64 ends in equals signs, and a password after a short flag may hold one.
  std::string_view value = word.substr(name.size() + 1);
  bool is_variable = std::ranges::none_of(name, [](unsigned char c) { return std::islower(c); });
  if (!is_plain_name(name) || name.find_first_of(":/@") != name.npos || value.empty() ||
      value.starts_with('=') || (flag.size() == 2 && flag != "--" && !is_variable && !word.starts_with('-')))
    return std::string(kMask);
  return std::string(name) + "=" + harmless_part(name, value);
}

// The place of the script, module or class that an interpreter is to run; 0 if there is none.
size_t place_of_script(const Strings& argv) {
  if (!any_glob_matches("python* pypy* sh bash dash zsh ksh perl* ruby* node java julia lua* Rscript",
                        base_name(argv[0])))
    return 0;
  for (size_t i = 1; i < argv.size(); ++i) {
    const std::string& word = argv[i];
    if (!word.starts_with('-')) return word.find_first_of("=\"'\n") == word.npos ? i : 0;
    if (any_glob_matches("-cp -classpath -W -X", word)) {
      ++i;
    } else if (any_glob_matches("- -s -p -[ceE]* -?[ceE] -??[ceE] --eval* --print*", word)) {
      return 0;  // the program is given as text
    }
  }
  return 0;
}

// A message ends with the system's reason, if it has one. What follows is another program's.
size_t end_of_message(std::string_view line) {
  size_t end = line.size();
  for (int error = 1; error <= EHWPOISON; ++error) {
    std::string reason = std::string(": ") + (strerrordesc_np(error) ? strerrordesc_np(error) : "\n");
    if (size_t at = line.find(reason); at != line.npos) end = std::min(end, at + reason.size());
  }
  return end;
}

bool is_known_in_a_log(std::string_view word, const Strings& known) {
  return is_plain(word) &&
         std::ranges::any_of(known, [&](const std::string& text) { return contains(text, word); });
}

}  // namespace

bool is_reported_variable(std::string_view name) {
  return name.starts_with("LD_") || name.starts_with("CUDA_") || name.starts_with("NCCL_") ||
         name == "GLIBC_TUNABLES";
}

Strings mask_command_line(const Strings& argv, std::string_view program) {
  if (argv.empty()) return {};
  Strings kept = argv;
  if (argv[0] != program &&
      (!is_plain(argv[0]) || contains(argv[0], "://") || looks_like_a_secret(argv[0]))) {
    // A process's title, or a whole line that was given as one word.
    auto pieces = words(argv[0]);
    kept[0] = pieces.size() > 1 ? join(mask_command_line({pieces.begin(), pieces.end()}), " ")
                                : harmless_argument("", argv[0]);
  }
  size_t script = place_of_script(argv);
  // As in `torchrun -m train`.
  bool is_launcher = script && !argv[script].ends_with(".py") && base_name(argv[0]).starts_with("python");
  for (size_t i = 1; i < argv.size(); ++i) {
    std::string_view before = argv[i - 1];
    bool follows_flag = before.starts_with('-') && !contains(before, "=");
    if (i == script || (is_launcher && before == "-m" && is_plain_name(argv[i]))) continue;
    kept[i] = harmless_argument(follows_flag ? before : "", argv[i]);
  }
  return kept;
}

std::string mask_log_line(std::string_view line, const Strings& known) {
  constexpr std::string_view kBetweenWords = " \t\"'`;&?()[]{}<>|\\=,";
  std::string kept;
  std::string_view before;
  size_t message_end = end_of_message(line);
  for (size_t at = 0, start = 0; at < line.size(); at = start) {
    start = std::min(line.find_first_not_of(kBetweenWords, at), line.size());
    std::string_view gap = line.substr(at, start - at);
    std::string_view word = line.substr(start, line.find_first_of(kBetweenWords, start) - start);
    start += word.size();
    std::string_view bare = word.substr(0, word.find_last_not_of(":.!") + 1);
    bool is_value = gap.find_first_not_of(" \"'") != gap.npos && gap[gap.find_first_not_of(" \"'")] == '=';
    bool follows_secret = names_a_secret(before) || any_glob_matches("Bearer Basic -p -u", before);
    bool is_prose = is_plain_name(bare) && std::ranges::none_of(bare, is_digit) && !contains(bare, ":") &&
                    !contains(bare, "@");
    if (start > message_end) is_prose = any_glob_matches("needed by in file", bare);
    bool is_technical =
        any_glob_matches("ELFCLASS?? sm_?? sm_??? x86[-_]64 elf[36][24]* [cC]++?? -std", bare);
    kept += gap;
    if (bare.empty() || is_known_in_a_log(bare, known) ||
        (!follows_secret && (is_technical || (is_prose && !is_value)))) {
      kept += word;
    } else {
      kept += follows_secret ? std::string(kMask) : harmless_part(is_value ? before : "", bare);
      kept += word.substr(bare.size());
    }
    if (!bare.empty()) before = bare;
  }
  return kept;
}

void mask_secrets(Report& report) {
  Masker masker;
  report.argv = mask_command_line(report.argv);
  for (ProcessReport& process : report.processes) {
    masker.find_in_arguments(process.argv);
    process.argv = mask_command_line(process.argv, process.target);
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
  if (!report.plan) return;
  Strings before = report.plan->commands;
  for (std::string& command : report.plan->commands) masker.mask_quotations(command);
  if (report.plan->commands != before) report.plan->verified = false;
}

}  // namespace ldproof
