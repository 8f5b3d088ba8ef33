#include "cli/config.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "base/error.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace ldproof {
namespace {

// Somebody else's file in a shared folder such as /tmp must not silence findings.
std::string nearest_config() {
  char current[PATH_MAX];
  struct stat here = {}, file = {};
  if (!getcwd(current, sizeof current) || stat(current, &here) != 0) return "";
  for (std::string folder = current;; folder = dir_name(folder)) {
    std::string path = join_path(folder, ".ldproof.conf");
    if (stat(path.c_str(), &file) == 0 && (file.st_uid == getuid() || file.st_uid == here.st_uid))
      return path;
    if (folder.size() <= 1) return "";
  }
}

std::string_view unquoted(std::string_view value) {
  bool quoted = value.size() >= 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0];
  return quoted ? value.substr(1, value.size() - 2) : value;
}

}  // namespace

std::vector<IgnoreRule> read_ignore_rules(std::string path) {
  if (path.empty()) path = nearest_config();
  if (path.empty()) return {};
  std::string text = read_text_input(path);
  std::vector<IgnoreRule> rules;
  size_t number = 0;
  for (std::string_view line : split(text, "\n")) {
    std::string where = fmt::format("`{}`, line {}", path, ++number);
    line = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    if (line.empty() || line.starts_with('#')) continue;
    size_t equals = line.find('=');
    if (equals == line.npos || lower_case(trim(line.substr(0, equals))) != "ignore")
      throw InputError(
          fmt::format("{}: expected `ignore = CODE[:GLOB]`, not `{}`", where, line.substr(0, 80)));
    rules.push_back(parse_ignore_rule(std::string(unquoted(trim(line.substr(equals + 1)))), where));
  }
  return rules;
}

}  // namespace ldproof
