#include "inspect/wheel.h"

#include "imports/import_path.h"
#include "loader/process.h"
#include "packages/wheel.h"

namespace ldproof {
namespace {

void hide_installed_release(const Machine& real, const std::string& site, const std::string& project,
                            Machine& view) {
  auto is_replaced = [&](const Package* package) {
    return package->manager == "pip" && normalise_package_name(package->name) == project;
  };
  for (const Database* database : real.packages.databases_around(site)) {
    for (const Claim& claim : database->libraries())
      if (is_replaced(claim.package)) view.system.files.overlay(claim.path, nullptr);
    for (const Package* package : database->packages())
      for (const char* name : {"/RECORD", "/METADATA"})
        if (is_replaced(package)) view.system.files.overlay(package->record + name, nullptr);
  }
}

// pip goes by the interpreter's own CPU and libc. Without one, the system's shell stands in.
void describe_target(const Machine& machine, const std::string& python, WheelEvidence& wheel) {
  if (!python.empty()) wheel.python = read_interpreter(machine.system, python);
  std::string program = machine.system.elf(python) ? python : "/bin/sh";
  if (!machine.system.elf(program)) return;
  wheel.cpu = machine.system.elf(program)->architecture();
  Process process(machine.system, {program}, Depth::kFiles);
  for (const Object& object : process.objects()) {
    const std::optional<Component>& component = machine.components.identify(object.lookup_path);
    if (!component || (component->name != "glibc" && component->name != "musl")) continue;
    wheel.libc = component->name;
    wheel.libc_version = version_prefix(component->version, 2);
  }
}

}  // namespace

OpenedWheel open_wheel(const Machine& real, const std::string& python, const std::string& path) {
  Strings sites;
  if (!python.empty()) sites = import_path_at(real.system, python, {}).sites;
  WheelEvidence wheel{path, tags_of_wheel(path), real.files.real_entry(path) + "!/lib/python3/site-packages"};
  auto view = std::make_shared<Machine>(real.files.root());
  view->system.cpu_level = real.system.cpu_level;
  if (!sites.empty()) {
    wheel.site = sites[0];
    hide_installed_release(real, wheel.site, wheel_project(path), *view);
  }
  wheel.native_files = overlay_wheel(
      view->system.files, real.files.is_file(path) ? real.files.host_path(path) : path, wheel.site);
  describe_target(real, python, wheel);
  return {view, std::move(wheel)};
}

}  // namespace ldproof
