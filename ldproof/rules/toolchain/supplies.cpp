#include "rules/toolchain/supplies.h"

#include <fmt/core.h>

#include "base/path.h"
#include "base/tools.h"
#include "components/gpu_code.h"
#include "imports/import_path.h"
#include "imports/interpreter.h"
#include "imports/python_layout.h"
#include "packages/distribution.h"
#include "rules/remedies.h"

namespace ldproof {
namespace {

Strings sites_of(const Machine& machine, const BuildSite& site) {
  if (site.python.empty()) return {};
  return import_path_at(machine.system, site.python, site.environment).sites;
}

Remedy set_build_variable(SetVariable::Name name, std::string value, std::string reason) {
  return {SetVariable{name, std::move(value)}, std::move(reason)};
}

Remedy extend_build_variable(const BuildSite& site, SetVariable::Name name, const std::string& entry,
                             std::string reason) {
  std::string before(variable(site.environment, variable_name(name)));
  if (!before.empty()) before += name == SetVariable::kLinkFlags ? " " : ":";
  return set_build_variable(name, before + entry, std::move(reason));
}

// Folders with include/ or lib/ beneath them, the environment's own first.
Strings prefixes_around(const Machine& machine, const BuildSite& site) {
  const FileSystem& files = machine.files;
  Strings prefixes, sites = sites_of(machine, site);
  auto add_within = [&](const std::string& folder) {
    for (const FolderEntry& entry : files.list(folder))
      if (entry.kind != FolderEntry::kFile && !entry.name.ends_with("-info"))
        prefixes.push_back(join_path(folder, entry.name));
  };
  for (const std::string& folder : sites) {
    add_within(folder + "/nvidia");
    add_within(folder);
    prefixes.insert(prefixes.end(),
                    {folder + "/numpy/_core", folder + "/numpy/core", dir_name(dir_name(dir_name(folder)))});
  }
  if (std::string home = cuda_home_for_torch(machine.system, site.environment); !home.empty())
    prefixes.push_back(home);
  for (const CudaToolkit& toolkit : installed_toolkits(machine.system, sites))
    prefixes.push_back(toolkit.home);
  for (size_t i = 0, count = prefixes.size(); i < count; ++i) add_within(prefixes[i] + "/targets");
  if (!variable(site.environment, "CONDA_PREFIX").empty())
    prefixes.emplace_back(variable(site.environment, "CONDA_PREFIX"));
  prefixes.insert(prefixes.end(), {"/usr/local", "/usr"});
  add_within("/usr/local");
  add_within("/opt");
  return prefixes;
}

bool offer_system_package(const Machine& machine, const std::string& package, Diagnosis& diagnosis) {
  Distribution system = read_distribution(machine.files);
  if (package.empty() || system.family == Distribution::kUnknown) return false;
  std::vector<InstallerCall> calls = system.install(machine.files, {package});
  if (!calls.empty()) diagnosis.offer({PackageOperation{"install " + package, calls}});
  return !calls.empty();
}

void advise_development_package(const Machine& machine, const std::string& file, Diagnosis& diagnosis) {
  Distribution system = read_distribution(machine.files);
  if (!offer_system_package(machine, system.package_for(file), diagnosis))
    diagnosis.advise(fmt::format("install the development package that has `{}`", file),
                     system.lookup_command(file));
}

void offer_python_headers(const Machine& machine, const BuildSite& site, Diagnosis& diagnosis) {
  std::string version = read_interpreter(machine.system, site.python).version;
  const Package* owner = machine.packages.owner(machine.files.realpath(site.python)).package;
  std::string package;
  if (owner && owner->manager == "dpkg") package = "python" + version + "-dev";
  if (owner && owner->manager == "rpm") package = fmt::format("pkgconfig(python-{})", version);
  if (owner && owner->manager == "apk") package = "python3-dev";
  if (!offer_system_package(machine, package, diagnosis))
    diagnosis.advise(
        fmt::format("install the headers of Python {}, or use an interpreter that comes with them", version));
}

const Package* any_package_of(const Machine& machine, const BuildSite& site) {
  if (site.python.empty()) return nullptr;
  for (const Database* database : machine.packages.databases_in_reach(site.python))
    for (const Package* package : database->packages())
      if (any_glob_matches("torch triton setuptools", package->name)) return package;
  return nullptr;
}

}  // namespace

std::string python_include_folder(const Machine& machine, const BuildSite& site) {
  std::string prefix = dir_name(dir_name(machine.files.realpath(site.python)));
  std::string name = read_interpreter(machine.system, site.python).library_folder();
  // A virtualenv may hold a copy of the interpreter, whose standard library shows where it came from.
  Strings prefixes = {prefix};
  for (const std::string& folder : import_path_at(machine.system, site.python, site.environment).folders)
    if (machine.files.is_file(folder + "/os.py")) prefixes.push_back(dir_name(dir_name(folder)));
  for (const std::string& one : prefixes)
    if (std::string folder = join_path(one, "include/" + name); machine.files.is_file(folder + "/Python.h"))
      return folder;
  return "";
}

void offer_header(const Machine& machine, const BuildSite& site, const std::string& header,
                  Diagnosis& diagnosis) {
  const FileSystem& files = machine.files;
  Strings folders;
  if (header == "Python.h" && !site.python.empty()) {
    // Another release's would compile, and then crash.
    folders = {python_include_folder(machine, site)};
    if (folders[0].empty()) return offer_python_headers(machine, site, diagnosis);
  }
  Strings prefixes = prefixes_around(machine, site);
  for (const std::string& prefix : prefixes)
    for (const char* folder : {"/include", "/include/cccl", "/include/torch/csrc/api/include"})
      folders.push_back(prefix + folder);
  for (const char* folder :
       {"eigen3", "opencv4", "hdf5/serial", "x86_64-linux-gnu/mpi", "aarch64-linux-gnu/mpi"})
    folders.push_back(join_path("/usr/include", folder));
  auto folder = std::ranges::find_if(
      folders, [&](const std::string& one) { return files.is_file(join_path(one, header)); });
  if (folder == folders.end()) return advise_development_package(machine, header, diagnosis);
  diagnosis.message += fmt::format("; it is in `{}`", *folder);
  diagnosis.offer(extend_build_variable(site, SetVariable::kHeaderPath, *folder,
                                        "which the compiler searches as it does -I"));
}

void offer_library(const Machine& machine, const BuildSite& site, const std::string& name,
                   Diagnosis& diagnosis) {
  const FileSystem& files = machine.files;
  std::string stem = "lib" + name;
  Strings folders, versioned;
  if (!site.python.empty())
    for (const Database* database : machine.packages.databases_in_reach(site.python))
      for (const Claim* claim : database->libraries_with_stem(stem)) folders.push_back(dir_name(claim->path));
  for (const std::string& prefix : prefixes_around(machine, site))
    for (const char* folder : {"/lib", "/lib64", "/lib/stubs", "/lib64/stubs"})
      folders.push_back(prefix + folder);
  auto extend = [&](const std::string& folder) {
    return extend_build_variable(site, SetVariable::kLinkPath, folder,
                                 "which the compiler passes to the linker as -L");
  };
  for (const std::string& folder : folders) {
    for (const FolderEntry& entry : files.list_starting_with(folder, stem + ".")) {
      std::string path = join_path(folder, entry.name);
      if (entry.name.starts_with(stem + ".so.") && machine.packages.environment_owner(path))
        versioned.push_back(path);
      if ((entry.name != stem + ".so" && entry.name != stem + ".a") || !files.is_file(path)) continue;
      diagnosis.message += fmt::format("; it is in `{}`", folder);
      return diagnosis.offer(extend(folder));
    }
  }
  if (versioned.empty()) return advise_development_package(machine, stem + ".so", diagnosis);
  // Wheels cannot hold links.
  std::string folder = dir_name(versioned[0]);
  diagnosis.message += fmt::format("; `{}` has it only as `{}`", folder, base_name(versioned[0]));
  diagnosis.offer({.action = Repair{"give it the name that the linker looks for",
                                    {"ln", "-s", base_name(versioned[0]), join_path(folder, stem + ".so")}},
                   .followed_by = {extend(folder).action}});
}

void offer_dependency(const Machine& machine, const BuildSite& site, const std::string& soname,
                      Diagnosis& diagnosis) {
  const LdCache& cache = machine.system.cache("/etc/ld.so.cache");
  Strings folders;
  for (size_t i = 0; i < cache.size(); ++i)
    if (cache[i].name == soname) folders.push_back(dir_name(cache[i].path));
  for (const std::string& prefix : prefixes_around(machine, site)) folders.push_back(prefix + "/lib");
  for (const std::string& folder : folders) {
    const ElfFile* file = machine.system.elf(join_path(folder, soname));
    if (!file || file->architecture() != host_architecture()) continue;
    diagnosis.causes = {{Cause::kOffThePath, folder}};
    return diagnosis.offer(extend_build_variable(site, SetVariable::kLinkFlags, "-Wl,-rpath-link," + folder,
                                                 "so that the linker looks there"));
  }
  diagnosis.advise(fmt::format("install the package that provides `{}`", soname),
                   read_distribution(machine.files).lookup_command(soname));
}

void offer_tool(const Machine& machine, const BuildSite& site, const std::string& name,
                Diagnosis& diagnosis) {
  if (base_name(name) == "nvcc") return offer_toolkit(machine, site, diagnosis);
  Distribution system = read_distribution(machine.files);
  if (lower_case(name) == "ninja") {
    std::string beside = dir_name(site.python), before(variable(site.environment, "PATH"));
    if (!site.python.empty() && machine.files.is_file(beside + "/ninja"))
      return diagnosis.offer(set_build_variable(SetVariable::kProgramPath, beside + ":" + before,
                                                "since ninja lies beside the interpreter"));
    if (const Package* package = any_package_of(machine, site)) {
      Remedy remedy = package_remedy(machine, "install ninja into the environment", *package,
                                     InstallerCall::kInstall, {"ninja"});
      if (!has(words(before, ":"), beside))
        remedy.followed_by = {SetVariable{SetVariable::kProgramPath, beside + ":" + before}};
      return diagnosis.offer(std::move(remedy));
    }
    if (!offer_system_package(machine, system.family == Distribution::kSuse ? "ninja" : "ninja-build",
                              diagnosis))
      diagnosis.advise("install ninja");
    return;
  }
  for (auto setting : {SetVariable::kCxxCompiler, SetVariable::kCCompiler}) {
    if (!has(split_quoted(variable(site.environment, variable_name(setting))), name)) continue;
    diagnosis.add_fact("named by", variable_name(setting));
    if (!machine.system.find_program("c++", site.environment).empty())
      return diagnosis.offer({SetVariable{setting}, "so that the system's compiler is used"});
  }
  bool is_rpm = system.family == Distribution::kRedHat || system.family == Distribution::kSuse;
  if (!offer_system_package(machine, is_rpm ? "gcc-c++" : "g++", diagnosis))
    diagnosis.advise("install a C and C++ compiler");
}

void offer_toolkit(const Machine& machine, const BuildSite& site, Diagnosis& diagnosis) {
  const InstalledTorch* torch = site.python.empty() ? nullptr : machine.components.torch_around(site.python);
  std::string major = torch && torch->cuda ? std::to_string(*torch->cuda) : "";
  std::string in_use = machine.files.realpath(cuda_home_for_torch(machine.system, site.environment));
  for (const CudaToolkit& toolkit : installed_toolkits(machine.system, sites_of(machine, site))) {
    if (machine.files.realpath(toolkit.home) == in_use ||
        (!major.empty() && version_prefix(toolkit.version, 1) != major))
      continue;
    return diagnosis.offer(
        set_build_variable(SetVariable::kCudaHome, toolkit.home,
                           fmt::format("to the CUDA {} toolkit that is installed", toolkit.version)));
  }
  diagnosis.advise(
      fmt::format("install a CUDA {}toolkit with nvcc, and point CUDA_HOME at it; the runtime wheels and "
                  "images have none",
                  major.empty() ? "" : major + " "));
}

void offer_older_gcc(const Machine& machine, const BuildSite& site, uint64_t newest, Diagnosis& diagnosis) {
  constexpr uint64_t kOldestOfUse = 9;
  for (uint64_t major = newest; major >= kOldestOfUse && major < 100; --major) {
    std::string c = machine.system.find_program(fmt::format("gcc-{}", major), site.environment),
                cxx = machine.system.find_program(fmt::format("g++-{}", major), site.environment);
    if (c.empty() || cxx.empty()) continue;
    Remedy remedy = set_build_variable(SetVariable::kCCompiler, c, fmt::format("to gcc {}", major));
    remedy.followed_by = {SetVariable{SetVariable::kCxxCompiler, cxx}};
    return diagnosis.offer(std::move(remedy));
  }
  diagnosis.advise(
      fmt::format("install gcc {} and name it in CC and CXX, or use a newer CUDA toolkit", newest));
}

Strings targets_in_arch_list(std::string_view list) {
  Strings targets;
  for (std::string_view entry : words(list, "; "))
    if (std::string target = normalise_gpu(entry.substr(0, entry.find('+'))); !target.empty())
      targets.push_back(target);
  return targets;
}

void offer_other_targets(const BuildSite& site, const Strings& unsupported, Diagnosis& diagnosis) {
  Strings kept;
  auto entries = words(variable(site.environment, "TORCH_CUDA_ARCH_LIST"), "; ");
  for (std::string_view entry : entries)
    if (Strings target = targets_in_arch_list(entry); target.empty() || !has(unsupported, target[0]))
      kept.emplace_back(entry);
  if (!kept.empty() && kept.size() < entries.size())
    diagnosis.offer(
        set_build_variable(SetVariable::kArchList, join(kept, ";"), "to what this nvcc can compile"));
  diagnosis.advise(
      fmt::format("for {}, use a CUDA toolkit that has it, with a torch of the same major; else name your "
                  "GPU alone in TORCH_CUDA_ARCH_LIST",
                  some_of(unsupported)));
}

}  // namespace ldproof
