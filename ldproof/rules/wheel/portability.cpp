// Whether a wheel needs more than its tags promise. This reads its files alone, since the machine that built
// it has all that it needs.
#include <fmt/core.h>

#include "base/path.h"
#include "components/catalogue.h"
#include "elf/demangle.h"
#include "findings/diagnosis.h"
#include "findings/wheel_evidence.h"
#include "packages/nvidia_wheels.h"

namespace ldproof {
namespace {

// Where a library would come from, once the wheel is installed.
enum class Supplier : uint8_t { kNobody, kUnknown, kKnown };

class WheelAudit {
 public:
  WheelAudit(const Machine& machine, const WheelEvidence& wheel, Diagnoses& found)
      : machine_(machine), wheel_(wheel), found_(found) {
    // Of several tags, the oldest system's is the hardest to keep.
    for (const PlatformTag& tag : wheel.tags.platforms)
      if (!tag.libc.empty() && (!promise_ || compare_versions(tag.libc, promise_->libc) < 0)) promise_ = &tag;
    for (const std::string& path : wheel.native_files) {
      const ElfFile* file = machine.system.elf(path);
      if (!file || !file->dynamic().present || (promise_ && !promise_->admits(file->architecture())))
        continue;
      files_.emplace_back(path, file);
      own_names_.insert({base_name(path), std::string(file->soname())});
      if (!package_) package_ = machine.packages.environment_owner(path);
    }
  }

  void check_symbol_versions() {
    if (!promise_) return;
    struct Excess {
      std::string version, limit, path;
    };
    std::map<std::string, Excess> worst;  // by limit
    for (const auto& [path, file] : files_) {
      for (const SymbolVersion& need : file->symbols().needed_versions()) {
        std::string limit = promise_->limit_exceeded_by(need.name);
        if (limit.empty() || need.weak || own_names_.contains(std::string(need.file)) ||
            !promise_->provides(need.file))
          continue;
        Excess& excess = worst[limit];
        if (excess.path.empty() || compare_versions(need.name, excess.version) > 0)
          excess = {std::string(need.name), limit, path};
      }
    }
    if (worst.empty()) return;
    auto glibc = worst.lower_bound("GLIBC_");
    const Excess& lead =
        (glibc != worst.end() && glibc->first.starts_with("GLIBC_") ? glibc : worst.begin())->second;
    Diagnosis& diagnosis = add("versions", lead.path,
                               fmt::format("needs {}, and its tag {} promises to need no more than {}",
                                           lead.version, promise_->text, lead.limit));
    for (const auto& [limit, excess] : worst)
      diagnosis.add_fact("needs", fmt::format("{} in {}{}", excess.version, member(excess.path),
                                              symbols_of(excess.path, excess.version)));
    diagnosis.advise(fmt::format("build it in the {} image, or give it the tag that `auditwheel show` names",
                                 promise_->text));
  }

  void check_libraries() {
    if (!promise_) return;
    std::map<Supplier, std::map<std::string, std::string>> users;  // the first of each library
    for (const auto& [path, file] : files_)
      for (const Dependency& need : file->dynamic().dependencies)
        if (std::string name(need.name); need.kind == Dependency::kNeeded)
          users[supplier_of(name)].try_emplace(name, path);
    for (Supplier supplier : {Supplier::kNobody, Supplier::kUnknown})
      if (!users[supplier].empty()) add_libraries(supplier, users[supplier]);
  }

  // Many released wheels keep such an entry and need nothing from it, which is worth only a note.
  void check_run_paths() {
    constexpr size_t kMostListed = 6;
    std::map<std::pair<bool, std::string>, std::string> users;  // by whether it is idle, and the entry
    for (const auto& [path, file] : files_) {
      std::string_view list = file->dynamic().runpath.value_or(file->dynamic().rpath.value_or(""));
      for (std::string_view entry : words(list, ":"))
        if (is_of_build_machine(entry))
          users.try_emplace(
              {!machine_.files.is_folder(entry) && !may_rely_on_run_path(*file, list), std::string(entry)},
              path);
    }
    if (users.empty()) return;
    const auto& [is_idle, folder] = users.begin()->first;
    Diagnosis& diagnosis =
        add("run paths", users.begin()->second,
            fmt::format("looks for libraries in `{}`, a folder of the machine that built it", folder));
    if (is_idle) {
      diagnosis.severity = Severity::kNote;
      diagnosis.message += "; it needs nothing from there";
    }
    for (const auto& [entry, path] : users)
      if (diagnosis.facts.size() < kMostListed)
        diagnosis.add_fact("run path", entry.second + " in " + member(path));
    diagnosis.advise(
        "link with run paths that start with $ORIGIN; in CMake, set INSTALL_RPATH and install the target");
  }

 private:
  static bool is_of_build_machine(std::string_view entry) {
    return !any_glob_matches(
        "$ORIGIN* ${ORIGIN}* /lib /lib/* /lib64* /usr/lib* /usr/local/lib* /usr/local/cuda* /opt/rocm*",
        entry);
  }

  bool may_rely_on_run_path(const ElfFile& file, std::string_view list) const {
    return std::ranges::any_of(file.dynamic().dependencies, [&](const Dependency& need) {
      std::string name(need.name);
      if (own_names_.contains(name)) return !contains(list, "ORIGIN");
      return supplier_of(name) != Supplier::kKnown;
    });
  }

  std::string member(const std::string& path) const { return relative_path(path, wheel_.site); }

  std::string symbols_of(const std::string& path, const std::string& version) const {
    const ElfFile& file = *machine_.system.elf(path);
    Strings names;
    for (uint32_t i = 0; i < file.symbols().count(); ++i)
      if (const SymbolVersion* own = file.symbols().version(i); own && own->name == version)
        names.push_back(demangle(file.symbols()[i].name));
    return names.empty() ? "" : ", for " + some_of(names, 2);
  }

  Diagnosis& add(const char* topic, const std::string& culprit, const std::string& deed) {
    std::string name = package_ ? package_->label() : base_name(wheel_.path);
    Diagnosis diagnosis{Code::kWheelNotPortable,
                        Severity::kWarning,
                        fmt::format("the wheel of {} {}", name, deed),
                        culprit,
                        {{Subject::kTopic, topic}}};
    diagnosis.causes = {{Cause::kWheelTag, wheel_.path, topic}};
    return found_.emplace_back(std::move(diagnosis));
  }

  // torch's own requirements bring NVIDIA's wheels.
  static bool is_known_to_bring(const Requirement& requirement, const std::string& soname) {
    std::optional<NvidiaWheel> nvidia;
    for (int64_t cuda : {11, 12, 13})
      if (auto wheel = nvidia_wheel_for(soname, cuda); wheel && (!nvidia || wheel->name == requirement.name))
        nvidia = wheel;
    if (requirement.name == "torch")
      return nvidia ||
             any_glob_matches("libtorch*.so libc10*.so libshm.so libcaffe2*.so libgomp*.so.1", soname);
    return nvidia && (nvidia->name == requirement.name || requirement.name == "cuda-toolkit");
  }

  bool is_in_installed(const Package& required, const std::string& soname) const {
    for (const Package* package : machine_.packages.with_requirements(required))
      for (const Claim* claim : package->database->libraries_of(*package))
        if (package != package_ && base_name(claim->path) == soname) return true;
    return false;
  }

  Supplier supplier_of(const std::string& soname) const {
    const ComponentRule* rule = rule_for_name(soname);
    // The driver and a cluster's network must not be bundled.
    bool is_of_site = rule && (rule->traits & kSiteProvided) && (rule->traits & kCarriesJob);
    bool is_of_system = (promise_ ? *promise_ : PlatformTag()).provides(soname);
    if (own_names_.contains(soname) || is_of_system || is_of_site) return Supplier::kKnown;
    if (!package_) return Supplier::kNobody;
    Supplier supplier = Supplier::kNobody;
    for (const Requirement& requirement : machine_.packages.requirements(*package_)) {
      const Package* installed = machine_.packages.installed_beside(*package_, requirement.name);
      if (is_known_to_bring(requirement, soname) || (installed && is_in_installed(*installed, soname)))
        return Supplier::kKnown;
      if (!installed && may_bring(requirement, soname)) supplier = Supplier::kUnknown;
    }
    return supplier;
  }

  // A library of the system is hardly one that a wheel of another name would bring.
  bool may_bring(const Requirement& requirement, const std::string& soname) const {
    std::string_view stem = LibraryName(soname).stem;
    if (stem.starts_with("lib") && stem.size() > 5 &&
        contains(requirement.name, normalise_package_name(stem.substr(3))))
      return true;
    const LdCache& cache = machine_.system.cache("/etc/ld.so.cache");
    for (size_t i = 0; i < cache.size(); ++i)
      if (cache[i].name == soname) return false;
    return !requirement.only_for_extra && !any_glob_matches("torch numpy", requirement.name) &&
           !any_glob_matches("libtorch*.so libc10*.so libpython* /*", soname);
  }

  void add_libraries(Supplier supplier, const std::map<std::string, std::string>& users) {
    constexpr size_t kMostListed = 6;
    Strings names;
    for (const auto& [name, path] : users) names.push_back("`" + name + "`");
    const auto& [first_name, first_user] = *users.begin();
    if (supplier == Supplier::kUnknown) {
      Diagnosis& note =
          add("unknown libraries", first_user,
              fmt::format("needs {}, which a requirement may bring; check it where they are installed",
                          some_of(names)));
      note.code = Code::kNotChecked;
      note.severity = Severity::kNote;
      return;
    }
    Diagnosis& diagnosis = add("libraries", first_user,
                               fmt::format("needs {}, which neither it, its requirements nor {} provide",
                                           some_of(names), promise_->text));
    for (const auto& [name, path] : users) {
      if (diagnosis.facts.size() < kMostListed) diagnosis.add_fact("needs", name + " in " + member(path));
      if (users.size() == 1) diagnosis.causes.push_back({Cause::kAbsentLibrary, name});
    }
    if (any_glob_matches("libtorch*.so libc10*.so", first_name))
      return diagnosis.advise("add torch to its requirements");
    if (std::optional<NvidiaWheel> nvidia = nvidia_wheel_for(first_name, std::nullopt))
      return diagnosis.advise(fmt::format("add `{}` to its requirements", nvidia->specification));
    if (first_name.starts_with("libpython"))
      return diagnosis.advise("do not link an extension module against libpython");
    diagnosis.advise("bundle it, as `auditwheel repair` does, or require a package that has it");
  }

  const Machine& machine_;
  const WheelEvidence& wheel_;
  Diagnoses& found_;
  const PlatformTag* promise_ = nullptr;  // null for a tag that promises nothing, such as linux_x86_64
  const Package* package_ = nullptr;
  std::vector<std::pair<std::string, const ElfFile*>> files_;
  std::set<std::string> own_names_;
};

}  // namespace

void check_wheel_portability(const Machine& machine, const WheelEvidence& wheel, Diagnoses& found) {
  WheelAudit audit(machine, wheel, found);
  audit.check_symbol_versions();
  audit.check_libraries();
  audit.check_run_paths();
}

}  // namespace ldproof
