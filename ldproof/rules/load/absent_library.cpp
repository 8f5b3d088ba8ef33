// The search ended with nothing: library-missing, and its sharper forms wrong-architecture and
// runpath-not-inherited.
#include "rules/library_search.h"
#include "rules/remedies.h"

namespace ldproof {
namespace {

struct Absence {
  Case& c;
  const Load& load;
  const Failure& failure;
  ObjectId requester = failure.requester;
  Severity severity = c.severity_of(load, failure);
  bool is_probe = &load != &c.process.loads().front() && load.root.object == kNoObject;

  std::string wanted() const {
    if (failure.is_ignored) return fmt::format("`{}` is to be preloaded", failure.name);
    return fmt::format("`{}` {} `{}`", c.name_of(requester), is_probe ? "tries to open" : "needs",
                       failure.name);
  }

  Diagnosis& add(const char* code, const std::string& clause, const std::string& culprit) const {
    Diagnosis& diagnosis = c.add(code, severity, wanted() + clause, culprit);
    if (severity != Severity::kNote)
      diagnosis.finding.evidence.push_back(labelled("wanted by", c.describe(requester)));
    diagnosis.causes = {"absent " + failure.name};
    return diagnosis;
  }
};

// The places tried, by rule: "RUNPATH of app: /a, /b".
void add_search_evidence(const Absence& a, Diagnosis& diagnosis) {
  std::vector<std::pair<std::string, Strings>> places;
  for (const Candidate& tried : *a.failure.trail) {
    std::string rule = tried.rule == Rule::kLibraryPath ? "LD_LIBRARY_PATH" : a.c.describe_rule(tried);
    if (places.empty() || places.back().first != rule) places.emplace_back(rule, Strings());
    add_unique(places.back().second, tried.rule == Rule::kPath
                                         ? tried.path
                                         : a.c.machine.files.realpath(a.c.absolute(dir_name(tried.path))));
    std::optional<std::string> target = a.c.machine.files.link_target(a.c.absolute(tried.path));
    if (tried.verdict == Verdict::kAbsent && target)
      diagnosis.finding.evidence.push_back(labelled(
          "dangling", fmt::format("{} is a link to `{}`, which does not exist", tried.path, *target)));
    if (tried.verdict != Verdict::kAbsent)
      diagnosis.finding.evidence.push_back(labelled(
          "skipped",
          fmt::format(
              "{}: {}{}", tried.path, tried.reason,
              tried.verdict == Verdict::kEndsList ? "; the loader gives up on the rest of that list" : "")));
    if (tried.verdict == Verdict::kUnreadable)
      diagnosis.remedies.push_back(
          advice(fmt::format("make `{}` and the folders above it readable", tried.path)));
  }
  for (const auto& [rule, folders] : places)
    diagnosis.finding.evidence.push_back(
        labelled("sought in", fmt::format("{} ({})", some_of(folders, 4), rule)));
}

// A library that a package lists, where the search or the requester's requirements lead.
bool blame_package_records(const Absence& a) {
  Strings paths;
  for (const Candidate& tried : *a.failure.trail) paths.push_back(a.c.absolute(tried.path));
  if (const Package* owner = a.c.package_of(a.requester))
    for (const Claim& claim : owner->database->libraries())
      if (base_name(claim.path) == a.failure.name &&
          has(a.c.machine.packages.with_requirements(*owner), claim.package))
        paths.push_back(claim.path);
  for (std::string& path : paths) {
    // A dangling link leads to the file that is gone.
    if (auto target = a.c.machine.files.link_target(path)) path = join_path(dir_name(path), *target);
    std::optional<Diagnosis> damage =
        a.c.machine.files.is_file(path) ? std::nullopt : check_package_records(a.c.machine, path, false);
    if (!damage) continue;
    damage->finding.severity = std::max(a.severity, Severity::kWarning);
    damage->finding.evidence.push_back(labelled("effect", a.wanted()));
    a.c.found.push_back(std::move(*damage));
    return true;
  }
  return false;
}

bool blame_architecture(const Absence& a) {
  const LoaderProfile* profile = a.c.process.profile();
  bool wants_musl = a.failure.name.starts_with("libc.musl-") || contains(a.failure.name, "/ld-musl-") ||
                    a.failure.name == "libc.so";
  bool wants_glibc = base_name(a.failure.name).starts_with("ld-linux");
  const ElfFile* asking = a.c.process[a.requester].elf;
  std::string culprit, clause;
  // An image's own CPU shows in its shell.
  const ElfFile* shell = a.c.machine.files.root().empty() ? nullptr : a.c.machine.system.elf("/bin/sh");
  Architecture native = shell ? shell->architecture() : host_architecture();
  if (!profile && asking && asking->architecture() != native && (shell || a.c.machine.files.root().empty())) {
    Diagnosis& diagnosis = a.c.add("wrong-architecture", a.severity,
                                   fmt::format("`{}` is built for {}, and this system has no loader for that",
                                               a.c.name_of(0), architecture_name(asking->architecture())),
                                   a.c.path_of(0));
    diagnosis.remedies.push_back(advice("use a build for " + architecture_name(native) +
                                        ", or check it inside its own system with --root"));
    return true;
  }
  if (profile ? (profile->is_musl ? wants_glibc : wants_musl)
              : wants_musl || (wants_glibc && asking &&
                               contains(default_interpreter(a.c.machine.files, *asking), "musl"))) {
    culprit = a.c.path_of(a.requester);
    clause = fmt::format(": it is built for {}, and this {} uses another libc", wants_musl ? "musl" : "glibc",
                         profile ? "process" : "system");
  }
  for (const Candidate& tried : *a.failure.trail) {
    if (!culprit.empty() ||
        (tried.verdict != Verdict::kWrongClass && tried.verdict != Verdict::kWrongMachine))
      continue;
    // A system has libraries for several architectures side by side; that is no fault of theirs.
    if (tried.rule == Rule::kDefault && a.is_probe) continue;
    const ElfFile* file = a.c.machine.system.elf(a.c.absolute(tried.path));
    culprit = a.c.machine.files.real_entry(a.c.absolute(tried.path));
    clause = fmt::format(", and the only one on its search path is built for {}, not {}",
                         file ? architecture_name(file->architecture()) : "another architecture",
                         architecture_name(profile->architecture));
  }
  if (culprit.empty()) return false;
  Absence installed = a;
  if (a.is_probe)
    installed.severity =
        a.c.situation.command_failed() || !a.c.situation.observed ? Severity::kError : Severity::kWarning;
  Diagnosis& diagnosis = installed.add("wrong-architecture", clause, culprit);
  diagnosis.finding.evidence.push_back(labelled("file", a.c.describe(culprit)));
  for (const std::string& copy : libraries_named(a.c, a.requester, LibraryName(a.failure.name).stem))
    if (base_name(copy) == a.failure.name && could_serve(a.c, copy) && diagnosis.remedies.empty())
      diagnosis.remedies.push_back(add_to_library_path(a.c, dir_name(copy), Place::kLast));
  diagnosis.remedies.push_back(
      advice(fmt::format("replace `{}` with a build for this system", base_name(culprit))));
  return true;
}

void offer_folder(const Absence& a, Diagnosis& diagnosis, const std::string& folder) {
  diagnosis.causes.push_back("off the path " + folder);
  diagnosis.remedies.push_back(add_to_library_path(a.c, folder, Place::kLast));
  if (auto remedy = a.failure.is_ignored ? std::nullopt : add_run_path(a.c, a.requester, folder))
    diagnosis.remedies.push_back(*remedy);
}

// The first copy on the run path of an ancestor that has the given kind.
std::optional<Candidate> copy_on_ancestors_path(const Absence& a, Rule kind) {
  for (ObjectId id = a.c.process[a.requester].requester; id != kNoObject; id = a.c.process[id].requester)
    for (const Candidate& copy : a.c.process[id].run_path.rule == kind
                                     ? a.c.process.candidates_on(a.c.process[id].run_path, a.failure.name)
                                     : Trail())
      if (copy.verdict == Verdict::kChosen) return copy;
  return std::nullopt;
}

bool blame_runpath(const Absence& a) {
  std::optional<Candidate> copy =
      a.is_probe && a.severity == Severity::kNote ? std::nullopt : copy_on_ancestors_path(a, Rule::kRunpath);
  if (!copy) return false;
  Diagnosis& diagnosis =
      a.add("runpath-not-inherited",
            fmt::format(", which is only on the RUNPATH of `{}`, and a RUNPATH is not inherited",
                        a.c.name_of(copy->owner)),
            a.c.path_of(a.requester));
  diagnosis.finding.evidence.push_back(labelled("exists", a.c.describe(a.c.absolute(copy->path))));
  offer_folder(a, diagnosis, dir_name(a.c.machine.files.real_entry(a.c.absolute(copy->path))));
  diagnosis.remedies.push_back(
      advice(fmt::format("link `{}` with -Wl,--disable-new-dtags, which writes an RPATH that is inherited",
                         a.c.name_of(copy->owner))));
  return true;
}

// Returns whether the very name exists somewhere.
bool add_copies_elsewhere(const Absence& a, Diagnosis& diagnosis) {
  constexpr size_t kMostCopies = 2;
  std::string name = base_name(a.failure.name);
  LibraryName wanted(name);
  Strings copies, other_majors, by_soname;
  for (const std::string& path : libraries_named(a.c, a.requester, wanted.stem)) {
    if (!could_serve(a.c, path)) continue;
    std::string_view soname = a.c.machine.system.elf(path)->soname();
    auto is_same_file = [&](const std::string& other) {
      return a.c.machine.files.status(other).id == a.c.machine.files.status(path).id;
    };
    Strings& kind = base_name(path) == name ? copies : soname == name ? by_soname : other_majors;
    if (kind.size() < kMostCopies && std::none_of(kind.begin(), kind.end(), is_same_file) &&
        (&kind != &other_majors || soname.empty() || soname == base_name(path)))
      kind.push_back(path);
  }
  for (const std::string& copy : copies)
    diagnosis.finding.evidence.push_back(labelled("exists", a.c.describe(copy)));
  if (!copies.empty() && !contains(a.failure.name, "/")) {
    offer_folder(a, diagnosis, dir_name(copies[0]));
    if (copies.size() > 1)
      diagnosis.remedies.push_back(add_to_library_path(a.c, dir_name(copies[1]), Place::kLast));
  } else if (!by_soname.empty()) {
    diagnosis.finding.evidence.push_back(
        labelled("exists", a.c.describe(by_soname[0]) + ", with that SONAME but no link of that name"));
    diagnosis.remedies.push_back(
        advice("restore the SONAME link", shell_line({"ldconfig", "-n", dir_name(by_soname[0])})));
  } else {
    for (const std::string& other : other_majors)
      diagnosis.finding.evidence.push_back(
          labelled("only", a.c.describe(other) + ", another version that cannot stand in for it"));
    if (!other_majors.empty())
      diagnosis.remedies.push_back(
          advice(fmt::format("install `{}` beside it, or use a build of `{}` that was made for `{}`", name,
                             a.c.name_of(a.requester), base_name(other_majors[0]))));
  }
  return !copies.empty() || !by_soname.empty();
}

// An extension that was built for CUDA, beside a torch that was not.
bool add_cpu_build_evidence(const Absence& a, Diagnosis& diagnosis) {
  if (!any_glob_matches("libc10_cuda.so libtorch_cuda*.so", a.failure.name)) return false;
  ObjectId core = a.c.process.loaded("libc10.so");
  if (core == kNoObject) core = a.c.process.provider_of(a.requester, "libc10.so");
  if (core == kNoObject ||
      a.c.machine.files.is_file(join_path(dir_name(a.c.process[core].realpath), a.failure.name)))
    return false;
  diagnosis.finding.evidence.push_back(
      labelled("cause", fmt::format("`{}` is a CUDA build, and the torch of {} is a CPU build",
                                    a.c.name_of(a.requester), a.c.describe(core))));
  diagnosis.remedies.push_back(
      advice(fmt::format("install torch's CUDA build, or a CPU build of `{}`", a.c.name_of(a.requester))));
  return true;
}

// A short name must be a whole word: tzdata has nothing to do with libz.
bool is_named_after(const std::string& package, const std::string& library) {
  std::string stem = lower_case(LibraryName(library).stem),
              name = stem.substr(stem.starts_with("lib") ? 3 : 0);
  auto parts = words(package, "-");
  return name.size() >= 4 ? contains(package, name) : has(parts, name) || has(parts, stem);
}

// Returns whether the requester's own package says what is wrong.
bool add_requirement_evidence(const Absence& a, Diagnosis& diagnosis) {
  const Package* owner = a.c.package_of(a.requester);
  if (!owner || a.is_probe) return false;
  Strings absent;

  for (const Requirement& requirement : a.c.machine.packages.requirements(*owner))
    if (!requirement.only_for_extra && !a.c.machine.packages.installed_beside(*owner, requirement.name) &&
        is_named_after(requirement.name, a.failure.name))
      absent.push_back(requirement.text);
  if (!absent.empty() && !a.c.situation.requirements_pending) {
    diagnosis.finding.evidence.push_back(
        labelled("pin", fmt::format("{} requires `{}`, which is not installed", owner->label(), absent[0])));
    diagnosis.remedies.push_back(advice("install what " + owner->name + " requires",
                                        install_command(a.c.machine, *owner, {absent[0]})));
    return true;
  }
  // Only a pin on a package with native libraries can be behind an absent one.
  auto libraries = owner->database->libraries();
  auto has_libraries = [&](const BrokenPin& pin) {
    return std::any_of(libraries.begin(), libraries.end(), [&](const Claim& claim) {
      return claim.package == pin.installed && base_name(claim.path).starts_with("lib");
    });
  };
  auto pins = a.c.machine.packages.broken_pins(*owner);
  return std::any_of(pins.begin(), pins.end(), has_libraries) &&
         !add_broken_pins(a.c, diagnosis, a.requester, {}).empty();
}

// Why an absence that would stop a load is no fault here; empty if it is one.
std::string excuse(const Absence& a, bool package_is_at_fault) {
  const Situation& situation = a.c.situation;
  const ComponentRule* rule = rule_for_name(a.failure.name);
  bool is_dlopen = &a.load != &a.c.process.loads().front();
  if (rule && (rule->traits & kDriver) && !a.c.machine.files.is_folder("/proc/driver/nvidia") &&
      (situation.backends_optional ||
       (situation.observed && is_dlopen && (a.is_probe || !situation.command_failed()))))
    return "this machine has no NVIDIA driver";
  if (package_is_at_fault) return "";
  if (rule && (rule->traits & kSiteProvided) && situation.backends_optional)
    return "it belongs to an optional back end";
  if (situation.requirements_pending) return "it may come with a requirement that is not installed";
  return situation.may_be_unused ? "nothing shows that it is ever loaded" : "";
}

}  // namespace

void diagnose_absent_library(Case& c, const Load& load, const Failure& failure) {
  Absence a{c, load, failure};
  if ((!c.options.files_only && blame_package_records(a)) || blame_architecture(a)) return;
  if (failure.name.empty() && !c.process.profile()) {
    // A library does not name its loader.
    c.add("library-missing", a.severity,
          fmt::format("there is no dynamic loader here for `{}`, which is built for {}", c.name_of(0),
                      architecture_name(c.process[0].elf->architecture())),
          c.path_of(0))
        .remedies = {advice("check it inside a system that has a C library for it, with --root")};
    return;
  }
  if (std::string reason = excuse(a, true); !reason.empty() || a.severity == Severity::kNote) {
    a.severity = Severity::kNote;
    a.add("library-missing",
          ", which is absent; " + (reason.empty() ? "the program went on without it" : reason),
          c.path_of(a.requester));
    return;
  }
  if (excuse(a, false).empty() && blame_runpath(a)) return;

  Diagnosis& diagnosis =
      a.add("library-missing",
            c.process.profile() ? ", which is not on its search path" : " as its loader, which is absent",
            c.path_of(a.requester));
  bool package_is_at_fault = add_cpu_build_evidence(a, diagnosis);
  package_is_at_fault |= add_requirement_evidence(a, diagnosis);
  if (std::string reason = excuse(a, package_is_at_fault); !reason.empty()) {
    diagnosis.finding = {"library-missing", Severity::kNote,
                         a.wanted() + ", which is not on its search path; " + reason,
                         diagnosis.finding.culprit};
    diagnosis.causes = {"unused in " + c.party_of(a.requester) + reason};
    return;
  }
  add_search_evidence(a, diagnosis);
  if (auto cancelled =
          c.process[a.requester].has_runpath() ? copy_on_ancestors_path(a, Rule::kRpath) : std::nullopt) {
    diagnosis.finding.evidence.push_back(
        labelled("cause", fmt::format("{} has it, but the RUNPATH of `{}` cancels every RPATH",
                                      c.describe_rule(*cancelled), c.name_of(a.requester))));
  }
  if (!add_copies_elsewhere(a, diagnosis) || package_is_at_fault)
    diagnosis.causes.push_back("absent for " + c.party_of(a.requester));
  diagnosis.explains = {"requester " + c.party_of(a.requester)};
  if (failure.is_ignored) diagnosis.remedies.push_back(stop_preloading(c, failure.name));
  const ComponentRule* rule = rule_for_name(failure.name);
  diagnosis.remedies.push_back(
      advice(rule && (rule->traits & kDriver)
                 ? "install the NVIDIA driver, or start the container with GPU access; the toolkit's stub is "
                   "no substitute"
                 : fmt::format("install the package that provides `{}`", base_name(failure.name))));
}

}  // namespace ldproof
