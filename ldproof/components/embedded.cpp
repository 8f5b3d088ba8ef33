#include "components/embedded.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "components/constants.h"

namespace ldproof {
namespace {

// Other texts start with "NCCL version" too, but only the banner goes on with a number and "+cuda".
std::string nccl_banner_version(const ElfFile& file) {
  std::string version;
  find_marker(file, ".rodata", "NCCL version ", [&](std::string_view rest) {
    std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
    if (glob_matches("?*.?*.?*", number) && rest.substr(number.size()).starts_with("+cuda")) version = number;
    return !version.empty();
  });
  return version;
}

// The runtime's table of error names is there, and no shared runtime is asked for.
bool holds_cudart(const ElfFile& file) {
  const auto& needs = file.dynamic().dependencies;
  if (std::any_of(needs.begin(), needs.end(),
                  [](const Dependency& d) { return d.name.starts_with("libcudart"); }))
    return false;
  bool has_names = false, opens_driver = false;
  find_marker(file, ".rodata", "cudaErrorInsufficientDriver",
              [&](std::string_view) { return has_names = true; });
  if (has_names)
    find_marker(file, ".rodata", "libcuda.so.1", [&](std::string_view) { return opens_driver = true; });
  return opens_driver;
}

std::string static_cudart_version(const ElfFile& file, const std::optional<Component>& own) {
  Strings versions;
  for (uint64_t constant : unnamed_getter_constants(file)) {
    // The file's own version function may have the same shape, as cuFFT's has.
    bool is_own = own && own->version ==
                             fmt::format("{}.{}.{}", constant / 1000, constant % 1000 / 100, constant % 100);
    if (constant >= 9000 && constant < 20000 && constant % 1000 < 100 && constant % 10 == 0 && !is_own)
      add_unique(versions, decode_cuda_version(constant));
  }
  return versions.size() == 1 ? versions[0] : "";
}

}  // namespace

std::vector<Component> embedded_components(const ElfFile& file, const std::optional<Component>& own) {
  std::vector<Component> found;
  std::string name = own ? own->name : "";
  try {
    if (name != "nccl")
      if (std::string version = nccl_banner_version(file); !version.empty())
        found.push_back({"nccl", version, fmt::format("string \"NCCL version {}+cuda\"", version)});
    if (name != "cudart" && name != "cuda-driver" && holds_cudart(file))
      found.push_back(
          {"cudart", static_cudart_version(file, own), "the runtime's error names and version function"});
  } catch (const Malformed&) {
    // What was read before the damage still holds.
  }
  return found;
}

}  // namespace ldproof
