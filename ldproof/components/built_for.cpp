#include "base/error.h"
#include "base/path.h"
#include "components/components.h"
#include "components/embedded.h"
#include "components/torch_symbols.h"
#include "elf/demangle.h"
#include "elf/markers.h"
#include "elf/near_miss.h"
#include "packages/nvidia_wheels.h"

namespace ldproof {
namespace {

using ImportedNames = std::vector<std::string_view>;

bool has_constant_text(const ElfFile& file, std::string_view text) {
  bool found = false;
  find_marker(file, ".rodata", text, [&](std::string_view) { return found = true; });
  return found;
}

// NumPy's header compiles a check of the ABI into each user. A Cython module that never calls it still checks
// the size of `numpy.dtype`, and holds the texts of NumPy's .pxd file. Both name `numpy._core` from NumPy 2
// on.
std::optional<int64_t> read_numpy_abi(const ElfFile& file) {
  if (!has(file.imports(), "PyImport_ImportModule")) return std::nullopt;
  std::set<int64_t> majors;
  find_marker(file, ".rodata", "numpy.", [&](std::string_view rest) {
    if (rest.starts_with("_core._multiarray_umath") || rest.starts_with("_core.multiarray")) majors.insert(2);
    if (rest.starts_with("core._multiarray_umath") || rest.starts_with("core.multiarray")) majors.insert(1);
    return majors.contains(2);
  });
  if (majors.empty()) return std::nullopt;
  bool checks_abi = has_constant_text(file, "module compiled against ABI version") ||
                    (has_constant_text(file, "multiarray failed to import") &&
                     has_constant_text(file, "size changed, may indicate binary incompatibility"));
  if (!checks_abi) return std::nullopt;
  return *majors.rbegin();
}

// A file may hold code of both ABIs, so its calls into torch come first.
std::optional<bool> read_string_abi(const ImportedNames& imports) {
  bool uses_old = false, uses_new = false;
  for (std::string_view name : imports) {
    if (!is_mangled(name)) continue;
    bool is_new = string_abi_of(name) == StringAbi::kNew;
    if (is_torch_symbol(name) && (is_new || contains(demangle(name), "std::string"))) return is_new;
    uses_new |= is_new;
    uses_old |= name.starts_with("_ZNSs") || name.starts_with("_ZNKSs");
  }
  if (uses_old == uses_new) return std::nullopt;
  return uses_new;
}

std::optional<int64_t> read_cuda_major(const ElfFile& file, bool is_known_component) {
  if (std::optional<int64_t> own = cuda_major_of(file.soname())) return own;
  for (const Dependency& dependency : file.dynamic().dependencies)
    if (std::optional<int64_t> major = cuda_major_of(dependency.name)) return major;
  // Looking for a static runtime reads the code, of which NVIDIA's own libraries have hundreds of megabytes.
  if (is_known_component || !file.section(".nv_fatbin")) return std::nullopt;
  for (const Component& part : embedded_components(file, Component{"nccl"}))
    if (std::optional<uint64_t> major = parse_number(version_prefix(part.version, 1)))
      return static_cast<int64_t>(*major);
  return std::nullopt;
}

// The table knows only PyPI's releases. Where the installed torch has every symbol, its release belongs too.
void admit_installed_torch(TorchRange& range, const InstalledTorch& torch, const ImportedNames& imports) {
  if (torch.version.empty() || range.holds(torch.version)) return;
  auto is_lacking = [&](std::string_view name) { return is_in_torch_table(name) && !torch.exports(name); };
  if (std::ranges::any_of(imports, is_lacking)) return;
  if (range.starts_after(torch.version)) range.min = version_prefix(torch.version, 2);
  if (range.ends_before(torch.version)) range.max = version_prefix(torch.version, 2);
}

}  // namespace

std::optional<int64_t> Components::numpy_abi(std::string_view path) const {
  const ElfFile* file = system_.elf(path);
  if (!file) return std::nullopt;
  return numpy_abis_.get(system_.files.status(path).id, [&]() -> std::optional<int64_t> {
    try {
      return read_numpy_abi(*file);
    } catch (const Malformed&) {
      return std::nullopt;
    }
  });
}

const BuiltFor& Components::built_for(std::string_view path) const {
  return built_for_.get(std::string(path), [&] {
    BuiltFor built;
    const ElfFile* file = system_.elf(path);
    if (!file) return built;
    try {
      const ComponentRule* known = rule(path);
      built.cuda = read_cuda_major(*file, known != nullptr);
      ImportedNames imports = file->imports();
      built.cxx11_abi = read_string_abi(imports);
      built.numpy = numpy_abi(path);
      if (!known || known->family != "torch") built.torch = date_by_torch_symbols(imports);
      if (const InstalledTorch* torch = built.torch ? torch_around(path) : nullptr)
        admit_installed_torch(*built.torch, *torch, imports);
    } catch (const Malformed&) {
      // What was read before the damage still holds.
    }
    return built;
  });
}

}  // namespace ldproof
