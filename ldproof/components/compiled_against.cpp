// The traces that a library's headers leave in the code that was compiled with them.
#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "components/components.h"
#include "components/constants.h"
#include "imports/python_layout.h"

namespace ldproof {
namespace {

// The first release whose nccl.h declares each call, newest first.
constexpr std::pair<std::string_view, const char*> kNcclCalls[] = {
    {"ncclCommSuspend", "2.29.7"},
    {"ncclAlltoAll", "2.28.3"},
    {"ncclCommShrink", "2.27.3"},
    {"ncclCommWindowRegister", "2.27.3"},
    {"ncclCommInitRankScalable", "2.23.4"},
    {"ncclCommRegister", "2.19.1"},
    {"ncclCommSplit", "2.18.1"},
    {"ncclCommInitRankConfig", "2.14.3"},
    {"ncclSend", "2.7.3"},
};

bool needs_library(const ElfFile& file, std::string_view stem) {
  const auto& all = file.dynamic().dependencies;
  return std::any_of(all.begin(), all.end(),
                     [&](const Dependency& d) { return LibraryName(d.name).stem == stem; });
}

std::vector<std::string_view> imports_starting_with(const ElfFile& file, std::string_view prefix) {
  std::vector<std::string_view> names;
  for (const Reference& reference : file.relocations().references)
    if (Symbol symbol = file.symbols()[reference.symbol];
        !symbol.defined() && symbol.binding != STB_WEAK && symbol.name.starts_with(prefix))
      names.push_back(symbol.name);
  return names;
}

// NCCL_CONFIG_INITIALIZER puts the header's version right after a magic number. Unoptimised code has the
// three bytes of another instruction in between.
std::string nccl_config_residue(const ElfFile& file) {
  Strings versions;
  for (const char* section : {".rodata", ".data", ".text"}) {
    find_marker(file, section, "\xef\xbe\xfe\xca", [&](std::string_view rest) {
      for (size_t gap : {0, 3}) {
        uint32_t code = rest.size() >= gap + 4 ? Bytes(rest, file.name()).u32(gap) : 0;
        if (code >= 21400 && code < 40000) add_unique(versions, decode_nccl_version(code));
      }
      return false;
    });
  }
  return versions.size() == 1 ? versions[0] : "";
}

std::optional<CompiledAgainst> compiled_against_nccl(const ElfFile& file) {
  if (std::optional<Symbol> getter = file.symbols().find("_ZN5torch4cuda4nccl7versionEv")) {
    uint64_t code = returned_constant(file, *getter).value_or(0);
    std::string version = code >> 32 ? fmt::format("{}.{}.{}", code >> 32, code >> 16 & 0xffff, code & 0xffff)
                                     : decode_nccl_version(code);
    if (!version.empty()) return CompiledAgainst{"nccl", version, "constant in torch::cuda::nccl::version()"};
  }
  if (!needs_library(file, "libnccl")) return std::nullopt;
  if (std::string version = nccl_config_residue(file); !version.empty())
    return CompiledAgainst{"nccl", version, "NCCL_CONFIG_INITIALIZER"};
  std::string macro;
  find_marker(file, ".debug_str", "NCCL_VERSION_CODE ", [&](std::string_view rest) {
    macro = decode_nccl_version(parse_number(rest.substr(0, rest.find('\0'))).value_or(0));
    return !macro.empty();
  });
  if (!macro.empty()) return CompiledAgainst{"nccl", macro, "NCCL_VERSION_CODE in the debug information"};
  auto imports = imports_starting_with(file, "nccl");
  for (auto [call, since] : kNcclCalls)
    if (has(imports, call)) return CompiledAgainst{"nccl", since, fmt::format("it calls {}", call), true};
  return std::nullopt;
}

// nvJitLink.h renames each call after the toolkit: __nvJitLinkCreate_13_0.
std::optional<CompiledAgainst> compiled_against_nvjitlink(const ElfFile& file) {
  if (!needs_library(file, "libnvJitLink")) return std::nullopt;
  for (std::string_view name : imports_starting_with(file, "__nvJitLinkCreate_"))
    if (auto parts = words(name, "_"); parts.size() == 3)
      return CompiledAgainst{"nvjitlink", fmt::format("{}.{}", parts[1], parts[2]),
                             fmt::format("it calls {}", name)};
  return std::nullopt;
}

// The quoted dotted number on the first line that has the key: `{"CUDNN_VERSION", "9.10.2"},`.
std::string recorded_version(std::string_view text, std::string_view key) {
  for (std::string_view line : split(text, "\n"))
    if (auto parts = split(line, "\"");
        parts.size() > 3 && parts[1] == key && !parts[3].empty() && is_digit(parts[3][0]))
      return std::string(parts[3]);
  return "";
}

void add_torch_build(const FileSystem& files, const ElfFile& file, const std::string& realpath,
                     std::vector<CompiledAgainst>& found) {
  std::string record =
      files.read(dir_name(dir_name(realpath)) + "/include/caffe2/core/macros.h").value_or("");
  auto add = [&](const char* name, const char* key, std::string_view hook, VersionDecoder decode) {
    if (std::string version = recorded_version(record, key); !version.empty())
      return found.push_back({name, version, "caffe2/core/macros.h"});
    std::optional<Symbol> function = StaticSymbols(file).find(hook);
    if (std::string version = function ? decode(returned_constant(file, *function).value_or(0)) : "";
        !version.empty())
      found.push_back({name, version, "constant in at::cuda::detail::CUDAHooks"});
  };
  add("cudart", "CUDA_VERSION", "_ZNK2at4cuda6detail9CUDAHooks13versionCUDARTEv", decode_cuda_version);
  add("cudnn", "CUDNN_VERSION", "_ZNK2at4cuda6detail9CUDAHooks12versionCuDNNEv", decode_cudnn_version);
}

}  // namespace

const std::vector<CompiledAgainst>& Components::compiled_against(std::string_view path) const {
  const ElfFile* file = system_.elf(path);
  return compiled_against_.get(file ? system_.files.status(path).id : FileId(), [&] {
    std::vector<CompiledAgainst> found;
    if (!file) return found;
    try {
      for (auto read : {compiled_against_nccl, compiled_against_nvjitlink})
        if (auto version = read(*file)) found.push_back(*version);
      if (file->soname() == "libtorch_cuda.so")
        add_torch_build(system_.files, *file, system_.files.realpath(path), found);
    } catch (const Malformed&) {
      // What was read before the damage still holds.
    }
    return found;
  });
}

std::string torch_build_value(const FileSystem& files, const std::string& library, std::string_view name) {
  std::string prefix = dir_name(dir_name(files.realpath(library)));
  Strings folders = {prefix};
  // conda keeps the libraries in PREFIX/lib, apart from the Python package.
  for (const std::string& site : site_folders(files, prefix)) folders.push_back(site + "/torch");
  for (const std::string& folder : folders) {
    std::string text = files.read(folder + "/version.py").value_or("");
    for (std::string_view line : split(text, "\n"))
      if (auto parts = split(line, "'\""); parts.size() >= 3 && split(line, " :=")[0] == name)
        return std::string(parts[1]);
  }
  return "";
}

}  // namespace ldproof
