#include "inspect/installed.h"

#include <fmt/core.h>

#include <set>

#include "base/path.h"
#include "components/constants.h"
#include "components/toolkit.h"
#include "imports/import_path.h"
#include "imports/python_layout.h"
#include "system/folder_walk.h"
#include "system/gpu_driver.h"

namespace ldproof {
namespace {

constexpr std::string_view kCopyNames =
    "libnccl.so* libnccl-????????.so* librccl.so* libcudart.so* libcudart-*.so* libcudnn.so* libcuda.so* "
    "libtorch_cpu.so";

class Survey {
 public:
  Survey(const Machine& machine, const Environment& environment, Evidence& evidence)
      : machine_(machine), files_(machine.files), environment_(environment), evidence_(evidence) {
    for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "NCCL_HOME", "NCCL_ROOT"})
      if (!variable(environment, name).empty()) prefixes_.emplace_back(variable(environment, name));
    if (std::string nvcc = machine.system.find_program("nvcc", environment); !nvcc.empty())
      prefixes_.push_back(dir_name(dir_name(files_.realpath(nvcc))));
    prefixes_.insert(prefixes_.end(), {"/usr/local/cuda", "/usr/local", "/usr"});
    for (const ProcessReport& process : evidence.report.processes) {
      for (const auto* objects : {&process.objects, &process.rolled_back})
        for (const ObjectReport& object : *objects)
          if (object.on_disk.empty()) seen_.insert(files_.status(object.realpath).id);
    }
    for (const ProcessReport& process : evidence.report.processes)
      for (const auto* objects : {&process.objects, &process.rolled_back})
        for (const ObjectReport& object : *objects) add_surroundings(object);
  }

  void add_toolkits() {
    for (const std::string& prefix : prefixes_) {
      add_nvcc(join_path(prefix, "bin/nvcc"));
      for (const char* folder : {"include/", "include/x86_64-linux-gnu/", "include/aarch64-linux-gnu/"}) {
        std::string path = join_path(prefix, folder);
        add_header("cudart", path + "cuda_runtime_api.h", {"CUDART_VERSION"});
        add_header("nccl", path + "nccl.h", {"NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"});
        add_header("cudnn", path + "cudnn_version.h", {"CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"});
      }
    }
  }

  void add_copies(const Strings& asked) {
    constexpr size_t kMostFolders = 30000;
    for (const ProcessReport& process : evidence_.report.processes)
      if (process.driver_library) add_copy(process.driver_library->path, true);
    const LdCache& cache = machine_.system.cache("/etc/ld.so.cache");
    for (std::string_view folder : words(variable(environment_, "LD_LIBRARY_PATH"), ":"))
      search({std::string(folder)}, 1);
    for (size_t i = 0; i < cache.size(); ++i)
      if (any_glob_matches(kCopyNames, cache[i].name)) add_copy(std::string(cache[i].path));
    for (std::string& problem : search(asked, SIZE_MAX).unreadable)
      evidence_.report.unreadable.push_back(std::move(problem));
    Strings usual = prefixes_;
    if (const std::optional<PythonReport>& python = evidence_.report.python)
      for (const std::string& folder : python->path)
        if (folder.ends_with("-packages")) usual.insert(usual.begin(), folder);
    usual.insert(usual.end(), {"/opt", "/srv", std::string(variable(environment_, "VIRTUAL_ENV")),
                               std::string(variable(environment_, "HOME"))});
    Walk walk = search(usual, kMostFolders);
    if (!walk.unreadable.empty())
      evidence_.gaps.push_back(
          {Gap::kCaveat, "", "the search for other copies left out " + some_of(walk.unreadable)});
    if (walk.was_cut_short) evidence_.gaps.push_back({.kind = Gap::kSearchCutShort, .count = kMostFolders});
  }

 private:
  LayerReport& add_row(const std::string& component, Layer layer, const std::string& version,
                       const std::string& source) {
    return evidence_.added_layers.emplace_back(layer_row(component, layer, version, source));
  }

  void add_surroundings(const ObjectReport& object) {
    if (!object.on_disk.empty() || !any_glob_matches(kCopyNames, object.soname)) return;
    add_unique(prefixes_, dir_name(dir_name(object.realpath)));
    add_requirements(object);
    for (const CandidateReport& other : object.unconsidered) add_copy(other.path);
    for (const std::string& other : object.shadows) add_copy(other);
  }

  bool is_new_file(const std::string& path) {
    return files_.is_file(path) && seen_.insert(files_.status(path).id).second;
  }

  void add_nvcc(const std::string& path) {
    // A script of that name only passes the call on.
    if (machine_.system.elf(path) && is_new_file(path))
      add_row("cudart", Layer::kToolkit, nvcc_version(machine_.system, path), path);
  }

  void add_header(const char* component, const std::string& path, const Strings& macros) {
    if (!is_new_file(path)) return;
    std::string text = files_.read(path).value_or("");
    Strings parts;
    for (const std::string& macro : macros)
      if (auto value = macro_value(text, macro))
        parts.push_back(macros.size() == 1 ? decode_cuda_version(*value) : std::to_string(*value));
    add_row(component, Layer::kHeader, parts.size() == macros.size() ? join(parts, ".") : "", path);
  }

  void add_requirements(const ObjectReport& object) {
    if (object.soname != "libtorch_cpu.so") return;
    if (std::string cuda = torch_build_value(files_, object.realpath, "cuda"); !cuda.empty())
      add_row("cudart", Layer::kCompiledAgainst, cuda, "torch/version.py");
    const Package* torch = machine_.packages.environment_owner(object.realpath);
    if (!torch) return;
    for (const Requirement& requirement : machine_.packages.requirements(*torch))
      for (const char* name : {"nccl", "cudnn"})
        if (contains(requirement.name, name) && !contains(requirement.name, "frontend") &&
            !requirement.only_for_extra)
          add_row(name, Layer::kRequired, requirement.versions,
                  torch->label() + " requires " + requirement.name);
  }

  void add_copy(const std::string& path, bool is_on_path = false) {
    const auto& component = is_new_file(path) ? machine_.components.identify(path) : std::nullopt;
    if (!component) return;
    bool is_stub = machine_.components.is_stub(path);
    // A toolkit's compat folder counts only where a process finds it.
    bool is_driver =
        component->name == "cuda-driver" && !is_stub && (is_on_path || !contains(path, "/compat/"));
    LayerReport& row = add_row(component->name, is_driver ? Layer::kUserModeDriver : Layer::kOtherCopy,
                               component->version, path);
    row.kind = "on-disk";
    if (is_stub) row.remark = "a link-time stub";
    // What `dpkg -l` shows is often this one, and not the copy that runs.
    const Package* owner = is_stub ? nullptr : machine_.packages.owner(path).package;
    if (owner && owner->manager != "pip" && owner->manager != "conda")
      add_row(component->name, Layer::kOtherPackage, owner->version,
              fmt::format("{} ({})", owner->name, owner->manager));
  }

  // In site-packages, only a few packages bring GPU libraries along; sources and data never do.
  static bool may_hold_copies(const std::string& parent, const std::string& name) {
    if (parent.ends_with("-packages"))
      return any_glob_matches("nvidia* torch* *.libs *cuda* *nccl* jax* tensorflow* cupy*", name);
    if (glob_matches("*/lib*/python[23]*", parent) && base_name(parent).starts_with("python"))
      return name.ends_with("-packages");
    return !any_glob_matches("include share doc __pycache__ .git node_modules ccache *.dist-info *.dir",
                             name) &&
           !(parent == "/" && any_glob_matches("proc sys dev", name));
  }

  Walk search(const Strings& starts, size_t limit) {
    Walk walk = walk_folders(files_, starts, {.enters = may_hold_copies, .most_folders = limit});
    for (const std::string& folder : walk.folders)
      for (const FolderEntry& entry : files_.list_starting_with(folder, "lib"))
        if (any_glob_matches(kCopyNames, entry.name))
          add_copy(files_.realpath(join_path(folder, entry.name)));
    return walk;
  }

  const Machine& machine_;
  const FileSystem& files_;
  const Environment& environment_;
  Evidence& evidence_;
  Strings prefixes_;
  std::set<FileId> seen_;
};

}  // namespace

void add_installed_layers(const Machine& machine, const Environment& environment, const Strings& folders,
                          Evidence& evidence) {
  if (!read_kernel_driver(machine.files)) {
    evidence.added_layers.push_back(
        layer_row("cuda-driver", Layer::kKernelDriver, "", "/proc/driver/nvidia/version"));
    evidence.added_layers.back().remark = "no NVIDIA kernel module is loaded";
  }
  Survey survey(machine, environment, evidence);
  survey.add_toolkits();
  survey.add_copies(folders);
}

std::string installed_torch(const Machine& machine, const Environment& environment,
                            const std::string& python) {
  std::string torch =
      import_path_at(machine.system, python, environment).find_package(machine.files, "torch");
  for (const FolderEntry& entry : machine.files.list_starting_with(torch, "_C."))
    if (entry.name.ends_with(".so")) return join_path(torch, entry.name);
  return "";
}

}  // namespace ldproof
