// A file is not what its package says: package-conflict, package-damaged.
#include "rules/load/package_records.h"

#include "rules/remedies.h"

namespace ldproof {
namespace {

const std::string& expected_hash(const Claim& claim) {
  return claim.is_link ? claim.target_sha256 : claim.sha256;
}

// Those of two or more packages on a link, if they do not mean the same bytes by it.
std::vector<Claim> rival_claims_on_link(const Machine& machine, const std::string& path) {
  if (!machine.files.link_target(path) || !machine.files.is_file(path)) return {};
  std::vector<Claim> claims;
  for (const Database* database : machine.packages.databases_around(path))
    std::ranges::move(database->claims(machine.files.real_entry(path)), std::back_inserter(claims));
  if (claims.size() < 2) return {};
  // Without hashes, each link is taken to have led to its own package's library.
  for (Claim& claim : claims) {
    if (!expected_hash(claim).empty()) continue;
    for (const Claim* own : claim.package->database->libraries_with_stem(LibraryName(path).stem))
      if (own->package == claim.package && !machine.files.link_target(own->path))
        claim.target_sha256 = machine.system.hash(own->path);
    claim.is_link = true;
  }
  auto differs = [&](const Claim& claim) {
    return !expected_hash(claim).empty() && !expected_hash(claims[0]).empty() &&
           expected_hash(claim) != expected_hash(claims[0]);
  };
  if (std::ranges::none_of(claims, differs)) return {};
  return claims;
}

bool is_intact(const Machine& machine, const Claim& claim) {
  const FileStatus& status = machine.files.status(claim.path);
  return status.is_file() && claim.size.value_or(status.size) == status.size;
}

bool bears_out(const Machine& machine, const Claim& claim, const std::string& path) {
  const FileStatus& status = machine.files.status(path);
  return status.is_file() && claim.size.value_or(status.size) == status.size &&
         (expected_hash(claim).empty() || expected_hash(claim) == machine.system.hash(path));
}

// conda-forge moves a library from NAME into libNAME, and NAME's older releases still hold their own.
const Package* package_before_split(const Claim* on_disk, const std::vector<Claim>& claims) {
  if (!on_disk || claims.size() != 2) return nullptr;
  const Package &split_off = *on_disk->package, &whole = *claims[on_disk == claims.data()].package;
  bool is_split =
      split_off.manager == "conda" && whole.manager == "conda" && split_off.name == "lib" + whole.name;
  if (!is_split || compare_versions(split_off.version, whole.version, VersionScheme::kConda) < 0)
    return nullptr;
  return &whole;
}

Diagnosis diagnose_conflict(const Machine& machine, const std::string& path,
                            const std::vector<Claim>& claims) {
  Strings labels, records;
  for (const Claim& claim : claims) {
    labels.push_back(claim.package->label());
    records.push_back(claim.package->record);
  }
  std::sort(records.begin(), records.end());
  Diagnosis diagnosis{Code::kPackageConflict, Severity::kWarning,
                      fmt::format("{} each installed a different `{}`", some_of(labels), base_name(path)),
                      claims[0].path};
  diagnosis.causes = {{Cause::kConflict, join(records, "\n")}};
  const Claim *on_disk = nullptr, *required = nullptr;
  for (const Claim& claim : claims) {
    bool is_on_disk = bears_out(machine, claim, path);
    std::string requirer = machine.packages.who_requires(*claim.package);
    diagnosis.add_fact(is_on_disk ? "on disk" : "replaced",
                       fmt::format("the file of {} ({}){}", claim.package->label(), claim.package->manager,
                                   requirer.empty() ? "" : "; " + requirer));
    if (is_on_disk) on_disk = &claim;
    if (!requirer.empty() && (!required || !is_on_disk)) required = &claim;
  }
  if (const Package* older = package_before_split(on_disk, claims)) {
    diagnosis.severity = Severity::kNote;
    diagnosis.message += "; the newer one is in use";
    diagnosis.offer(package_remedy(machine, "upgrade " + older->name, *older, InstallerCall::kUpgrade));
    return diagnosis;
  }
  // Removing either one deletes the shared file, so the other must then be installed again.
  const Package* kept = claims[0].package;
  if (on_disk) kept = on_disk->package;
  if (required) kept = required->package;
  PackageOperation operation;
  Strings dropped;
  for (const Claim& claim : claims) {
    if (claim.package == kept) continue;
    operation.calls.push_back(installer_call(machine.files, *claim.package, InstallerCall::kRemove));
    dropped.push_back(claim.package->name);
  }
  operation.calls.push_back(installer_call(machine.files, *kept, InstallerCall::kReinstall));
  operation.goal = fmt::format("remove {}, then install {} again, since the removal deletes the shared file",
                               some_of(dropped), kept->name);
  diagnosis.offer({std::move(operation)});
  // pip replaced conda's build of the same project whole, and left only conda's record behind.
  bool is_takeover =
      on_disk && on_disk->package->manager == "pip" && std::ranges::all_of(claims, [&](const Claim& claim) {
        return &claim == on_disk ||
               (claim.package->manager == "conda" &&
                contains(claim.package->name, normalise_package_name(on_disk->package->name)));
      });
  if (is_takeover) diagnosis.severity = Severity::kNote;
  return diagnosis;
}

const Package* wheel_in_place_of(const Machine& machine, const Package& package, const std::string& path) {
  if (package.manager != "conda") return nullptr;
  for (const Database* database : machine.packages.databases_around(path))
    for (const Package* other : database->packages())
      if (other->manager == "pip" && other->version != package.version &&
          normalise_package_name(other->name) == normalise_package_name(package.name))
        return other;
  return nullptr;
}

// One event, such as a `strip` or an uninstall, damages many files at once.
void describe_whole_damage(const Machine& machine, const Claim& claim, Diagnosis& diagnosis) {
  constexpr size_t kMostCounted = 100;
  const ElfFile* file = machine.system.elf(claim.path);
  bool looks_stripped = file && !file->sections().empty() && !file->section(".symtab") &&
                        file->bytes().size() < claim.size.value_or(0);
  if (looks_stripped) diagnosis.add_fact("likely", "it was stripped after installation");
  const auto& listed = claim.package->database->libraries_of(*claim.package);
  size_t damaged = 0, looked_at = std::min(listed.size(), kMostCounted);
  for (size_t i = 0; i < looked_at; ++i) damaged += !listed[i]->is_link && !is_intact(machine, *listed[i]);
  if (damaged > 1)
    diagnosis.message = fmt::format("{} has {}{} that are gone or changed: {}", claim.package->label(),
                                    looked_at < listed.size() ? "at least " : "",
                                    counted(damaged, "library", "libraries"), diagnosis.message);
}

Diagnosis diagnose_damage(const Machine& machine, const std::string& path, const Claim& claim) {
  const FileStatus& status = machine.files.status(path);
  std::string state = "has other bytes than were installed";
  if (!status.is_file()) {
    state = "is gone";
  } else if (claim.size && claim.size != status.size) {
    state = fmt::format("has {} in place of {}", counted(status.size, "byte"), counted(*claim.size, "byte"));
  }
  Diagnosis diagnosis{Code::kPackageDamaged, Severity::kWarning,
                      fmt::format("`{}` of {} {}", base_name(claim.path), claim.package->label(), state),
                      claim.path};
  diagnosis.causes = {{Cause::kDamagedPackage, claim.package->record}};
  diagnosis.add_fact("listed in", claim.package->record);
  describe_whole_damage(machine, claim, diagnosis);
  if (std::string requirer = machine.packages.who_requires(*claim.package); !requirer.empty())
    diagnosis.add_fact("needed", requirer);
  if (!status.is_file() && claim.package->manager == "pip")
    diagnosis.add_fact("likely", "another wheel had the same file, and uninstalling that one deleted it");
  diagnosis.offer(package_remedy(machine, "reinstall " + claim.package->label(), *claim.package,
                                 InstallerCall::kReinstall));
  if (const Package* wheel = wheel_in_place_of(machine, *claim.package, path)) {
    diagnosis.severity = Severity::kNote;
    diagnosis.message += "; pip replaced it with " + wheel->label();
  }
  return diagnosis;
}

}  // namespace

std::optional<Diagnosis> check_package_records(const Machine& machine, const std::string& path,
                                               bool compare_hash) {
  std::vector<Claim> claims = machine.packages.environment_claims(path);
  if (claims.empty()) return std::nullopt;
  const FileStatus& status = machine.files.status(path);
  if (status.error == EACCES) return std::nullopt;  // it may well be there
  const Claim& first = claims[0];
  auto disagrees = [&](const Claim& other) {
    return other.package != first.package && !other.sha256.empty() && !first.sha256.empty() &&
           other.sha256 != first.sha256;
  };
  std::optional<Diagnosis> diagnosis;
  if (std::vector<Claim> rivals = rival_claims_on_link(machine, path); !rivals.empty()) {
    diagnosis = diagnose_conflict(machine, path, rivals);
  } else if (status.is_file() && std::ranges::any_of(claims, disagrees)) {
    diagnosis = diagnose_conflict(machine, path, claims);
  } else if (!status.is_file() || first.size.value_or(status.size) != status.size ||
             (compare_hash && !first.is_link && machine.system.binary(path).mapping &&
              !bears_out(machine, first, path))) {
    diagnosis = diagnose_damage(machine, path, first);
  }
  if (diagnosis)
    diagnosis->explains = {{Cause::kBadFile, machine.files.realpath(path)},
                           {Cause::kWrongProvider, machine.files.realpath(path)}};
  return diagnosis;
}

std::optional<Diagnosis> check_absent_file(const Machine& machine, std::string path) {
  // A dangling link leads to the file that is gone.
  if (auto target = machine.files.link_target(path)) path = join_path(dir_name(path), *target);
  if (machine.files.is_file(path)) return std::nullopt;
  return check_package_records(machine, path, false);
}

void check_loaded_file_records(RuleContext& c, ObjectId id) {
  if (auto fault = check_package_records(c.machine, c.process[id].lookup_path, c.evidence.compare_hashes))
    c.found.push_back(std::move(*fault));
}

void check_listed_file(const Machine& machine, const FileEvidence& file, Diagnoses& found) {
  if (file.kind != FileEvidence::kListed && file.kind != FileEvidence::kNamedNotElf) return;
  std::optional<Diagnosis> fault = check_package_records(machine, file.path, file.compare_hash);
  if (!fault) return;
  if (file.is_used && fault->is_serious()) fault->severity = Severity::kError;
  found.push_back(std::move(*fault));
}

}  // namespace ldproof
