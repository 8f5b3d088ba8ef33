#include "cli/config.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "base/error.h"
#include "base/io.h"
#include "base/path.h"
#include "packages/requirement.h"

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

// Returns false for a name that is no setting.
bool apply_setting(const std::string& name, const std::string& value, const std::string& file,
                   const std::string& where, Config& config) {
  if (name == "ignore") {
    config.ignored.push_back(parse_ignore_rule(value, where));
  } else if (name == "require") {
    check_requirement(value, where);
    config.requirements.push_back(value);
  } else if (name == "forbid") {
    check_forbidden(value, where);
    config.forbidden.push_back(value);
  } else if (name == "expect") {
    if (value.empty() || !config.baseline_path.empty())
      throw InputError(where + ": `expect` takes one saved report, and stands once");
    config.baseline_path = join_path(dir_name(file), value);
  } else if (name == "strict") {
    if (lower_case(value) != "true" && lower_case(value) != "false")
      throw InputError(where + ": `strict` is true or false");
    config.is_strict = lower_case(value) == "true";
  } else {
    return false;
  }
  return true;
}

}  // namespace

void check_requirement(const std::string& text, const std::string& where) {
  if (!is_plain_requirement(text))
    throw InputError(fmt::format("{}: `{}` is not like nccl, 'nccl>=2.22' or 'torch>=2.5,<3'", where, text));
}

void check_forbidden(const std::string& text, const std::string& where) {
  if (!is_path_pattern(text) && !is_plain_requirement(text))
    throw InputError(fmt::format("{}: `{}` is not like libiomp5, 'nccl<2.22' or '*/stubs/*'", where, text));
}

Config read_config(std::string path) {
  if (path.empty()) path = nearest_config();
  if (path.empty()) return {};
  std::string text = read_text_input(path);
  Config config;
  size_t number = 0;
  for (std::string_view line : split(text, "\n")) {
    std::string where = fmt::format("`{}`, line {}", path, ++number);
    line = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    if (line.empty() || line.starts_with('#')) continue;
    size_t equals = line.find('=');
    if (equals == line.npos ||
        !apply_setting(lower_case(trim(line.substr(0, equals))),
                       std::string(unquoted(trim(line.substr(equals + 1)))), path, where, config))
      throw InputError(fmt::format(
          "{}: expected `ignore = CODE[:GLOB]`, or require, forbid, expect or strict with a value, not `{}`",
          where, line.substr(0, 80)));
  }
  return config;
}

}  // namespace ldproof
