#include "packages/origin.h"

#include "base/error.h"
#include "base/json_cursor.h"
#include "base/path.h"
#include "packages/databases.h"

namespace ldproof {
namespace {

// The strings and booleans of a JSON object and of the objects in it, by key.
void read_scalars(JsonCursor& cursor, std::map<std::string, std::string>& values, bool goes_deeper) {
  cursor.members([&](std::string_view key) {
    std::string& value = values[std::string(key)];
    if (cursor.peek() == '{' && goes_deeper) return read_scalars(cursor, values, false);
    if (cursor.peek() == '"') {
      value = cursor.string();
    } else if (cursor.take("true")) {
      value = "true";
    } else {
      cursor.skip();
    }
  });
}

std::map<std::string, std::string> scalars_in(const FileSystem& files, const std::string& path) {
  std::map<std::string, std::string> values;
  std::string text = decode_text(files.read(path).value_or("{}"));
  try {
    JsonCursor cursor(text, path);
    read_scalars(cursor, values, true);
  } catch (const Malformed&) {
    // What came before the damage still holds.
  }
  return values;
}

Origin conda_origin(const FileSystem& files, const Package& package) {
  std::string channel = scalars_in(files, package.record)["channel"];
  if (any_glob_matches("*/linux-* */noarch", channel)) channel = dir_name(channel);
  // The defaults need no naming, and a private channel's address may hold its password.
  if (any_glob_matches("*pkgs/main *@* */t/* <* -*", channel)) channel.clear();
  return {.source = channel};
}

}  // namespace

// The fields are those of the Python packaging specification "Direct URL Data Structure".
Origin origin_of(const FileSystem& files, const Package& package) {
  if (package.manager == "conda") return conda_origin(files, package);
  if (package.manager != "pip") return {};
  auto fields = scalars_in(files, package.record + "/direct_url.json");
  std::string url = fields["url"];
  if (url.empty()) return {};
  if (url.ends_with(".whl")) return {Origin::kWheelFile, url};
  if (!fields["vcs"].empty()) url = fields["vcs"] + "+" + url + "@" + fields["commit_id"];
  if (!fields["subdirectory"].empty()) url += "#subdirectory=" + fields["subdirectory"];
  return {fields["editable"] == "true" ? Origin::kEditable : Origin::kSources, url};
}

std::string index_for_version(std::string_view version) {
  size_t plus = version.find('+');
  if (plus == version.npos) return "";
  std::string_view build = version.substr(plus + 1);
  if (!any_glob_matches("cpu xpu cu[0-9][0-9][0-9] rocm[0-9].[0-9] rocm[0-9].[0-9].[0-9]", build)) return "";
  return std::string("https://download.pytorch.org/whl/") + (contains(version, ".dev") ? "nightly/" : "") +
         std::string(build);
}

}  // namespace ldproof
