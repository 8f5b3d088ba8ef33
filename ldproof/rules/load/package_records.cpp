// A file is not what its package or its name says: package-conflict, package-damaged, soname-mismatch,
// stub-library.
#include "rules/library_search.h"
#include "rules/remedies.h"

namespace ldproof {
namespace {

// Who asks for a package, in its own words; empty if nobody does.
std::string required_by(const Machine& machine, const Package& package) {
  std::string name = normalise_package_name(package.name);
  for (const Package* other : package.database->packages())
    for (const Requirement& requirement : machine.packages.requirements(*other))
      if (requirement.name == name && !requirement.only_for_extra)
        return fmt::format("{} requires `{}`", other->label(), requirement.text);
  return "";
}

bool bears_out(const Machine& machine, const Claim& claim, const std::string& path) {
  const FileStatus& status = machine.files.status(path);
  return status.is_file() && claim.size.value_or(status.size) == status.size &&
         (claim.sha256.empty() || claim.sha256 == machine.system.hash(path));
}

Diagnosis diagnose_conflict(const Machine& machine, const std::string& path,
                            const std::vector<Claim>& claims) {
  Strings labels, records;
  for (const Claim& claim : claims)
    labels.push_back(claim.package->label()), records.push_back(claim.package->record);
  std::sort(records.begin(), records.end());
  Diagnosis diagnosis{
      .finding = {"package-conflict", Severity::kWarning,
                  fmt::format("{} each installed a different `{}`", some_of(labels), base_name(path)),
                  claims[0].path},
      .causes = {"conflict " + join(records, " ")}};
  const Claim *on_disk = nullptr, *required = nullptr;
  for (const Claim& claim : claims) {
    bool is_on_disk = bears_out(machine, claim, path);
    std::string requirer = required_by(machine, *claim.package);
    diagnosis.finding.evidence.push_back(
        labelled(is_on_disk ? "on disk" : "replaced",
                 fmt::format("the file of {} ({}){}", claim.package->label(), claim.package->manager,
                             requirer.empty() ? "" : "; " + requirer)));
    if (is_on_disk) on_disk = &claim;
    if (!requirer.empty() && (!required || !is_on_disk)) required = &claim;
  }
  // Removing either one deletes the shared file, so the other must then be installed again.
  const Package* kept = (required ? required : on_disk ? on_disk : &claims[0])->package;
  Strings steps, dropped;
  for (const Claim& claim : claims)
    if (claim.package != kept)
      steps.push_back(uninstall_command(machine, *claim.package)), dropped.push_back(claim.package->name);
  steps.push_back(reinstall_command(machine, *kept));
  diagnosis.remedies.push_back(
      advice(fmt::format("remove {}, then install {} again, since the removal deletes the shared file",
                         some_of(dropped), kept->name),
             join(steps, " && ")));
  // pip replaced conda's build of the same project whole, and left only conda's record behind.
  bool is_takeover = on_disk && on_disk->package->manager == "pip" &&
                     std::all_of(claims.begin(), claims.end(), [&](const Claim& claim) {
                       return &claim == on_disk ||
                              (claim.package->manager == "conda" &&
                               contains(claim.package->name, normalise_package_name(on_disk->package->name)));
                     });
  if (is_takeover) diagnosis.finding.severity = Severity::kNote;
  return diagnosis;
}

Diagnosis diagnose_damage(const Machine& machine, const std::string& path, const Claim& claim) {
  const FileStatus& status = machine.files.status(path);
  std::string state = !status.is_file() ? "is gone"
                      : claim.size.value_or(status.size) != status.size
                          ? fmt::format("has {} in place of {}", counted(status.size, "byte"),
                                        counted(claim.size.value_or(0), "byte"))
                          : "has other bytes than were installed";
  Diagnosis diagnosis{
      .finding = {"package-damaged", Severity::kWarning,
                  fmt::format("`{}` of {} {}", base_name(claim.path), claim.package->label(), state),
                  claim.path},
      .causes = {"damaged " + claim.package->record}};
  diagnosis.finding.evidence.push_back(labelled("listed in", claim.package->record));
  if (std::string requirer = required_by(machine, *claim.package); !requirer.empty())
    diagnosis.finding.evidence.push_back(labelled("needed", requirer));
  if (!status.is_file() && claim.package->manager == "pip")
    diagnosis.finding.evidence.push_back(
        labelled("likely", "another wheel had the same file, and uninstalling that one deleted it"));
  diagnosis.remedies.push_back(
      advice("reinstall " + claim.package->label(), reinstall_command(machine, *claim.package)));
  if (claim.package->manager == "conda")
    for (const Database* database : machine.packages.databases_around(path))
      for (const Package* other : database->packages())
        if (other->manager == "pip" &&
            normalise_package_name(other->name) == normalise_package_name(claim.package->name) &&
            other->version != claim.package->version)
          diagnosis.finding.severity = Severity::kNote,
          diagnosis.finding.message += "; pip replaced it with " + other->label();
  return diagnosis;
}

void check_soname(Case& c, ObjectId id) {
  const Object& object = c.process[id];
  LibraryName asked(object.requested_as), real(object.elf->soname());
  if (asked.stem != real.stem || asked.major().empty() || real.major().empty() ||
      asked.major() == real.major())
    return;
  std::string link = c.path_of(id);
  // A distribution ships such a link where it knows that the two majors are compatible.
  if (c.machine.files.link_target(link) && !c.machine.packages.entry_claims(link).empty()) return;
  Diagnosis& diagnosis = c.add(
      "soname-mismatch", Severity::kWarning,
      fmt::format("`{}` is really `{}`, another major version", base_name(link), object.elf->soname()), link);
  diagnosis.causes = {"passed off " + object.realpath};
  diagnosis.explains = {file_key(object.realpath), provider_key(object.realpath)};
  diagnosis.finding.evidence = {labelled("file", c.describe(object.realpath)),
                                labelled("wanted by", c.describe(object.requester))};
  for (const std::string& copy : libraries_named(c, object.requester, asked.stem))
    if (base_name(copy) == base_name(link) && could_serve(c, copy) &&
        c.machine.system.elf(copy)->soname() == base_name(link) && diagnosis.remedies.empty()) {
      diagnosis.finding.evidence.push_back(labelled("exists", c.describe(copy)));
      diagnosis.remedies.push_back(object.found.rule == Rule::kLibraryPath
                                       ? remove_from_library_path(c, object.found.entry)
                                       : add_to_library_path(c, dir_name(copy), Place::kFirst));
    }
  diagnosis.remedies.push_back(
      advice(fmt::format("remove `{}`, and install the real `{}` or a build of `{}` for `{}`", link,
                         base_name(link), c.name_of(object.requester), object.elf->soname())));
}

void check_stub(Case& c, ObjectId id) {
  const Object& object = c.process[id];
  if (!c.machine.components.is_stub(object.lookup_path)) return;
  bool ran_on = c.situation.command_status == 0;
  Diagnosis& diagnosis =
      c.add("stub-library", ran_on ? Severity::kWarning : Severity::kError,
            fmt::format("`{}` is the toolkit's link-time stub, in which every call fails", c.name_of(id)),
            c.path_of(id));
  diagnosis.causes = {"stubs in " + dir_name(object.realpath)};
  diagnosis.explains = {file_key(object.realpath), provider_key(object.realpath)};
  diagnosis.finding.evidence = {
      labelled("selected", fmt::format("{}, through {}", object.realpath,
                                       object.is_preload ? "LD_PRELOAD" : c.describe_rule(object.found))),
      labelled("wanted by", c.describe(object.requester))};
  bool has_driver = false;
  for (const Candidate& other : c.process.all_candidates(object.requester, object.requested_as))
    if (other.verdict == Verdict::kChosen && could_serve(c, c.absolute(other.path)) &&
        !std::exchange(has_driver, true))
      diagnosis.finding.evidence.push_back(labelled("shadowed", c.describe(c.absolute(other.path))));
  if (!has_driver)
    diagnosis.remedies.push_back(
        advice("install the NVIDIA driver, or start the container with GPU access: there is no real one on "
               "the search path"));
  if (object.is_preload) {
    diagnosis.remedies.push_back(stop_preloading(c, object.requested_as));
  } else if (object.found.rule == Rule::kLibraryPath) {
    diagnosis.remedies.push_back(remove_from_library_path(c, object.found.entry));
    // Without a driver the model cannot tell that the program would be any better off.
    if (!has_driver) diagnosis.remedies.back().change.reset();
  } else {
    diagnosis.remedies.push_back(
        advice(fmt::format("take `{}` out of {}; give the stubs folder to the linker with -L only",
                           object.found.entry, c.describe_rule(object.found))));
  }
}

}  // namespace

std::optional<Diagnosis> check_package_records(const Machine& machine, const std::string& path,
                                               bool compare_hash) {
  std::vector<Claim> claims = machine.packages.environment_claims(path);
  if (claims.empty()) return std::nullopt;
  const FileStatus& status = machine.files.status(path);
  const Claim& first = claims[0];
  auto disagrees = [&](const Claim& other) {
    return other.package != first.package && !other.sha256.empty() && !first.sha256.empty() &&
           other.sha256 != first.sha256;
  };
  std::optional<Diagnosis> diagnosis;
  if (status.is_file() && std::any_of(claims.begin(), claims.end(), disagrees)) {
    diagnosis = diagnose_conflict(machine, path, claims);
  } else if (!status.is_file() || first.size.value_or(status.size) != status.size ||
             (compare_hash && !bears_out(machine, first, path))) {
    diagnosis = diagnose_damage(machine, path, first);
  }
  if (diagnosis)
    diagnosis->explains = {file_key(machine.files.realpath(path)),
                           provider_key(machine.files.realpath(path))};
  return diagnosis;
}

void check_file_identity(Case& c, ObjectId id) {
  const Object& object = c.process[id];
  if (auto fault = check_package_records(c.machine, object.lookup_path, c.options.compare_hashes))
    c.found.push_back(std::move(*fault));
  if (object.requester == kNoObject) return;
  check_soname(c, id);
  check_stub(c, id);
}

}  // namespace ldproof
