// A running process is replayed in the model over the bytes that it has mapped. Where the disk has changed
// since, those bytes are laid over it.
#include "inspect/pid.h"

#include <fmt/core.h>
#include <unistd.h>

#include <span>

#include "base/error.h"
#include "base/path.h"
#include "base/sha256.h"
#include "inspect/examine.h"
#include "inspect/job.h"
#include "inspect/live_replay.h"
#include "observe/live_process.h"
#include "system/ranks.h"

namespace ldproof {
namespace {

// A mapped file to which its path, or the name it was opened by, no longer leads.
struct StaleFile {
  const MappedCode* code = nullptr;
  std::string entry;                        // that name's directory entry
  std::shared_ptr<const MappedFile> bytes;  // null if they cannot be had
  bool is_partial = false;
};

struct InspectedProcess {
  LiveProcess live;
  bool is_named = false;
  std::string problem;  // why it has no report
  Launch launch;
  Environment current_variables;
  bool lost_first_variables = false;
  std::vector<LiveObject> objects;
  std::vector<StaleFile> stale;
  ProcessEvidence evidence;
  ProcessReport report;
};

// Overlay and network file systems number a file differently in the maps, so the bytes have the last word.
bool is_still_at_its_path(const LiveProcess& live, const MappedCode& file, const FileSystem& disk) {
  const FileStatus& status = disk.status(file.path);
  if (file.is_deleted || !status.is_file()) return false;
  if (status.id.inode == file.inode) return true;
  std::string head = read_memory(live.pid, file.ranges[0].start, 4096);
  return head.starts_with(disk.head(file.path, head.size()));
}

// The process may have changed its folder since it opened a file by a relative path.
std::string folder_at_start(const LiveProcess& live, const FileSystem& disk) {
  std::string before(variable(live.environment, "PWD"));
  for (const MappedCode& file : live.files)
    if (!file.opened_as.empty() && !file.opened_as.starts_with('/') && before.starts_with('/') &&
        disk.realpath(join_path(live.cwd, file.opened_as)) != file.path)
      return before;
  return live.cwd;
}

// Without the loader's list: the link named after the SONAME, if it lies beside the file.
std::string likely_entry(const StaleFile& stale, const FileSystem& disk) {
  try {
    std::string link =
        stale.bytes ? join_path(dir_name(stale.code->path), ElfFile(stale.bytes).soname()) : "";
    if (disk.link_target(link)) return link;
  } catch (const Malformed&) {
    // Then it has no SONAME to go by.
  }
  return stale.code->path;
}

void survey(InspectedProcess& subject, const FileSystem& disk) {
  const LiveProcess& live = subject.live;
  subject.launch = {"", live.environment, folder_at_start(live, disk), live.is_secure};
  auto is_mapped = [&](const std::string& path) {
    return std::any_of(live.files.begin(), live.files.end(),
                       [&](const MappedCode& f) { return f.path == path && !f.is_deleted; });
  };
  for (const MappedCode& file : live.files) {
    std::string name = file.opened_as.empty() ? file.path : file.opened_as,
                full = join_path(subject.launch.cwd, name);
    bool is_in_place = is_still_at_its_path(live, file, disk), leads_there = disk.realpath(full) == file.path;
    if (!leads_there && (!name.starts_with('/') || any_glob_matches("/proc/* /dev/fd/*", name) ||
                         is_mapped(disk.realpath(full))))
      name = full = file.path, leads_there = true;
    if (is_in_place && !has_elf_magic(disk.head(file.path, 4)) && !live.has_load_order &&
        !subject.objects.empty())
      continue;
    if (!is_in_place || !leads_there) {
      StaleFile stale{&file, disk.real_entry(full),
                      is_in_place ? disk.map(file.path) : open_mapped_file(live, file)};
      stale.is_partial = !stale.bytes;
      if (!stale.bytes) stale.bytes = rebuild_from_memory(live, file);
      // Code that a compiler made at run time.
      if (!live.has_load_order && !LibraryName(file.path).is_library && !subject.objects.empty() &&
          !(stale.bytes && has_elf_magic(stale.bytes->content())))
        continue;
      if (!live.has_load_order) stale.entry = likely_entry(stale, disk);
      subject.stale.push_back(std::move(stale));
    }
    subject.objects.push_back({file.path, name});
  }
}

// Processes share a machine if they see the same files and have the same stale ones.
std::string machine_key(const InspectedProcess& subject) {
  std::string key = subject.live.view;
  for (const StaleFile& stale : subject.stale)
    key += fmt::format("\n{} {} {}", stale.code->inode, stale.code->path, stale.entry);
  return key;
}

void read_variables(InspectedProcess& subject, const Machine& machine) {
  const Environment& first = subject.live.environment;
  Environment& current = subject.current_variables = read_current_variables(subject.live, machine.system);
  // A long title leaves pieces of itself there.
  subject.lost_first_variables =
      std::ranges::none_of(first, [&](const auto& entry) { return current.contains(entry.first); }) &&
      (first.empty() || !current.empty());
  if (subject.lost_first_variables) subject.launch.environment = current;
  current = variables_for_rank(first, std::move(current));
}

void replay(InspectedProcess& subject, const Machine& machine, const Detail& detail) {
  // Under `ld.so PROGRAM` the kernel's program is the loader.
  auto is_program = [&](const LiveObject& object) {
    const ElfFile* file = machine.system.elf(object.realpath);
    return file && file->is_program();
  };
  if (auto program = std::find_if(subject.objects.begin(), subject.objects.end(), is_program);
      program != subject.objects.end() && machine.system.elf(subject.objects[0].realpath))
    std::rotate(subject.objects.begin(), program, program + 1);
  subject.launch.program = subject.objects[0].realpath;
  for (const StaleFile& stale : subject.stale)
    if (stale.entry != stale.code->path) subject.launch.substitutes[stale.entry] = stale.code->path;
  subject.evidence = {
      .process = std::make_shared<Process>(replay_live(machine.system, subject.launch, subject.objects,
                                                       subject.live.has_load_order, detail.bindings)),
      .observed = true,
      .compare_hashes = detail.hashes == Detail::kHashAll,
      .has_guessed_scopes = detail.bindings};
  for (const StaleFile& stale : subject.stale) {
    subject.evidence.has_unreadable_files |= !stale.bytes;
    for (const std::string& path : {stale.code->path, stale.entry, stale.code->opened_as})
      subject.evidence.stale_files.push_back(path);
  }
}

// Where today's search would end elsewhere, the rule is the one that also leads to the file, or unknown.
void correct_rules(const Process& process, ProcessReport& report) {
  for (ObjectReport& object : report.objects) {
    // The program only stands in for the unknown caller of a dlopen.
    const auto& needs = report.objects[0].needs;
    if (object.requested_by == report.objects[0].path && object.found_by != "interpreter" &&
        std::none_of(needs.begin(), needs.end(),
                     [&](const NeedReport& need) { return need.path == object.path; }))
      object.requested_by.clear();
    if (object.found_by != "path" || contains(object.requested_as, "/")) continue;
    object.found_by = object.found_through = "";
    for (const Candidate& other :
         process.all_candidates(std::max(process.loaded(object.requested_by), 0), object.requested_as))
      if (object.found_by.empty() && other.verdict == Verdict::kChosen &&
          process.system().files.realpath(other.path) == object.realpath)
        object.found_by = rule_name(other.rule), object.found_through = other.entry;
  }
  for (DlopenReport& call : report.dlopens)
    if (call.caller == report.objects[0].path) call.caller.clear();
}

void describe_subject(InspectedProcess& subject, const Machine& machine, const Detail& detail) {
  const LiveProcess& live = subject.live;
  ProcessReport& report = subject.report = describe_process(machine, *subject.evidence.process, detail);
  report.observed = true;
  report.pid = live.pid;
  report.parent = live.parent;
  report.argv = live.argv;
  describe_mounts(parse_mounts(live.mount_table), report);
  correct_rules(*subject.evidence.process, report);
  if (!live.can_read_memory)
    report.caveats.emplace_back(
        "its memory may not be read (see kernel.yama.ptrace_scope), so the load order is inferred");
  if (live.can_read_memory && !live.has_load_order && report.objects.size() > 1)
    report.caveats.emplace_back(
        "the loader's list was not found or kept changing, so the load order is inferred");
  if (subject.lost_first_variables && !subject.current_variables.empty())
    report.caveats.emplace_back(
        "its start-up variables were overwritten, as setproctitle does, so its present ones stand in");
  if (subject.current_variables.empty() && !live.can_read_memory)
    report.caveats.emplace_back(
        "its start-up environment is empty or was overwritten, as setproctitle does, so its rank is unknown");
  if (!live.unlisted.empty())
    report.caveats.push_back("mapped outside the loader's list, as by dlmopen, and not analysed: " +
                             some_of(live.unlisted));
  if (detail.bindings && !report.dlopens.empty())
    report.caveats.emplace_back("dlopen modes are not recorded; bindings assume RTLD_LOCAL");
}

void describe_stale_files(InspectedProcess& subject, const Machine& today, const Detail& detail,
                          std::vector<ReplacedFile>& replaced) {
  for (const StaleFile& stale : subject.stale) {
    for (ObjectReport& object : subject.report.objects) {
      if (object.realpath != stale.code->path || object.realpath.starts_with("/memfd:")) continue;
      std::string name = join_path(subject.launch.cwd, object.path);
      bool is_gone =
          stale.code->is_deleted || !today.files.is_file(object.realpath) || stale.entry == object.realpath;
      if (stale.is_partial) object.size = 0, object.sha256.clear();
      // Hashing is slow, so for the comparison it is done only where nothing else tells the two apart.
      bool may_be_equal =
          object.build_id.empty() && !stale.is_partial && today.files.status(name).size == object.size;
      if (is_gone) {
        // The package databases describe what is on the disk now.
        object.package.reset();
        object.recorded_sha256.clear();
        if (object.component && object.component->is_from_package)
          object.component = {object.component->name, "",
                              "the file has changed since, and its bytes state no version"};
      }
      if (object.sha256.empty() && (may_be_equal || (is_gone && detail.hashes != Detail::kHashNone &&
                                                     !stale.is_partial && object.build_id.empty())))
        object.sha256 = sha256(*stale.bytes);
      object.on_disk = today.files.is_file(name) ? "replaced" : "deleted";
      ReplacedFile entry{object, std::nullopt, subject.live.pid};
      if (today.files.is_file(name))
        entry.successor = describe_file(
            today, name, {.identity = true, .hashes = may_be_equal ? Detail::kHashAll : Detail::kHashNone});
      replaced.push_back(std::move(entry));
    }
  }
}

std::vector<InspectedProcess> read_subjects(const PidRequest& request, Report& report, size_t& denied) {
  std::vector<int> pids;
  for (int pid : request.pids) add_unique(pids, pid);
  size_t named = pids.size();
  std::map<int, int> parents =
      request.every_process || request.with_descendants ? list_processes() : std::map<int, int>();
  for (size_t i = 0; request.with_descendants && i < pids.size(); ++i)
    for (auto [pid, parent] : parents)
      if (parent == pids[i]) add_unique(pids, pid);
  for (auto [pid, parent] : parents)
    if (request.every_process) add_unique(pids, pid);
  std::vector<InspectedProcess> subjects;
  for (size_t i = 0; i < pids.size(); ++i) {
    try {
      LiveProcess live = read_live_process(pids[i]);
      if (request.detail.will_probe && live.user != geteuid())
        throw AccessDenied(fmt::format(
            "process {}: --probe would run its libraries as you; run ldproof as uid {}", pids[i], live.user));
      subjects.push_back({.live = std::move(live), .is_named = i < named});
    } catch (const AccessDenied& error) {
      if (i < named || !request.every_process) report.unreadable.emplace_back(error.what());
      denied += i >= named && request.every_process;
    } catch (const InputError& error) {
      // One that was only listed may have ended since.
      if (i < named) report.unreadable.emplace_back(error.what());
    }
  }
  return subjects;
}

// A failure costs one process its answer, and no other.
template <class Step>
bool attempt(InspectedProcess& subject, Step&& step) {
  try {
    step();
    return true;
  } catch (const ProcessEnded& error) {
    if (subject.is_named) subject.problem = error.what();
  } catch (const InputError& error) {
    subject.problem = error.what();
  }
  subject.report = {};
  return false;
}

void inspect_together(const std::vector<InspectedProcess*>& group, const Detail& detail, Evidence& evidence) {
  // Never freed: unmapping its files one by one would take longer than the answer.
  static auto* machines = new std::deque<Machine>;
  Machine& machine = machines->emplace_back(group[0]->live.root);
  for (const StaleFile& stale : group[0]->stale)
    for (const std::string& path : {stale.code->path, stale.entry})
      machine.system.files.overlay(path, stale.bytes);

  std::vector<Diagnoses> each(group.size());
  parallel_for(group.size(), [&](size_t i) {
    InspectedProcess& subject = *group[i];
    attempt(subject, [&] {
      read_variables(subject, machine);
      replay(subject, machine, detail);
      describe_subject(subject, machine, detail);
      each[i] = examine(machine, subject.evidence);
      for (Diagnosis& diagnosis : each[i]) diagnosis.pid = subject.live.pid;
    });
  });

  // Another root is reached through the group's first process.
  if (!group[0]->live.root.empty()) throw_if_ended(group[0]->live.pid);
  for (Diagnoses& some : each) append(evidence.diagnoses, std::move(some));
}

void set_ranks(std::vector<InspectedProcess>& subjects, Report& report) {
  std::map<int, size_t> places;
  for (size_t i = 0; i < subjects.size(); ++i) places[subjects[i].live.pid] = i;
  std::vector<LaunchedProcess> processes;
  for (const InspectedProcess& subject : subjects) {
    processes.push_back({&subject.current_variables});
    if (places.contains(subject.live.parent)) processes.back().parent = places[subject.live.parent];
  }
  std::vector<std::optional<Rank>> ranks = ranks_of(processes);
  for (size_t i = 0; i < subjects.size(); ++i) {
    if (!ranks[i]) continue;
    subjects[i].report.rank = ranks[i]->number;
    subjects[i].report.job = ranks[i]->job;
    report.rank.reset();
    report.job.reset();
    report.world_size = ranks[i]->job.size;
    if (subjects.size() == 1) set_own_rank(*ranks[i], report);
  }
}

}  // namespace

int parse_pid(const std::string& text) {
  uint64_t pid = parse_number(text).value_or(0);
  if (!pid || pid > INT32_MAX) throw InputError(fmt::format("`{}` is not a process id", text));
  return static_cast<int>(pid);
}

void inspect_pids(const PidRequest& request, Evidence& evidence) {
  Report& report = evidence.report;
  size_t denied = 0;
  std::vector<InspectedProcess> subjects = read_subjects(request, report, denied);
  std::map<std::string, Machine> disks;
  std::map<std::string, std::vector<InspectedProcess*>> groups;
  for (InspectedProcess& subject : subjects)
    attempt(subject, [&] {
      throw_if_ended(subject.live.pid);
      survey(subject, disks.try_emplace(subject.live.view, subject.live.root).first->second.files);
      throw_if_ended(subject.live.pid);
      groups[machine_key(subject)].push_back(&subject);
    });
  for (const auto& entry : groups) {
    const std::vector<InspectedProcess*>& group = entry.second;
    if (attempt(*group[0], [&] { inspect_together(group, request.detail, evidence); })) continue;
    for (InspectedProcess* other : std::span(group).subspan(1)) {
      other->report = {};
      other->problem =
          fmt::format("its files were read through process {}, which failed; try again", group[0]->live.pid);
    }
  }
  set_ranks(subjects, report);
  for (InspectedProcess& subject : subjects) {
    if (!subject.problem.empty())
      report.unreadable.push_back(fmt::format("process {}: {}", subject.live.pid, subject.problem));
    if (!subject.report.pid) continue;
    describe_stale_files(subject, disks.at(subject.live.view), request.detail, evidence.replaced_files);
    report.processes.push_back(std::move(subject.report));
  }
  if (denied) evidence.gaps.push_back({.kind = Gap::kOtherUsers, .count = denied});
  if (!report.processes.empty())
    report.summary = counted(report.processes.size(), "running process", "running processes");
  bool is_whole = request.with_descendants || request.every_process;
  gather_live_job(is_whole ? Coverage::kWholeHost : Coverage::kChosen, evidence);
}

}  // namespace ldproof
