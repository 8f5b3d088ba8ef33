// A binary that was built for another torch than the one that it gets.
#include "components/torch_symbols.h"
#include "rules/misfit/misfit.h"

namespace ldproof {
namespace {

std::vector<ObjectId> torch_libraries_of(const RuleContext& c, ObjectId requester) {
  std::vector<ObjectId> libraries = c.process.closure_of(requester);
  for (const char* name : {"libtorch_cpu.so", "libc10.so"}) libraries.push_back(c.process.loaded(name));
  std::erase_if(libraries, [&](ObjectId id) {
    return id == kNoObject || !c.process[id].elf || c.family_or_owner_of(id) != "torch";
  });
  return libraries;
}

// Stable-ABI binaries name no library of torch's, and take its functions from the global scope.
const InstalledTorch* torch_serving(const RuleContext& c, ObjectId requester) {
  std::vector<ObjectId> libraries = torch_libraries_of(c, requester);
  if (libraries.empty()) return c.machine.components.torch_around(c.process[requester].lookup_path);
  return &c.machine.components.torch_of(c.process[libraries[0]].realpath);
}

// The one that a user installs; conda keeps the libraries in another.
const Package* package_of_torch(const RuleContext& c, const InstalledTorch& torch) {
  const Package* owner = c.machine.packages.environment_owner(torch.core);
  if (!owner || !is_torch_package(*owner)) return nullptr;
  const Package* python = c.machine.packages.installed_beside(*owner, "pytorch");
  return python && owner->manager == "conda" ? python : owner;
}

// A pin is sharper than the symbols, unless they contradict it.
std::string release_text(const TorchMisfit& misfit, const std::vector<BrokenPin>& pins) {
  if (!pins.empty() && pins[0].requirement.is_exact()) {
    std::string_view pinned = pins[0].requirement.first_bound();
    bool is_of_same_minor = version_prefix(pinned, 2) == version_prefix(misfit.torch->version, 2);
    if (is_of_same_minor) return std::string(pinned);
    if (!misfit.release || misfit.release->holds(pinned)) return version_prefix(pinned, 2);
  }
  return misfit.release ? misfit.release->text() : "";
}

std::string headline_for(const std::string& user, const TorchMisfit& misfit, const std::string& release) {
  const InstalledTorch& torch = *misfit.torch;
  Strings wanted, found = {"torch " + (torch.version.empty() ? "of an unknown release" : torch.version)};
  if (!release.empty()) wanted.push_back("torch " + release);
  if (misfit.needs_cuda_build) {
    wanted.emplace_back("torch's CUDA build");
    found[0] += ", without CUDA";
  } else if (misfit.cuda) {
    wanted.push_back(fmt::format("CUDA {}", *misfit.cuda));
    found.push_back(fmt::format("CUDA {}", *torch.cuda));
  }
  if (misfit.has_other_string_abi && release.empty())
    wanted.emplace_back("a torch with the other `std::string` ABI");
  if (wanted.empty()) wanted.emplace_back("another torch");
  return fmt::format("{} was built for {}; this environment has {}", user, join(wanted, " and "),
                     join(found, " and "));
}

// PyTorch's index has the same release of its companions for each CUDA and for the CPU.
std::optional<Remedy> install_matching_build(const RuleContext& c, const Package& owner,
                                             const InstalledTorch& torch) {
  std::string index = index_for_version(torch.version.substr(0, torch.version.find('+')) + "+" + torch.build);
  if (index.empty() || owner.manager != "pip" || origin_of(c.machine.files, owner).kind != Origin::kIndex)
    return std::nullopt;
  InstallerCall call = installer_call(c.machine.files, owner, InstallerCall::kReinstall);
  call.specifications = {owner.bound("==") + "+" + torch.build};
  return Remedy{
      PackageOperation{fmt::format("keep torch, and install the {} build of {}, if PyTorch's index has one",
                                   torch.build, owner.name),
                       {call}}};
}

void offer_other_torch(const RuleContext& c, Diagnosis& diagnosis, const Package& torch, const Package* owner,
                       const TorchRange& range) {
  Strings bounds;
  if (!range.min.empty()) bounds.push_back(">=" + range.min);
  if (auto parts = split(range.max, "."); parts.size() == 2)
    bounds.push_back(fmt::format("<{}.{}", parts[0], parse_number(parts[1]).value_or(0) + 1));
  Strings wanted = {torch.name + join(bounds, ",")};
  if (owner && owner->manager == torch.manager && origin_of(c.machine.files, *owner).kind == Origin::kIndex)
    wanted.push_back(owner->pin());
  diagnosis.offer(
      package_remedy(c.machine, "install torch " + range.text(), torch, InstallerCall::kInstall, wanted));
}

}  // namespace

std::optional<TorchMisfit> find_torch_misfit(const RuleContext& c, ObjectId requester) {
  const Object& user = c.process[requester];
  if (!user.elf || c.evidence.files_only || c.family_or_owner_of(requester) == "torch") return std::nullopt;
  std::vector<std::string_view> symbols = user.elf->imports();
  std::erase_if(symbols, [](std::string_view name) { return !is_torch_symbol(name); });
  bool needs_cuda_part = std::ranges::any_of(user.needs, [](const Need& need) {
    return any_glob_matches("libc10_cuda.so libtorch_cuda*.so", need.name);
  });
  const InstalledTorch* torch = symbols.empty() && !needs_cuda_part ? nullptr : torch_serving(c, requester);
  const Package* owner = c.package_of(requester);
  if (!torch || (owner && is_torch_package(*owner))) return std::nullopt;

  std::vector<ObjectId> closure = c.process.closure_of(requester);
  std::erase_if(symbols, [&](std::string_view name) {
    return torch->exports(name) || std::ranges::any_of(closure, [&](ObjectId id) {
             return c.process[id].elf && c.process[id].elf->symbols().find(name);
           });
  });
  const BuiltFor& built = c.machine.components.built_for(user.lookup_path);
  TorchMisfit misfit{torch, symbols.size()};
  if (!symbols.empty() && built.torch && !torch->version.empty() && !built.torch->holds(torch->version))
    misfit.release = built.torch;
  if (built.cuda && torch->cuda && built.cuda != torch->cuda) misfit.cuda = built.cuda;
  auto is_of_cuda = [](std::string_view name) {
    return contains(name, "N3c104cuda") || contains(name, "N2at4cuda");
  };
  misfit.needs_cuda_build = !torch->has_cuda && (needs_cuda_part || std::ranges::any_of(symbols, is_of_cuda));
  std::optional<bool> torchs_abi = c.machine.components.built_for(torch->core).cxx11_abi;
  misfit.has_other_string_abi =
      !symbols.empty() && built.cxx11_abi && torchs_abi && built.cxx11_abi != torchs_abi;
  if (!misfit.lacking && !misfit.cuda && !misfit.needs_cuda_build) return std::nullopt;
  return misfit;
}

std::vector<BrokenPin> add_torch_misfit(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester,
                                        const TorchMisfit& misfit) {
  const Package *owner = c.package_of(requester), *torch = package_of_torch(c, *misfit.torch);
  std::vector<BrokenPin> pins;
  if (owner && std::ranges::any_of(c.machine.packages.broken_pins(*owner),
                                   [](const BrokenPin& pin) { return is_torch_package(*pin.installed); }))
    pins = add_broken_pins(c, diagnosis, requester, {});
  diagnosis.causes.push_back({Cause::kMisfit, c.owner_of(requester)});
  std::string user = owner ? owner->label() : "`" + c.name_of(requester) + "`",
              release = release_text(misfit, pins);
  bool is_other_build = release.empty() && (misfit.cuda || misfit.needs_cuda_build);
  // Without a package or a date, the symbol says more.
  if (owner || !release.empty() || is_other_build) diagnosis.headline = headline_for(user, misfit, release);
  if (misfit.release)
    diagnosis.add_lasting_fact(
        "dated",
        fmt::format("`{}` links against torch {}, and needs {} that this one lacks", c.name_of(requester),
                    misfit.release->text(), counted(misfit.lacking, "symbol")));
  if (!pins.empty()) return pins;

  if (auto range = owner && torch && misfit.release ? blame_declared_range(c, diagnosis, *owner, *torch)
                                                    : std::nullopt)
    diagnosis.headline = fmt::format("{} declares `{}`, but needs torch {}; this environment has torch {}",
                                     user, range->text, release, misfit.torch->version);
  bool is_prebuilt = owner && !was_built_from_source(c.machine.files, *owner);
  if (is_other_build && is_prebuilt)
    if (auto remedy = install_matching_build(c, *owner, *misfit.torch)) diagnosis.offer(std::move(*remedy));
  if (is_prebuilt && torch) {
    Move move = Move::kEitherWay;
    if (misfit.release) move = misfit.needs_newer_torch() ? Move::kDown : Move::kUp;
    if (!misfit.needs_cuda_build || misfit.release)
      diagnosis.offer(keep_and_refit(c.machine, *owner, move, *torch));
  }
  // What the user builds is better rebuilt, unless it calls what this torch does not have yet.
  if (misfit.release && (is_prebuilt || misfit.needs_newer_torch())) {
    if (torch) offer_other_torch(c, diagnosis, *torch, owner, *misfit.release);
    if (!torch) diagnosis.advise("use torch " + misfit.release->text());
  }
  if (misfit.needs_cuda_build)
    diagnosis.advise(fmt::format("install torch's CUDA build, or a CPU build of `{}`", c.name_of(requester)));
  return pins;
}

}  // namespace ldproof
