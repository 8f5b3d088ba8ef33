#include "base/path.h"
#include "components/components.h"

namespace ldproof {

bool InstalledTorch::exports(std::string_view symbol) const {
  HashedName name(symbol);
  return std::ranges::any_of(libraries,
                             [&](const ElfFile* file) { return file->symbols().find(name).has_value(); });
}

const InstalledTorch& Components::torch_of(std::string_view library) const {
  const FileSystem& files = system_.files;
  std::string folder = dir_name(files.real_entry(library));
  return torches_.get(folder, [&] {
    InstalledTorch torch{.core = join_path(folder, "libtorch_cpu.so")};
    if (!files.is_file(torch.core)) torch.core = join_path(folder, "libc10.so");
    for (const FolderEntry& entry : files.list_starting_with(folder, "lib"))
      if (any_glob_matches("libc10*.so libtorch*.so", entry.name))
        if (const ElfFile* file = system_.elf(join_path(folder, entry.name))) torch.libraries.push_back(file);
    // conda keeps this one with the Python package.
    for (const Database* database : packages_.databases_around(torch.core))
      for (const Claim* claim : database->libraries_with_stem("libtorch_python"))
        if (const ElfFile* file = system_.elf(claim->path)) add_unique(torch.libraries, file);

    std::string recorded = torch_build_value(files, torch.core, "__version__");
    const Package* owner = packages_.environment_owner(torch.core);
    if (const auto& component = identify(torch.core)) torch.version = component->version;
    if (torch.version.empty()) torch.version = recorded;
    if (owner && any_glob_matches("torch pytorch libtorch", owner->name)) torch.version = owner->version;
    for (const std::string& version : {recorded, torch.version})
      if (contains(version, "+")) torch.build = version.substr(version.find('+') + 1);

    std::string cuda_part = join_path(folder, "libc10_cuda.so");
    torch.has_cuda = files.is_file(cuda_part);
    if (auto major = parse_number(version_prefix(torch_build_value(files, torch.core, "cuda"), 1))) {
      torch.cuda = static_cast<int64_t>(*major);
    } else if (torch.has_cuda) {
      torch.cuda = built_for(cuda_part).cuda;
    }
    return torch;
  });
}

const InstalledTorch* Components::torch_around(std::string_view path) const {
  for (const Database* database : packages_.databases_in_reach(path))
    for (const Claim* claim : database->libraries_with_stem("libtorch_cpu"))
      if (any_glob_matches("torch pytorch libtorch", claim->package->name) && system_.elf(claim->path))
        return &torch_of(system_.files.realpath(claim->path));
  return nullptr;
}

}  // namespace ldproof
