#include "inspect/toolchain.h"

#include "base/path.h"
#include "base/tools.h"
#include "components/gpu_code.h"
#include "inspect/build_flags.h"
#include "rules/registry.h"

namespace ldproof {
namespace {

// A setting may put a launcher in front, as "ccache g++" does, and flags behind.
Compiler find_compiler(const Machine& machine, const Environment& environment, std::string_view setting,
                       bool may_run) {
  Strings command = split_quoted(setting);
  std::erase_if(command, [](const std::string& word) { return word.starts_with('-'); });
  Compiler compiler{command.empty() ? "" : command.back()};
  compiler.path = machine.system.find_program(compiler.name, environment);
  if (!machine.files.is_file(compiler.path)) compiler.path.clear();
  if (compiler.path.empty() || !may_run) return compiler;
  compiler.major = parse_number(version_prefix(trim(run_tool({compiler.path, "-dumpversion"}).text), 1));
  compiler.is_clang = contains(run_tool({compiler.path, "--version"}).text, "clang");
  return compiler;
}

std::string_view first_setting(const Environment& environment, std::initializer_list<const char*> names,
                               std::string_view otherwise) {
  for (const char* name : names)
    if (!trim(variable(environment, name)).empty()) return variable(environment, name);
  return otherwise;
}

Strings targets_of(const std::string& nvcc) {
  Strings targets;
  std::string text = run_tool({nvcc, "--list-gpu-code"}).text;
  for (std::string_view word : words(text))
    if (word.starts_with("sm_")) targets.push_back(normalise_gpu(word));
  return targets;
}

}  // namespace

void examine_toolchain(const Machine& machine, const std::string& python, const Environment& environment,
                       bool is_needed, Evidence& evidence) {
  // An image's programs may not run here.
  bool may_run = is_needed && machine.files.root().empty();
  Toolchain tools{{python, environment}, is_needed, machine.components.torch_around(python)};
  tools.cxx = find_compiler(machine, environment, first_setting(environment, {"CXX"}, "c++"), may_run);
  if (tools.torch) {
    std::string top = dir_name(dir_name(tools.torch->core));
    tools.cxx_standard = cxx_standard_of_torch(machine.files, top, top);
  }
  if (tools.torch && tools.torch->cuda) {
    tools.host_of_nvcc =
        find_compiler(machine, environment, first_setting(environment, {"CC", "NVCC_CCBIN"}, "gcc"), may_run);
    if (std::string home = cuda_home_for_torch(machine.system, environment); !home.empty())
      tools.toolkit = read_toolkit(machine.system, home);
    if (may_run && !tools.toolkit.nvcc.empty()) tools.nvcc_targets = targets_of(tools.toolkit.nvcc);
  }
  append(evidence.diagnoses, apply_toolchain_rules(machine, tools));
}

}  // namespace ldproof
