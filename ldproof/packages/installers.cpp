#include "packages/installers.h"

#include <unistd.h>

#include "base/path.h"
#include "imports/python_layout.h"

namespace ldproof {
namespace {

// The last tool that changed the environment is the one that the user has.
std::string conda_tool(const FileSystem& files, const std::string& prefix) {
  std::string history = files.read(prefix + "/conda-meta/history").value_or(""), tool = "conda";
  for (std::string_view line : split(history, "\n")) {
    auto parts = words(line);
    if (!line.starts_with("# cmd:") || parts.size() <= 2) continue;
    tool = "conda";
    if (base_name(parts[2]).starts_with("mamba")) tool = "mamba";
    if (contains(parts[2], "micromamba")) tool = "micromamba";
  }
  return tool;
}

std::optional<Project> project_of(const FileSystem& files, const Package& package) {
  std::string prefix = environment_prefix_of(files, package.database->location()), above = dir_name(prefix);
  if (prefix.empty()) return std::nullopt;
  if (above.ends_with("/.pixi/envs")) return Project{Project::kPixi, dir_name(dir_name(above))};
  if (package.manager != "pip") return std::nullopt;
  // Another environment may merely lie in a project's folder.
  if (base_name(prefix) != ".venv") above.clear();
  auto is_locked_by = [&](const char* name) {
    return !above.empty() && files.is_file(join_path(above, name));
  };
  if (package.installer == "uv" && is_locked_by("uv.lock")) return Project{Project::kUv, above};
  if (package.installer.starts_with("poetry"))
    return Project{Project::kPoetry, is_locked_by("poetry.lock") ? above : ""};
  if (package.installer == "pdm" || is_locked_by("pdm.lock"))
    return Project{Project::kPdm, is_locked_by("pdm.lock") ? above : ""};
  return std::nullopt;
}

bool lacks_pip(const FileSystem& files, const std::string& site) {
  std::string prefix = environment_prefix_of(files, site);
  if (prefix.empty() || files.is_folder(site + "/pip")) return false;
  return !contains(files.read(prefix + "/pyvenv.cfg").value_or(""), "include-system-site-packages = true");
}

// The package got there past the same guard.
bool is_externally_managed(const FileSystem& files, const std::string& site, const std::string& python) {
  std::string real = files.realpath(python);
  return environment_prefix_of(files, site).empty() &&
         files.is_file(dir_name(dir_name(real)) + "/lib/" + base_name(real) + "/EXTERNALLY-MANAGED");
}

InstallerCall wheel_installer(const FileSystem& files, const Package& package, InstallerCall::Verb verb) {
  const std::string& site = package.database->location();
  std::string python = interpreter_for(files, site);
  bool is_uv = package.installer.starts_with("uv");
  if (python.empty() && is_uv) return {InstallerCall::kUv, {"uv", "pip"}, {"--target", site}};
  // pip removes only what it can import, and leaves a target's folders alone unless it is to upgrade.
  if (python.empty() && verb == InstallerCall::kRemove)
    return {InstallerCall::kPip, {"env", "PYTHONPATH=" + site, "python3", "-m", "pip"}};
  if (python.empty())
    return {InstallerCall::kPip, {"python3", "-m", "pip"}, {}, {"--upgrade", "--target", site}};

  InstallerCall call{InstallerCall::kPip, {python, "-m", "pip"}};
  if (lacks_pip(files, site)) call.program = {"pip", "--python", python};
  if (is_uv) call = {InstallerCall::kUv, {"uv", "pip"}, {"--python", python}};
  if (is_externally_managed(files, site, python)) call.place.emplace_back("--break-system-packages");
  if (!is_uv && glob_matches("*/.local/lib*/python3*", dir_name(site)) &&
      environment_prefix_of(files, site).empty())
    call.install_options = {"--user"};
  return call;
}

InstallerCall root_tool(InstallerCall::Tool tool, const char* program) {
  InstallerCall call{tool, as_root()};
  call.program.emplace_back(program);
  return call;
}

InstallerCall rpm_installer(const FileSystem& files) {
  if (files.is_file("/usr/bin/zypper")) return root_tool(InstallerCall::kZypper, "zypper");
  for (const char* name : {"dnf", "microdnf", "tdnf", "yum"})
    if (files.is_file(join_path("/usr/bin", name))) return root_tool(InstallerCall::kDnf, name);
  return root_tool(InstallerCall::kDnf, "dnf");
}

InstallerCall installer_of(const FileSystem& files, const Package& package, InstallerCall::Verb verb) {
  const std::string& location = package.database->location();
  if (package.manager == "dpkg") return root_tool(InstallerCall::kApt, "apt-get");
  if (package.manager == "rpm") return rpm_installer(files);
  if (package.manager == "apk") return root_tool(InstallerCall::kApk, "apk");
  if (package.manager == "conda")
    return {InstallerCall::kConda, {conda_tool(files, location)}, {"-p", location}};
  return wheel_installer(files, package, verb);
}

std::string specification_for(const InstallerCall& call, const Package& package) {
  bool is_conda = call.tool == InstallerCall::kConda;
  // These take a bare name as satisfied by whatever is installed, or locked.
  if (call.verb == InstallerCall::kUpgrade && (is_conda || call.project))
    return package.name + ">" + std::string(split(package.version, "+")[0]);
  bool is_same_release =
      call.verb == InstallerCall::kReinstall || call.verb == InstallerCall::kBuildFromSource;
  if (is_same_release && is_conda) return package.pin() + "=" + package.build;
  // An index may have a stranger's package under the same name.
  if (call.verb != InstallerCall::kRemove && call.takes_wheels() && !call.origin.source.empty())
    return package.name + " @ " + call.origin.source;
  if (is_same_release && call.takes_wheels()) return package.pin();
  return package.name;
}

}  // namespace

Strings as_root() {
  // After `sudo ldproof`, the line is pasted into the user's own shell.
  if (geteuid() == 0 && !getenv("SUDO_UID")) return {};
  return {"sudo"};
}

InstallerCall installer_call(const FileSystem& files, const Package& package, InstallerCall::Verb verb,
                             Strings specifications) {
  InstallerCall call = installer_of(files, package, verb);
  call.project = project_of(files, package);
  call.verb = verb;
  call.package = package.name;
  call.origin = origin_of(files, package);
  call.specifications = std::move(specifications);
  if (verb != InstallerCall::kInstall) call.specifications = {specification_for(call, package)};
  return call;
}

}  // namespace ldproof
