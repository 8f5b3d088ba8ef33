#include "inspect/build_flags.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "elf/near_miss.h"
#include "imports/import_path.h"
#include "imports/python_layout.h"

namespace ldproof {
namespace {

std::string find_torch(const System& system, const std::string& place, const Environment& environment) {
  auto is_torch = [&](const std::string& folder) { return system.files.is_file(folder + "/lib/libc10.so"); };
  if (!place.empty() && is_torch(place) && system.files.is_folder(place + "/include/ATen"))
    return system.files.realpath(place);
  ImportPath path = import_path_at(system, place, environment);
  const Strings& folders = path.sites;
  if (path.folders.empty() && !system.files.is_folder(place))
    throw InputError(place.empty() ? "there is no Python on PATH; name one with --python"
                                   : fmt::format("`{}`: no such interpreter or folder", place));
  if (std::string torch = path.find_package(system.files, "torch"); !torch.empty() && is_torch(torch))
    return system.files.realpath(torch);
  throw InputError(
      fmt::format("torch is not installed in {}; name another interpreter or a libtorch folder with --python",
                  folders.empty() ? "`" + place + "`" : some_of(folders)));
}

// The release's CMake package states it, and its headers refuse an older one.
std::string cxx_standard_of_torch(const FileSystem& files, const std::string& torch,
                                  const std::string& prefix) {
  for (auto [path, before] : {std::pair(torch + "/share/cmake/Torch/TorchConfig.cmake", "CXX_STANDARD "),
                              std::pair(prefix + "/share/cmake/Torch/TorchConfig.cmake", "CXX_STANDARD "),
                              std::pair(prefix + "/include/ATen/ATen.h", "#error C++")}) {
    std::string text = files.read(path).value_or("");
    size_t at = text.find(before);
    std::string digits = at == text.npos ? "" : text.substr(at + strlen(before), 2);
    if (parse_number(digits)) return digits;
  }
  throw InputError(
      fmt::format("`{}`: neither TorchConfig.cmake nor ATen.h says which C++ standard it needs", torch));
}

}  // namespace

BuildFlags torch_build_flags(const System& system, const std::string& place, const Environment& environment) {
  const FileSystem& files = system.files;
  BuildFlags flags{find_torch(system, place, environment)};
  // conda and Debian keep the real files in the prefix, and the libraries' own run paths start from there.
  std::string libraries = dir_name(files.realpath(flags.torch + "/lib/libc10.so"));
  std::string prefix = files.is_folder(flags.torch + "/include/ATen") ? flags.torch : dir_name(libraries);
  if (!files.is_folder(prefix + "/include/ATen"))
    throw InputError(fmt::format("`{}` has no C++ headers", flags.torch));
  const Binary& c10 = system.binary(libraries + "/libc10.so");
  if (!c10.elf) throw Malformed(libraries + "/libc10.so", c10.problem);

  StringAbi abi = StringAbi::kOld;
  for (const Symbol& symbol : c10.elf->symbols().exports())
    if (symbol.name.starts_with("_ZN3c10")) abi = std::max(abi, string_abi_of(symbol.name));
  flags.compile = {"-std=c++" + cxx_standard_of_torch(files, flags.torch, prefix), string_abi_flag(abi),
                   "-I" + prefix + "/include", "-I" + prefix + "/include/torch/csrc/api/include"};

  // A GPU back end only registers itself, so --as-needed would drop it. libtorch.so depends on each one.
  flags.link = {"-L" + libraries, "-Wl,-rpath," + libraries, "-Wl,--push-state,--no-as-needed", "-ltorch",
                "-Wl,--pop-state"};
  for (const char* name :
       {"torch_cuda", "torch_hip", "torch_xpu", "torch_cpu", "c10_cuda", "c10_hip", "c10_xpu", "c10"})
    if (files.is_file(fmt::format("{}/lib{}.so", libraries, name)))
      flags.link.push_back(std::string("-l") + name);
  return flags;
}

}  // namespace ldproof
