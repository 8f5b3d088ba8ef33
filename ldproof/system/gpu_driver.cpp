#include "system/gpu_driver.h"

namespace ldproof {
namespace {

// The driver publishes a GPU's name, but not its compute capability. The first row that matches a word wins.
constexpr std::pair<std::string_view, const char*> kGpuModels[] = {
    {"GB10", "sm_121"},
    {"Blackwell", "sm_120"},
    {"B300 GB300", "sm_103"},
    {"B100 B200 GB200", "sm_100"},
    {"H100 H200 H800 H20 GH200", "sm_90"},
    {"Ada L4 L20 L40 L40S", "sm_89"},
    {"A100 A800 A30", "sm_80"},
    {"A10 A10G A16 A2 A40 A2000 A4000 A4500 A5000 A5500 A6000", "sm_86"},
    {"T4 T4G", "sm_75"},
    {"V100 V100S", "sm_70"},
    {"P40 P4", "sm_61"},
    {"P100", "sm_60"},
};
constexpr std::pair<std::string_view, const char*> kGeForceModels[] = {
    {"50?0", "sm_120"}, {"40?0", "sm_89"}, {"30?0", "sm_86"}, {"20[678]0 16?0", "sm_75"}, {"10?0", "sm_61"}};

std::string target_of_model(std::string_view model) {
  auto parts = words(model, " \t\r-");
  auto look_up = [&](const auto& table) -> std::string {
    for (auto [names, target] : table)
      for (std::string_view part : parts)
        if (any_glob_matches(names, part)) return target;
    return "";
  };
  return has(parts, "GeForce") ? look_up(kGeForceModels) : look_up(kGpuModels);
}

// The open and the proprietary module word the line differently, so take its first dotted number.
std::string first_dotted_number(std::string_view text) {
  for (std::string_view word : words(text.substr(0, text.find('\n'))))
    if (glob_matches("[0-9]*.*[0-9]", word) && word.find_first_not_of("0123456789.") == word.npos)
      return std::string(word);
  return "";
}

}  // namespace

std::optional<KernelDriver> read_kernel_driver(const FileSystem& files) {
  for (const char* path : {"/proc/driver/nvidia/version", "/sys/module/nvidia/version"}) {
    KernelDriver driver{first_dotted_number(files.read(path).value_or("")), path};
    if (driver.version.empty()) continue;
    const std::string folder = "/proc/driver/nvidia/gpus/";
    for (const FolderEntry& entry : files.list(folder)) {
      std::string information = files.read(folder + entry.name + "/information").value_or("");
      for (std::string_view line : words(information, "\n"))
        if (line.starts_with("Model:"))
          driver.gpus.push_back({std::string(trim(line.substr(6))), target_of_model(line.substr(6))});
    }
    return driver;
  }
  return std::nullopt;
}

// The branch that came with each toolkit, from the CUDA release notes.
CudaSupport cuda_supported_by(std::string_view driver_version) {
  constexpr std::pair<uint64_t, const char*> kBranches[] = {
      {595, "13.2"}, {590, "13.1"}, {580, "13.0"}, {575, "12.9"}, {570, "12.8"}, {565, "12.7"}, {560, "12.6"},
      {555, "12.5"}, {550, "12.4"}, {545, "12.3"}, {535, "12.2"}, {530, "12.1"}, {525, "12.0"}, {520, "11.8"},
      {515, "11.7"}, {510, "11.6"}, {495, "11.5"}, {470, "11.4"}, {465, "11.3"}, {460, "11.2"}, {455, "11.1"},
      {450, "11.0"}, {440, "10.2"}, {418, "10.1"}, {410, "10.0"}};
  uint64_t branch = parse_number(driver_version.substr(0, driver_version.find('.'))).value_or(0);
  for (auto [first, cuda] : kBranches)
    if (branch >= first) return {cuda, branch > kBranches[0].first};
  return {};
}

std::string oldest_driver_for(std::string_view cuda_version) {
  std::string_view major = cuda_version.substr(0, cuda_version.find('.'));
  return major == "13" ? "580" : major == "12" ? "525" : major == "11" ? "450" : major == "10" ? "410" : "";
}

}  // namespace ldproof
