#include "imports/import_path.h"

#include <fmt/core.h>

#include "base/path.h"
#include "imports/python_layout.h"

namespace ldproof {

Strings import_path(const System& system, const std::string& place, const Environment& environment) {
  const FileSystem& files = system.files;
  if (files.is_folder(place)) return site_folders(files, files.realpath(place));
  std::string python = place.empty() ? "" : system.find_program(place, environment);
  for (const char* name : {"python3", "python"})
    if (place.empty() && python.empty()) python = system.find_program(name, environment);
  if (python.empty() || !files.is_file(python)) return {};
  auto listed = words(variable(environment, "PYTHONPATH"), ":");
  Strings folders(listed.begin(), listed.end());
  std::string prefix = environment_prefix_of(files, dir_name(files.real_entry(python)));
  std::optional<std::string> settings = files.read(join_path(prefix, "pyvenv.cfg"));
  if (std::string_view home = variable(environment, "HOME"); !home.empty() && (prefix.empty() || !settings))
    folders.push_back(fmt::format("{}/.local/lib/{}/site-packages", home, base_name(files.realpath(python))));
  for (const std::string& site : site_folders_of_interpreter(files, python)) folders.push_back(site);
  if (!prefix.empty() && settings && contains(*settings, "include-system-site-packages = true"))
    for (const std::string& site : site_folders_of_interpreter(files, files.realpath(python)))
      folders.push_back(site);
  return folders;
}

}  // namespace ldproof
