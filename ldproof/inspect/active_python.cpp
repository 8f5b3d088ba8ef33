#include "inspect/active_python.h"

#include "base/error.h"
#include "base/path.h"
#include "imports/python_layout.h"
#include "inspect/import_context.h"

namespace ldproof {

std::string active_python(const Machine& machine, const CheckRequest& request) {
  const FileSystem& files = machine.files;
  const Environment& environment = request.environment;
  if (!request.python.empty()) return resolve_interpreter(machine, request.python, environment);
  std::string on_path = machine.system.find_program("python", environment);
  if (on_path.empty()) on_path = machine.system.find_program("python3", environment);
  // What `python` starts comes first, since conda's base often stays active beneath a virtualenv.
  if (!on_path.empty() && !environment_prefix_of(files, dir_name(files.real_entry(on_path))).empty())
    return resolve_interpreter(machine, on_path, environment);
  // uv, Poetry and PDM keep a project's environment in its folder, and need no activation.
  for (std::string_view prefix : {variable(environment, "VIRTUAL_ENV"), variable(environment, "CONDA_PREFIX"),
                                  std::string_view(".venv")})
    if (!prefix.empty() && files.is_file(join_path(prefix, "bin/python")))
      return resolve_interpreter(machine, std::string(prefix), environment);
  if (on_path.empty())
    throw InputError(
        "no Python environment is active and there is no `python` on PATH; name one with --python");
  return resolve_interpreter(machine, on_path, environment);
}

Strings folders_of_environment(const Machine& machine, const std::string& python,
                               const Environment& environment) {
  const FileSystem& files = machine.files;
  Strings folders;
  std::string prefix = environment_prefix_of(files, dir_name(python));
  if (!prefix.empty()) folders.push_back(prefix);
  ImportPath path = import_path_at(machine.system, python, environment);
  Strings sites = path.sites;
  // PYTHONPATH may also name a home folder, so only what `pip install --target` filled is taken.
  for (std::string_view entry : words(variable(environment, "PYTHONPATH"), ":"))
    if (std::string folder = files.realpath(entry); site_folder_of(files, folder) == folder)
      sites.push_back(folder);
  for (const std::string& site : sites)
    if (files.is_folder(site) && (prefix.empty() || !is_under(site, prefix))) add_unique(folders, site);
  return folders;
}

}  // namespace ldproof
