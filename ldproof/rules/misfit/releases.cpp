// What the packages' own records say about a misfit, and the releases that mend it.
#include "rules/misfit/misfit.h"

namespace ldproof {
namespace {

Move move_for(const BrokenPin& pin) {
  std::string_view wanted = pin.requirement.first_bound(), installed = pin.installed->version;
  int order = compare_versions(wanted.substr(0, wanted.find('+')), installed.substr(0, installed.find('+')),
                               pin.requirement.scheme);
  if (pin.requirement.versions.starts_with("!=")) return Move::kEitherWay;
  if (pin.requirement.versions.starts_with('<') || order < 0) return Move::kUp;
  if (pin.requirement.versions.starts_with('>') || order > 0) return Move::kDown;
  return Move::kOtherBuild;
}

// All of its pins at once, since packages such as pytorch and libtorch only move together.
Remedy install_pinned(const Machine& machine, const Package& owner, const Package& first) {
  Strings wanted;
  for (const BrokenPin& pin : machine.packages.broken_pins(owner)) add_unique(wanted, pin.requirement.text);
  wanted.push_back(owner.pin());
  return package_remedy(machine,
                        fmt::format("install the {} that {} was built for", first.name, owner.label()), owner,
                        InstallerCall::kInstall, wanted);
}

bool is_built_by_user(const RuleContext& c, ObjectId requester) {
  const Package* owner = c.machine.packages.owner(c.process[requester].lookup_path).package;
  return !owner || was_built_from_source(c.machine.files, *owner);
}

bool could_use_minic10(const RuleContext& c, ObjectId requester, ObjectId provider) {
  if (provider == kNoObject || c.family_or_owner_of(provider) != "torch") return false;
  const Object& extension = c.process[requester];
  bool uses_gpu = std::ranges::any_of(extension.needs, [](const Need& need) {
    return contains(need.name, "cuda") || contains(need.name, "hip");
  });
  return !uses_gpu && !c.machine.components.rule(extension.lookup_path) && !extension.elf->is_program();
}

}  // namespace

bool is_torch_package(const Package& package) {
  return any_glob_matches("torch pytorch libtorch", package.name);
}

Remedy keep_and_refit(const Machine& machine, const Package& moved, Move move, const Package& kept) {
  // An installer takes a bare name as satisfied, or goes back to an old release that declared no pin.
  std::string other = moved.name;
  if (move == Move::kUp) other = moved.bound(">");
  if (move == Move::kDown) other = moved.bound("<");
  if (move == Move::kEitherWay) other = moved.bound("!=");
  std::string goal = fmt::format("keep {}, and install the {} that fits it", kept.label(), moved.name);
  // An index may have a stranger's package under the same name.
  if (Origin origin = origin_of(machine.files, moved); origin.kind != Origin::kIndex)
    return advice(fmt::format("{}, from where this one came: {}", goal, origin.source));
  Strings wanted = {other};
  if (kept.manager == moved.manager) {
    wanted.push_back(kept.pin());
  } else if (moved.manager == "pip" && is_torch_package(kept)) {
    wanted.push_back("torch==" + kept.version);  // conda's pytorch leaves pip's records under this name
  }
  return package_remedy(machine, goal, moved, InstallerCall::kInstall, wanted);
}

std::vector<BrokenPin> add_broken_pins(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester,
                                       const std::vector<ObjectId>& providers) {
  const Package* owner = c.package_of(requester);
  if (!owner) return {};
  std::vector<BrokenPin> pins = c.machine.packages.broken_pins(*owner);
  auto is_unrelated = [&](const BrokenPin& pin) {
    return std::ranges::none_of(providers, [&](ObjectId id) {
      const Package* provider = c.package_of(id);
      return provider == pin.installed ||
             (provider && is_torch_package(*provider) && is_torch_package(*pin.installed));
    });
  };
  if (!providers.empty()) std::erase_if(pins, is_unrelated);
  if (pins.empty()) return pins;
  std::stable_partition(pins.begin(), pins.end(),
                        [](const BrokenPin& pin) { return is_torch_package(*pin.installed); });
  const BrokenPin& first = pins[0];
  diagnosis.causes.push_back({Cause::kMisfit, owner->record});
  diagnosis.headline = fmt::format("{} requires `{}`; this environment has {}", owner->label(),
                                   first.requirement.text, first.installed->label());
  for (const BrokenPin& pin : pins)
    diagnosis.add_lasting_fact("pin", fmt::format("{} requires `{}`, but {} is installed", owner->label(),
                                                  pin.requirement.text, pin.installed->label()));
  // The pin shows that such a release exists, so it comes first. But everything else hangs on torch.
  Remedy first_choice = install_pinned(c.machine, *owner, *first.installed),
         second_choice = keep_and_refit(c.machine, *owner, move_for(first), *first.installed);
  if (is_torch_package(*first.installed) && !is_torch_package(*owner)) std::swap(first_choice, second_choice);
  diagnosis.offer(std::move(first_choice));
  if (!is_torch_package(*owner)) diagnosis.offer(std::move(second_choice));
  return pins;
}

std::optional<Requirement> blame_declared_range(const RuleContext& c, Diagnosis& diagnosis,
                                                const Package& owner, const Package& provider) {
  // What is built from source takes the range of its source, and fits whatever was there at the time.
  bool lacks_symbol = diagnosis.code == Code::kSymbolMissing || diagnosis.code == Code::kSignatureChanged;
  if (!lacks_symbol || was_built_from_source(c.machine.files, owner)) return std::nullopt;
  for (const Requirement& range : c.machine.packages.requirements(owner)) {
    if (range.only_for_extra || range.versions.empty() || range.is_exact() ||
        c.machine.packages.installed_beside(owner, range.name) != &provider ||
        !range.accepts(provider.version, provider.build))
      continue;
    diagnosis.code = Code::kRequirementWrong;
    diagnosis.add_lasting_fact(
        "declared", fmt::format("{} requires `{}`, which admits {}; its maintainers should hear of that",
                                owner.label(), range.text, provider.version));
    return range;
  }
  return std::nullopt;
}

void add_unpinned_misfit(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester, ObjectId provider,
                         bool lacks_c_function) {
  const Package *owner = c.package_of(requester), *other = c.package_of(provider);
  if (!other || other == owner) return;
  std::string user = owner ? owner->label() : "`" + c.name_of(requester) + "`";
  // Such a library only gains functions.
  bool is_too_old = c.machine.components.has_trait(c.process[provider].lookup_path, kServesOlderBuilds);
  std::string misfit = "was built for another";
  if (is_too_old) misfit = "needs a newer";
  diagnosis.headline =
      fmt::format("{} {} {}; this environment has {}", user, misfit, other->name, other->label());
  if (auto range = owner ? blame_declared_range(c, diagnosis, *owner, *other) : std::nullopt)
    diagnosis.headline = fmt::format("{} declares `{}`, but cannot load on this environment's {}", user,
                                     range->text, other->label());
  if (is_too_old || (lacks_c_function && !is_torch_package(*other))) {
    diagnosis.offer(package_remedy(c.machine, "install a newer " + other->name, *other,
                                   InstallerCall::kInstall, {other->bound(">")}));
    if (std::string requirer = c.machine.packages.who_requires(*other); is_too_old && !requirer.empty())
      diagnosis.add_lasting_fact("pin", requirer + ", and also runs on a later release of that major");
  }
  if (owner && !was_built_from_source(c.machine.files, *owner))
    diagnosis.offer(keep_and_refit(c.machine, *owner, is_too_old ? Move::kDown : Move::kEitherWay, *other));
}

void add_rebuild_advice(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester, ObjectId provider,
                        const std::string& flags) {
  const Package *owner = c.package_of(requester),
                *other = provider == kNoObject ? nullptr : c.package_of(provider);
  std::string against = "the libraries that are installed";
  if (provider != kNoObject) against = "this `" + c.name_of(provider) + "`";
  if (other && other != owner) against = other->label();
  std::string name = owner ? owner->name : "`" + c.name_of(requester) + "`",
              with = flags.empty() ? "" : ", with " + flags;
  if (!is_built_by_user(c, requester)) {
    if (diagnosis.remedies.empty())
      diagnosis.advise(fmt::format("use a build of {} that was made for {}{}", name, against, with));
    return;
  }
  std::string text = fmt::format("rebuild {} against {}{}", name, against, with);
  if (owner && owner != other) {
    diagnosis.offer(package_remedy(c.machine, text, *owner, InstallerCall::kBuildFromSource));
  } else {
    diagnosis.advise(text);
  }
  if (could_use_minic10(c, requester, provider))
    diagnosis.advise(
        "a CPU extension that is built against minic10 instead, from the same sources, works with "
        "every torch release",
        {"python", "-m", "minic10.build", "SOURCES...", "--name", "NAME", "-o", "DIR"});
}

}  // namespace ldproof
