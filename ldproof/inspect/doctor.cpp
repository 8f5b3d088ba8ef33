#include "inspect/doctor.h"

#include "inspect/installed.h"

namespace ldproof {
namespace {

constexpr std::string_view kStackNames[] = {"python", "torch", "cudart", "hip", "cudnn", "nccl", "rccl"};

// The loader's choice comes first: a variable may give torch another copy than its environment has.
Strings files_of_stack(const Machine& machine, const CheckRequest& request, const std::string& python) {
  Process process(machine.system, {python, request.environment}, Depth::kFiles);
  if (std::string torch = installed_torch(machine, request.environment, python); !torch.empty())
    process.open({torch});
  Strings files;
  for (const Object& object : process.objects()) files.push_back(object.lookup_path);
  for (const Database* database : machine.packages.databases_in_reach(python))
    for (const char* stem : {"libtorch_cpu", "libcudart", "libcudnn", "libnccl"})
      for (const Claim* claim : database->libraries_with_stem(stem)) files.push_back(claim->path);
  return files;
}

std::vector<ComponentReport> stack_of_environment(const Machine& machine, const CheckRequest& request,
                                                  const std::string& python) {
  std::vector<ComponentReport> stack;
  Strings files = files_of_stack(machine, request, python);
  for (std::string_view name : kStackNames) {
    auto file = std::ranges::find_if(files, [&](const std::string& path) {
      const ComponentRule* rule = machine.components.rule(path);
      return rule && rule->name == name && (rule->traits & kHeadline);
    });
    if (file == files.end()) continue;
    const Component& component = *machine.components.identify(*file);
    stack.push_back({component.name, component.version, machine.files.real_entry(*file)});
    if (name == "torch")
      stack.back().version = machine.components.torch_of(machine.files.realpath(*file)).version;
  }
  for (const Database* database : machine.packages.databases_in_reach(python))
    for (const Package* package : database->packages())
      if (package->name == "numpy" && !std::ranges::count(stack, "numpy", &ComponentReport::name))
        stack.push_back({"numpy", package->version, package->record});
  return stack;
}

}  // namespace

void examine_environment(const Machine& machine, const CheckRequest& request, Evidence& evidence) {
  CheckedFiles checked = check_targets(machine, request, evidence);
  Report& report = evidence.report;
  report.stack = stack_of_environment(machine, request, report.python->interpreter);
  std::set<const Package*> packages = {nullptr};
  for (const std::string& path : checked.targets) packages.insert(machine.packages.environment_owner(path));
  report.summary = counted(checked.count, "native file");
  if (packages.size() > 1) report.summary += " of " + counted(packages.size() - 1, "package");
}

}  // namespace ldproof
