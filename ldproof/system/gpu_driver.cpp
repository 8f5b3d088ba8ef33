#include "system/gpu_driver.h"

#include "base/path.h"
#include "system/gpu_models.h"

namespace ldproof {
namespace {

// The open and the proprietary module word the line differently, so take its first dotted number.
std::string first_dotted_number(std::string_view text) {
  for (std::string_view word : words(text.substr(0, text.find('\n'))))
    if (glob_matches("[0-9]*.*[0-9]", word) && word.find_first_not_of("0123456789.") == word.npos)
      return std::string(word);
  return "";
}

// In the order of their PCI addresses.
std::vector<Gpu> read_gpus(const FileSystem& files) {
  const std::string folder = "/proc/driver/nvidia/gpus/";
  std::vector<Gpu> gpus;
  for (const FolderEntry& entry : files.list(folder)) {
    Gpu gpu;
    std::string information = files.read(folder + entry.name + "/information").value_or("");
    for (std::string_view line : words(information, "\n")) {
      if (line.starts_with("Model:")) gpu.model = trim(line.substr(6));
      if (line.starts_with("GPU UUID:")) gpu.uuid = trim(line.substr(9));
    }
    std::string device = files.read("/sys/bus/pci/devices/" + entry.name + "/device").value_or("");
    uint64_t id = device.starts_with("0x") ? parse_number(trim(device).substr(2), 16).value_or(0) : 0;
    gpu.target = target_of_gpu(gpu.model, id);
    if (!gpu.model.empty()) gpus.push_back(std::move(gpu));
  }
  return gpus;
}

// gVisor and WSL2 have no version file. The libraries that they put in place are of the host's release.
std::optional<KernelDriver> driver_by_its_libraries(const FileSystem& files) {
  for (const char* folder : driver_folders()) {
    std::string path = files.realpath(join_path(folder, "libcuda.so.1"));
    if (!files.status(path).size) continue;
    if (folder == std::string_view(kWslDriverFolder))
      for (const FolderEntry& entry : files.list_starting_with(folder, "libnvidia-gpucomp.so."))
        path = join_path(folder, entry.name);
    std::string version(LibraryName(path).version);
    if (!is_driver_release(version) || contains(path, "/compat/")) return std::nullopt;
    return KernelDriver{version, path};
  }
  return std::nullopt;
}

}  // namespace

// JetPack 5 writes its own release, such as 35.4.1, and Jetson's library is libcuda.so.1.1.
bool is_driver_release(std::string_view version) {
  return version.find_first_not_of("0123456789.") == version.npos && compare_versions(version, "100") >= 0;
}

std::span<const char* const> driver_folders() {
  static constexpr const char* kFolders[] = {
      kWslDriverFolder,          "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64",
      "/usr/local/nvidia/lib64", "/.singularity.d/libs",      "/run/opengl-driver/lib",     "/usr/lib"};
  return kFolders;
}

std::optional<KernelDriver> read_kernel_driver(const FileSystem& files) {
  for (const char* path : {"/proc/driver/nvidia/version", "/sys/module/nvidia/version"}) {
    std::string version = first_dotted_number(files.read(path).value_or(""));
    if (is_driver_release(version)) return KernelDriver{version, path, read_gpus(files)};
    if (!version.empty()) return std::nullopt;
  }
  return driver_by_its_libraries(files);
}

// The branch that came with each toolkit, from the CUDA release notes. 540 is Jetson's alone.
CudaSupport cuda_supported_by(std::string_view driver_version) {
  constexpr std::pair<std::string_view, const char*> kBranches[] = {
      {"595", "13.2"}, {"590", "13.1"}, {"580", "13.0"}, {"575", "12.9"}, {"570", "12.8"},   {"565", "12.7"},
      {"560", "12.6"}, {"555", "12.5"}, {"550", "12.4"}, {"545", "12.3"}, {"540.4", "12.6"}, {"535", "12.2"},
      {"530", "12.1"}, {"525", "12.0"}, {"520", "11.8"}, {"515", "11.7"}, {"510", "11.6"},   {"495", "11.5"},
      {"470", "11.4"}, {"465", "11.3"}, {"460", "11.2"}, {"455", "11.1"}, {"450", "11.0"},   {"440", "10.2"},
      {"418", "10.1"}, {"410", "10.0"}};
  for (auto [first, cuda] : kBranches)
    if (compare_versions(driver_version, first) >= 0)
      return {cuda, compare_versions(version_prefix(driver_version, 1), kBranches[0].first) > 0};
  return {};
}

// Before CUDA 11, each minor release needed its own driver.
std::string oldest_driver_for(std::string_view cuda_version) {
  constexpr std::pair<std::string_view, const char*> kFloors[] = {
      {"13", "580"}, {"12", "525"}, {"11", "450"}, {"10.2", "440"}, {"10.1", "418"}, {"10", "410"}};
  for (auto [cuda, driver] : kFloors)
    if (version_prefix(cuda_version, contains(cuda, ".") ? 2 : 1) == cuda) return driver;
  return "";
}

}  // namespace ldproof
