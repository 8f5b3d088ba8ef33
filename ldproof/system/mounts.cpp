#include "system/mounts.h"

#include "base/path.h"
#include "base/text.h"

namespace ldproof {
namespace {

// The kernel writes a space, a tab, a newline and a backslash in octal.
std::string unescape_mount_field(std::string_view field) {
  std::string text;
  for (size_t at = 0; at < field.size(); ++at) {
    auto code =
        field[at] == '\\' && at + 3 < field.size() ? parse_number(field.substr(at + 1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[at];
    at += code ? 3 : 0;
  }
  return text;
}

}  // namespace

std::vector<Mount> parse_mounts(std::string_view text) {
  std::vector<Mount> mounts;
  for (std::string_view line : words(text, "\n")) {
    auto columns = split(line, " ");
    auto dash = std::find(columns.begin(), columns.end(), "-");
    if (dash - columns.begin() < 6 || columns.end() - dash < 3) continue;
    mounts.push_back({unescape_mount_field(columns[4]), std::string(dash[1]), unescape_mount_field(dash[2]),
                      columns[3] == "/" ? "" : unescape_mount_field(columns[3])});
  }
  return mounts;
}

const Mount* mount_of(const std::vector<Mount>& mounts, std::string_view path) {
  const Mount* best = nullptr;
  for (const Mount& mount : mounts)
    if (mount.point != "/" && (path == mount.point || is_under(path, mount.point)) &&
        (!best || mount.point.size() >= best->point.size()))
      best = &mount;
  return best;
}

}  // namespace ldproof
