#include "packages/nvidia_wheels.h"

#include <fmt/core.h>

#include "base/path.h"

namespace ldproof {
namespace {

constexpr int64_t kOldestCuda = 11;

struct NvidiaRow {
  std::string_view stems;  // globs
  std::string_view wheel;  // after "nvidia-"
  int soname_majors[3];    // under CUDA 11, 12 and 13; 0 where there is no such wheel
  bool is_in_toolkit;      // from CUDA 13 on, such a wheel has no suffix and they all share one folder
};

constexpr NvidiaRow kNvidiaRows[] = {
    {"libcudart", "cuda-runtime", {11, 12, 13}, true},
    {"libcublas libcublasLt libnvblas", "cublas", {11, 12, 13}, true},
    {"libnvrtc", "cuda-nvrtc", {11, 12, 13}, true},
    {"libcupti", "cuda-cupti", {11, 12, 13}, true},
    {"libnvJitLink", "nvjitlink", {0, 12, 13}, true},
    {"libcufft libcufftw", "cufft", {10, 11, 12}, true},
    {"libcurand", "curand", {10, 10, 10}, true},
    {"libcusolver libcusolverMg", "cusolver", {11, 11, 12}, true},
    {"libcusparse", "cusparse", {11, 12, 12}, true},
    {"libnvjpeg", "nvjpeg", {11, 12, 13}, true},
    {"libnppc libnppi* libnpps", "npp", {11, 12, 13}, true},
    {"libnccl", "nccl", {2, 2, 2}, false},
    {"libcudnn libcudnn_*", "cudnn", {9, 9, 9}, false},
    {"libcudnn libcudnn_*", "cudnn", {8, 8, 0}, false},
    {"libnvshmem_host", "nvshmem", {0, 3, 3}, false},
};

// auditwheel makes libcudart-1a2b3c4d.so.12 of it, and torchvision's build libcudart.1a2b3c4d.so.12.
std::vector<std::pair<const NvidiaRow*, int64_t>> toolkits_with(std::string_view soname) {
  LibraryName name(soname);
  std::vector<std::pair<const NvidiaRow*, int64_t>> found;
  if (!name.stem.starts_with("libcu") && !name.stem.starts_with("libn")) return found;
  std::string_view stem = name.stem.substr(0, name.stem.find_first_of("-."));
  for (const NvidiaRow& row : kNvidiaRows)
    for (int64_t i = 0; i < std::ssize(row.soname_majors); ++i)
      if (row.soname_majors[i] && std::to_string(row.soname_majors[i]) == name.major() &&
          any_glob_matches(row.stems, stem))
        found.emplace_back(&row, kOldestCuda + i);
  return found;
}

}  // namespace

std::optional<int64_t> cuda_major_of(std::string_view soname) {
  auto toolkits = toolkits_with(soname);
  if (toolkits.size() == 1) return toolkits[0].second;
  // The runtime has its toolkit's number, also in releases that have no wheel here.
  LibraryName name(soname);
  std::optional<uint64_t> major = parse_number(name.major());
  if (major && any_glob_matches("libcudart libcudart[-.]*", name.stem)) return static_cast<int64_t>(*major);
  return std::nullopt;
}

std::optional<NvidiaWheel> nvidia_wheel_for(std::string_view soname, std::optional<int64_t> cuda) {
  auto toolkits = toolkits_with(soname);
  if (toolkits.size() > 1)
    std::erase_if(toolkits, [&](const auto& toolkit) { return toolkit.second != cuda; });
  if (toolkits.empty() || LibraryName(soname).stem.find_first_of("-.") != soname.npos) return std::nullopt;
  auto [row, major] = toolkits[0];
  std::string folder(row->wheel);
  std::ranges::replace(folder, '-', '_');
  NvidiaWheel wheel{fmt::format("nvidia-{}-cu{}", row->wheel, major), "nvidia/" + folder + "/lib", "", major};
  if (row->is_in_toolkit && major >= 13)
    wheel = {fmt::format("nvidia-{}", row->wheel), fmt::format("nvidia/cu{}/lib", major), "", major};
  wheel.specification = wheel.name;
  // These names go on through several majors of the SONAME.
  if (row->wheel == "cudnn" || (row->is_in_toolkit && major >= 13))
    wheel.specification += fmt::format("=={}.*", LibraryName(soname).major());
  return wheel;
}

}  // namespace ldproof
