#include "components/toolkit.h"

#include "base/path.h"
#include "components/catalogue.h"
#include "elf/markers.h"

namespace ldproof {
namespace {

// conda keeps the headers under the name of the target.
std::string read_header(const FileSystem& files, const std::string& home, const std::string& name) {
  for (const char* folder : {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"})
    if (std::optional<std::string> text = files.read(join({home, folder, name}, "/"))) return *text;
  return "";
}

// host_config.h has a line such as `#if __GNUC__ > 15` right above each of its complaints.
std::optional<uint64_t> newest_compiler(std::string_view header, std::string_view complaint,
                                        std::string_view macro) {
  size_t end = header.find(complaint);
  if (end == header.npos) return std::nullopt;
  header = header.substr(0, end);
  auto parts = words(header.substr(std::min(header.rfind("#if"), header.size())), " ()\r\n");
  for (size_t i = 0; i + 2 < parts.size(); ++i)
    if (std::optional<uint64_t> bound = parse_number(parts[i + 2]);
        bound && parts[i] == macro && parts[i + 1].starts_with('>'))
      return *bound - (parts[i + 1] == ">=");
  return std::nullopt;
}

}  // namespace

std::optional<uint64_t> macro_value(std::string_view header, std::string_view name) {
  for (size_t at = 0; (at = header.find(name, at)) != header.npos; ++at) {
    size_t start = header.rfind('\n', at) + 1;
    auto parts = words(header.substr(start, header.find('\n', at) - start), " \t\r#");
    if (parts.size() >= 3 && parts[0] == "define" && parts[1] == name) return parse_number(parts[2]);
  }
  return std::nullopt;
}

std::string nvcc_version(const System& system, const std::string& path) {
  std::string version;
  if (const ElfFile* file = system.elf(path))
    find_marker(*file, ".rodata", "Cuda compilation tools, release ", [&](std::string_view rest) {
      auto parts = words(rest.substr(0, rest.find('\0')), ", V\n");
      if (parts.size() > 1 && is_digit(parts[1][0])) version = parts[1];
      return !version.empty();
    });
  return version;
}

CudaToolkit read_toolkit(const System& system, const std::string& home) {
  CudaToolkit toolkit{home};
  if (system.files.is_file(home + "/bin/nvcc")) toolkit.nvcc = home + "/bin/nvcc";
  toolkit.version = version_prefix(nvcc_version(system, toolkit.nvcc), 2);
  if (toolkit.version.empty())
    toolkit.version = decode_cuda_version(
        macro_value(read_header(system.files, home, "cuda.h"), "CUDA_VERSION").value_or(0));
  std::string hosts = read_header(system.files, home, "crt/host_config.h");
  toolkit.newest_gcc = newest_compiler(hosts, "unsupported GNU version", "__GNUC__");
  toolkit.newest_clang = newest_compiler(hosts, "unsupported clang version", "__clang_major__");
  return toolkit;
}

std::string cuda_home_for_torch(const System& system, const Environment& environment) {
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"})
    if (!variable(environment, name).empty()) return std::string(variable(environment, name));
  if (std::string nvcc = system.find_program("nvcc", environment); !nvcc.empty())
    return dir_name(dir_name(nvcc));
  return system.files.is_folder("/usr/local/cuda") ? "/usr/local/cuda" : "";
}

std::vector<CudaToolkit> installed_toolkits(const System& system, const Strings& sites) {
  Strings homes;
  auto add_within = [&](const std::string& folder, std::string_view start) {
    for (const FolderEntry& entry : system.files.list_starting_with(folder, start))
      homes.push_back(join_path(folder, entry.name));
  };
  for (const std::string& site : sites) {
    homes.push_back(dir_name(dir_name(dir_name(site))));
    add_within(site + "/nvidia", "cu");
  }
  add_within("/usr/local", "cuda");
  add_within("/opt", "cuda");
  homes.emplace_back("/usr");
  std::vector<CudaToolkit> found;
  Strings seen;
  for (const std::string& home : homes)
    if (system.files.is_file(home + "/bin/nvcc") && add_unique(seen, system.files.realpath(home)))
      found.push_back(read_toolkit(system, home));
  return found;
}

}  // namespace ldproof
