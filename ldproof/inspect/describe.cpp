#include "inspect/describe.h"

#include <set>

#include "base/error.h"
#include "base/json_cursor.h"
#include "base/path.h"
#include "components/embedded.h"
#include "components/gpu_code.h"
#include "inspect/describe_copies.h"
#include "report/secrets.h"

namespace ldproof {
namespace {

std::vector<CandidateReport> describe_search(const Process& process, const Trail& trail) {
  std::vector<CandidateReport> search;
  bool ended = false;
  for (const Candidate& tried : trail) {
    // Past the winner, only other copies are of interest.
    if (ended && tried.verdict != Verdict::kChosen) continue;
    std::string outcome = tried.verdict == Verdict::kChosen   ? (ended ? "shadowed" : "chosen")
                          : tried.verdict == Verdict::kAbsent ? "absent"
                                                              : tried.reason;
    bool has_owner = tried.rule == Rule::kRpath || tried.rule == Rule::kRunpath;
    search.push_back({tried.path, std::string(rule_name(tried.rule)),
                      has_owner ? process[tried.owner].path : "", outcome});
    ended |= tried.ends_search();
  }
  return search;
}

// The search as it went, then the copies that it would have met next.
Trail whole_search(const Process& process, ObjectId id, const Need& need) {
  Trail trail = need.trail ? *need.trail : Trail();
  const FileSystem& files = process.system().files;
  std::set<FileId> seen = {process[id].id};
  for (const Candidate& other : process.all_candidates(process[id].requester, need.name))
    if (other.verdict == Verdict::kChosen &&
        seen.insert(files.status(join_path(process.launch().cwd, other.path)).id).second)
      trail.push_back(other);
  return trail;
}

void add_requests(const Process& process, const Detail& detail, const std::vector<ObjectReport*>& reports) {
  const FileSystem& files = process.system().files;
  std::set<std::pair<ObjectId, FileId>> known;
  auto add = [&](ObjectId requester, const Need& need) {
    ObjectReport* report = need.object == kNoObject ? nullptr : reports[need.object];
    if (!report) return;
    if (detail.searches && !need.reused)
      report->search = describe_search(process, whole_search(process, need.object, need));
    if (!detail.shadows) return;
    for (const Candidate& other : process.all_candidates(requester, need.name, need.reused)) {
      const FileStatus& status = files.status(join_path(process.launch().cwd, other.path));
      if (other.verdict == Verdict::kChosen && status.id != process[need.object].id &&
          known.emplace(need.object, status.id).second)
        report->shadows.push_back(other.path);
    }
  };
  for (ObjectId id : process.load_order())
    for (const Need& need : process[id].needs) add(id, need);
  for (size_t i = 1; i < process.loads().size(); ++i) add(process.loads()[i].caller, process.loads()[i].root);
}

std::vector<BindingReport> describe_bindings(const Process& process) {
  std::vector<BindingReport> all;
  for (ObjectId id : process.load_order()) {
    const Object& object = process[id];
    if (!object.bindings || !object.elf) continue;
    const DynamicSymbols& symbols = object.elf->symbols();
    std::set<std::pair<uint32_t, ObjectId>> listed;
    for (const Binding& binding : *object.bindings) {
      Symbol symbol = symbols[binding.symbol];
      if (symbol.is_local() || !listed.emplace(binding.symbol, binding.definer).second) continue;
      const SymbolVersion* version = symbols.version(binding.symbol);
      all.push_back({object.path, std::string(symbol.name), version ? std::string(version->name) : "",
                     binding.definer == kNoObject ? "" : process[binding.definer].path,
                     binding.depends_on_timing});
    }
  }
  return all;
}

void add_loads(const Process& process, ProcessReport& report) {
  for (size_t i = 0; i < process.loads().size(); ++i) {
    const Load& load = process.loads()[i];
    if (i)
      report.dlopens.push_back(
          {load.call.name, process[load.caller].path,
           load.call.mode_known ? std::optional(mode_names(load.call.mode)) : std::nullopt,
           load.succeeded ? process[load.root.object].path : "", load.error});
    for (const Failure& failure : load.failures) {
      const std::string& requester = process[failure.requester].path;
      auto is_listed = [&](const MissingReport& missing) {
        return missing.name == failure.name && missing.requested_by == requester;
      };
      if (failure.trail && std::none_of(report.missing.begin(), report.missing.end(), is_listed))
        report.missing.push_back({failure.name, requester, describe_search(process, *failure.trail)});
    }
  }
}

// NCCL tags each release, and torch records its commit. Only NCCL's own banner shows that it is a release.
std::string source_of(const Machine& machine, const std::string& path, const ComponentReport& component) {
  if (component.name == "nccl" && compare_versions(component.version, "2.6") >= 0)
    for (const Component& banner : embedded_components(*machine.system.elf(path), Component{"cudart"}))
      if (banner.version == component.version) return "NVIDIA/nccl v" + component.version + "-1";
  if (component.name != "torch" || !machine.components.has_trait(path, kHeadline)) return "";
  std::string commit = torch_build_value(machine.files, path, "git_version");
  return commit.size() == 40 ? "pytorch/pytorch " + commit : "";
}

void add_cuda_facts(const ElfFile& file, const std::optional<Component>& own, const Detail& detail,
                    ObjectReport& report) {
  if (detail.cuda)
    for (const Component& part : embedded_components(file, own))
      report.embedded.push_back({part.name, part.version, part.evidence});
  if (detail.gpu_code)
    for (const auto& [targets, count] : read_gpu_code(file, detail.gpus))
      report.gpu_code.push_back({targets, count.containers, count.bytes, count.ptx, count.has_zstd});
}

// The note holds JSON, with a member such as "driver":[535,570].
Strings forward_branches_of(const ElfFile& libcuda) {
  const Section* note = libcuda.section(".note.cuda.fwd_compatibility");
  std::string_view text = note ? note->content.view() : "";
  Strings branches;
  if (!contains(text, "{\"")) return branches;
  try {
    std::string json(text.substr(text.find("{\"")));
    JsonCursor cursor(json, libcuda.name());
    cursor.members([&](std::string_view key) {
      if (key != "driver") return cursor.skip();
      cursor.items([&] { branches.emplace_back(cursor.number()); });
    });
  } catch (const InputError&) {
    return {};
  }
  return branches;
}

// The runtime opens libcuda at its first call, so a process that lacks it may be about to get it.
std::optional<DriverLibraryReport> driver_library_of(const Machine& machine, const Process& process) {
  std::string path;
  Rule rule = Rule::kPath;
  if (ObjectId id = process.loaded("libcuda.so.1"); id != kNoObject) {
    path = process[id].lookup_path, rule = process[id].found.rule;
  } else {
    ObjectId runtime = 0;
    for (ObjectId id : process.load_order())
      if (base_name(process[id].path).starts_with("libcudart")) runtime = id;
    for (const Candidate& candidate : process.all_candidates(runtime, "libcuda.so.1"))
      if (path.empty() && candidate.verdict == Verdict::kChosen)
        path = join_path(process.launch().cwd, candidate.path), rule = candidate.rule;
  }
  const std::optional<Component>& component = machine.components.identify(path);
  if (!component) return std::nullopt;
  return DriverLibraryReport{path, component->from_package ? "" : component->version,
                             std::string(rule_name(rule)), forward_branches_of(*machine.system.elf(path))};
}

ObjectReport describe_object(const Machine& machine, const Process& process, ObjectId id,
                             const Detail& detail) {
  const Object& object = process[id];
  ObjectReport entry;
  if (object.elf) entry = describe_file(machine, object.lookup_path, detail);
  entry.path = object.path;
  entry.realpath = object.realpath;
  entry.requested_by = object.requester == kNoObject ? "" : process[object.requester].path;
  entry.requested_as = object.requested_as;
  entry.found_by = rule_name(object.is_preload ? Rule::kPreload : object.found.rule);
  entry.found_through = object.found.entry;
  entry.unloaded = object.state == Object::kUnloaded;
  for (const Need& need : object.needs)
    entry.needs.push_back({need.name, need.object == kNoObject ? "" : process[need.object].path});
  return entry;
}

// When an import fails is just when one asks which NCCL it got.
void add_rolled_back(const Machine& machine, const Process& process, const Detail& detail,
                     ProcessReport& report) {
  std::set<std::string> seen;
  for (const ObjectReport& object : report.objects) seen.insert(object.realpath);
  for (ObjectId id = 0; id < std::ssize(process.objects()); ++id) {
    const Object& object = process[id];
    if (object.state != Object::kRolledBack || !object.elf || !seen.insert(object.realpath).second) continue;
    if (machine.components.identify(object.lookup_path) ||
        !machine.components.compiled_against(object.lookup_path).empty())
      report.rolled_back.push_back(describe_object(machine, process, id, detail));
  }
}

}  // namespace

void describe_mounts(const std::vector<Mount>& mounts, ProcessReport& report) {
  std::set<const Mount*> listed = {nullptr};
  report.mounts.clear();
  for (const ObjectReport& object : report.objects)
    if (const Mount* mount = mount_of(mounts, object.realpath); listed.insert(mount).second)
      report.mounts.push_back({mount->point, mount->type, mount->source, mount->subtree});
}

ObjectReport describe_file(const Machine& machine, const std::string& path, const Detail& detail) {
  const FileStatus& status = machine.files.status(path);
  ObjectReport report{.path = path, .realpath = machine.files.realpath(path), .size = status.size};
  const ElfFile* file = machine.system.elf(path);
  if (file) report.soname = file->soname();
  if (!detail.identity) return report;
  if (file) report.build_id = file->build_id();
  const Claim& claim = machine.packages.owner(path);
  if (claim.package) report.package = {claim.package->manager, claim.package->name, claim.package->version};
  if (!claim.package) report.unread_database = machine.packages.why_owner_is_unknown(path);
  report.recorded_sha256 = claim.sha256;
  bool is_identified =
      !report.build_id.empty() || (!claim.sha256.empty() && claim.size.value_or(status.size) == status.size);
  if (detail.hashes == Detail::kHashAll || (detail.hashes == Detail::kHashUnidentified && !is_identified) ||
      (detail.hashes == Detail::kHashWithoutBuildId && report.build_id.empty()))
    report.sha256 = machine.system.hash(path);
  const auto& component = machine.components.identify(path);
  if (component) {
    report.component = {component->name, component->version, component->evidence};
    report.component->is_from_package = component->from_package;
    report.component->source = source_of(machine, path, *report.component);
  }
  if (file) report.built_for = machine.components.built_for(path);
  if (file) add_cuda_facts(*file, component, detail, report);
  for (const CompiledAgainst& built : machine.components.compiled_against(path))
    report.compiled_against.push_back({built.name, built.version, built.evidence, built.is_lower_bound});
  return report;
}

ProcessReport describe_process(const Machine& machine, const Process& process, const Detail& detail) {
  ProcessReport report{.target = process.launch().program};
  for (const std::string& difference : process.disagreements())
    report.caveats.push_back("observation overrides the model: " + difference);
  if (!detail.objects) return report;
  std::vector<ObjectId> listed = process.load_order();
  std::erase_if(listed, [&](ObjectId id) { return process[id].is_unobserved; });
  report.objects.resize(listed.size());
  std::vector<ObjectReport*> by_id(process.objects().size());
  auto describe = [&](size_t i) {
    report.objects[i] = describe_object(machine, process, listed[i], detail);
    by_id[listed[i]] = &report.objects[i];
  };
  if (detail.identity) {
    parallel_for(listed.size(), describe);
  } else {
    for (size_t i = 0; i < listed.size(); ++i) describe(i);
  }
  if (detail.shadows || detail.searches) add_requests(process, detail, by_id);
  if (detail.shadows) add_unconsidered_copies(machine, process, by_id);
  if (detail.identity) {
    mark_called_copies(process, by_id);
    add_rolled_back(machine, process, detail, report);
  }
  add_loads(process, report);
  for (const auto& [name, value] : process.launch().environment)
    if (is_reported_variable(name)) report.environment[name] = value;
  if (detail.identity && machine.files.root().empty()) {
    static const auto kOwnMounts = parse_mounts(machine.files.read("/proc/self/mountinfo").value_or(""));
    describe_mounts(kOwnMounts, report);
  }
  if (detail.cuda) report.driver_library = driver_library_of(machine, process);
  if (detail.bindings) report.bindings = describe_bindings(process);
  return report;
}

}  // namespace ldproof
