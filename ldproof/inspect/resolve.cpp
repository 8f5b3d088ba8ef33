#include "inspect/resolve.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "base/tools.h"
#include "imports/python_layout.h"
#include "inspect/candidates.h"
#include "inspect/check.h"
#include "system/folder_walk.h"

namespace ldproof {
namespace {

constexpr size_t kMostCandidatesOfOneFix = 8, kMostCandidates = 24, kMostReleasesOfOneCandidate = 40;

// What one installer call would do.
struct Installation {
  InstallerCall call;
  std::vector<Release> added;
  Strings removed;
  std::string files;  // the folder that the added releases were fetched into
};
using Installations = std::vector<Installation>;

void hide_package(FileSystem& files, const Package& package) {
  for (const Claim* claim : package.database->libraries_of(package)) files.overlay(claim->path, nullptr);
  if (package.manager == "conda") return files.overlay(package.record, nullptr);
  for (const char* name : {"/RECORD", "/METADATA", "/PKG-INFO"})
    files.overlay(package.record + name, nullptr);
}

void lay_over(FileSystem& files, const std::string& fetched, const std::string& location) {
  FileSystem disk;
  for (const std::string& folder : walk_folders(disk, {fetched}, {}).folders) {
    for (const FolderEntry& entry : disk.list(folder)) {
      std::string path = join_path(folder, entry.name), inner = relative_path(path, fetched);
      bool is_read = may_be_native(inner) ||
                     any_glob_matches("*.py *.pth conda-meta/*.json */caffe2/core/macros.h", inner);
      if (is_read && inner != "conda-meta/history" && disk.is_file(path))
        files.overlay(join_path(location, inner), disk.map(path));
    }
  }
}

std::string names_of(const std::vector<Release>& releases) {
  Strings names;
  for (const Release& release : releases) names.push_back(release.name + " " + release.version);
  return some_of(names);
}

// A project gets only the packages that were asked for, since each one that is named stays in its list.
PackageOperation exact_operation(const Installations& installations) {
  PackageOperation exact;
  std::vector<Release> all;
  for (const Installation& installation : installations) {
    InstallerCall& call = exact.calls.emplace_back(installation.call);
    all.insert(all.end(), installation.added.begin(), installation.added.end());
    Strings open = call.open_packages();
    if (open.empty()) continue;
    call.verb = InstallerCall::kInstall;
    Strings pins;
    for (const Release& release : installation.added) {
      std::string name = normalise_package_name(release.name);
      if (call.project && !has(open, name)) continue;
      pins.push_back(pin_of(call, release));
      std::erase_if(call.specifications,
                    [&](const std::string& text) { return parse_pip_requirement(text).name == name; });
    }
    call.specifications.insert(call.specifications.begin(), pins.begin(), pins.end());
  }
  exact.goal = "install " + names_of(all);
  return exact;
}

class InstallerResolver : public Resolver {
 public:
  InstallerResolver(Environment environment, std::function<void(const std::string&)> progress)
      : environment_(std::move(environment)), progress_(std::move(progress)) {}

  Resolution resolve(const Fault& fault, const Remedies& steps, Prover& prover) override {
    PackageOperation operation = std::get<PackageOperation>(steps[0].action);
    InstallerCall& choosing = operation.calls.back();
    Strings open = choosing.open_packages(), rejected;
    const Strings asked = choosing.specifications;
    std::string why_not;
    for (size_t tried = 0; tried < kMostCandidatesOfOneFix; ++tried) {
      Installations candidate;
      InstallerAnswer answer = obtain(operation.calls, candidate);
      if (answer.kind == InstallerAnswer::kUnanswered) return {Resolution::kUnanswered, {}, answer.reason};
      if (answer.kind == InstallerAnswer::kNoCandidate && rejected.empty())
        return no_candidate(answer.reason);
      if (answer.kind == InstallerAnswer::kNoCandidate) break;

      Resolution resolution = judge({&fault}, steps, candidate, prover);
      const std::vector<Release>& added = candidate.back().added;
      if (resolution.kind != Resolution::kNoCandidate) {
        progress_(names_of(added) + ": fits");
        candidate.back().call.specifications = asked;
        resolution.exact = exact_operation(candidate);
        if (open.empty()) resolution.exact.goal = operation.goal;
        return resolution;
      }
      why_not = resolution.reason;
      progress_(fmt::format("{}: does not fit: {}", names_of(added), why_not));
      auto chosen = std::ranges::find_if(
          added, [&](const Release& release) { return has(open, normalise_package_name(release.name)); });
      if (chosen == added.end()) return no_candidate(fmt::format("with {}, {}", names_of(added), why_not));
      rejected.push_back(chosen->name + " " + chosen->version);
      choosing.specifications.push_back(chosen->name + "!=" + chosen->version);
    }
    return no_candidate(fmt::format("{} did not fit; at the last, {}", some_of(rejected), why_not));
  }

  bool work_together(const std::vector<const Fault*>& faults, const Remedies& steps,
                     Prover& prover) override {
    std::vector<InstallerCall> calls;
    for (const Remedy& step : steps) {
      const auto* operation = std::get_if<PackageOperation>(&step.action);
      for (size_t i = 0; operation && i < operation->calls.size(); ++i) {
        const InstallerCall& call = operation->calls[i];
        auto is_like = [&](const InstallerCall& other) {
          return other.verb == call.verb && other.location == call.location &&
                 other.origin.source == call.origin.source;
        };
        auto like = std::ranges::find_if(calls, is_like);
        if (like == calls.end() || call.verb != InstallerCall::kInstall) {
          calls.push_back(call);
        } else {
          like->specifications.insert(like->specifications.end(), call.specifications.begin(),
                                      call.specifications.end());
        }
      }
    }
    progress_("checking the fixes together");
    Installations all;
    ++most_candidates_;
    return obtain(calls, all).kind == InstallerAnswer::kDone &&
           judge(faults, steps, all, prover).kind == Resolution::kCures;
  }

 private:
  Resolution no_candidate(const std::string& reason) const {
    progress_("no candidate: " + reason);
    return {Resolution::kNoCandidate, {}, reason};
  }

  // An installer that could not answer is not asked again: it may have taken minutes to say so.
  InstallerAnswer obtain(const std::vector<InstallerCall>& calls, Installations& installations) {
    if (++candidates_ > most_candidates_ && !silence_)
      silence_ = fmt::format("the limit of {} candidates is reached", kMostCandidates);
    if (silence_) return {InstallerAnswer::kUnanswered, *silence_};
    InstallerAnswer answer;
    for (size_t i = 0; i < calls.size() && answer.kind == InstallerAnswer::kDone; ++i) {
      try {
        answer = obtain_one(installations.emplace_back(Installation{calls[i]}));
      } catch (const InputError& error) {
        answer = {InstallerAnswer::kUnanswered, error.what()};
      }
    }
    if (answer.kind == InstallerAnswer::kUnanswered)
      progress_("not resolved: " + *(silence_ = answer.reason));
    return answer;
  }

  InstallerAnswer obtain_one(Installation& installation) {
    const InstallerCall& call = installation.call;
    if (call.verb == InstallerCall::kRemove) {
      installation.removed = {call.package};
      return {};
    }
    progress_("asking the installer for " + shell_line(call.specifications));
    std::string folder = FileSystem().realpath(scratch_.new_subfolder());
    InstallerAnswer answer = ask_for_releases(call, folder);
    if (answer.kind != InstallerAnswer::kDone) return answer;
    if (answer.added.size() > kMostReleasesOfOneCandidate)
      return {InstallerAnswer::kUnanswered, fmt::format("it takes {} packages, over the limit of {}",
                                                        answer.added.size(), kMostReleasesOfOneCandidate)};
    auto was_asked_for = [open = call.open_packages()](const Release& release) {
      return has(open, normalise_package_name(release.name));
    };
    std::stable_partition(answer.added.begin(), answer.added.end(), was_asked_for);
    installation.added = answer.added;
    installation.removed = answer.removed;
    auto [fetched, is_new] = fetched_.try_emplace(answer.added, folder + "/files");
    installation.files = fetched->second;
    if (!is_new) return {};
    progress_("fetching " + names_of(answer.added));
    answer = fetch_releases(call, answer.added, folder);
    if (answer.kind != InstallerAnswer::kDone) fetched_.erase(fetched);
    return answer;
  }

  std::shared_ptr<const Machine> machine_after(const Installations& installations) const {
    auto after = std::make_shared<Machine>();
    for (const Installation& installation : installations) {
      std::set<std::string> gone;
      for (const std::string& name : installation.removed) gone.insert(normalise_package_name(name));
      for (const Release& release : installation.added) gone.insert(normalise_package_name(release.name));
      for (const Database* database : today_.packages.databases_around(installation.call.location))
        for (const Package* package : database->packages())
          if (database->location() == installation.call.location &&
              gone.contains(normalise_package_name(package->name)))
            hide_package(after->system.files, *package);
      if (!installation.files.empty())
        lay_over(after->system.files, installation.files, installation.call.location);
    }
    return after;
  }

  // The errors and warnings of the whole environment.
  Diagnoses faults_of(const Machine& machine, const std::string& location,
                      const EnvironmentChanges& changes) const {
    std::string prefix = environment_prefix_of(machine.files, location);
    CheckRequest request{.targets = {prefix.empty() ? location : prefix},
                         .environment = environment_,
                         .detail = {.objects = false}};
    for (const auto& [name, value] : changes) {
      request.environment.erase(name);
      if (value) request.environment[name] = *value;
    }
    Evidence evidence;
    check_targets(machine, request, evidence);
    std::erase_if(evidence.diagnoses, [](const Diagnosis& diagnosis) { return !diagnosis.is_serious(); });
    return std::move(evidence.diagnoses);
  }

  Resolution judge(const std::vector<const Fault*>& faults, Remedies steps,
                   const Installations& installations, Prover& prover) {
    const std::string& location = installations[0].call.location;
    if (!faults_today_.contains(location)) faults_today_[location] = faults_of(today_, location, {});
    FaultIndex known, planned;
    for (const Diagnosis& diagnosis : faults_today_[location]) known.add(diagnosis);
    for (const Fault* fault : faults)
      for (const Diagnosis& member : fault->members) planned.add(member);
    steps[0].after = machine_after(installations);
    for (const Diagnosis& left : faults_of(*steps[0].after, location, change_of(steps).env))
      if (planned.holds(left) || !known.holds(left))
        return {Resolution::kNoCandidate, {}, left.headline.empty() ? left.message : left.headline};

    for (const Fault* fault : faults) {
      if (std::ranges::any_of(fault->members, [&](const Diagnosis& member) { return known.holds(member); }))
        continue;
      // The files alone do not show it, as with a library that is opened by name. Its own process may.
      Attempt replay = prover.attempt(*fault, steps);
      if (replay.cure == Cure::kFaultStays) return {Resolution::kNoCandidate, {}, "the fault stays"};
      if (!replay.is_verified()) return {Resolution::kDoesNoHarm};
    }
    return {Resolution::kCures};
  }

  Environment environment_;
  std::function<void(const std::string&)> progress_;
  Machine today_;
  ScratchFolder scratch_;
  std::map<std::string, Diagnoses> faults_today_;
  std::map<std::vector<Release>, std::string> fetched_;
  std::optional<std::string> silence_;  // why the installer is asked no more
  size_t candidates_ = 0, most_candidates_ = kMostCandidates;
};

}  // namespace

std::shared_ptr<Resolver> make_resolver(Environment environment,
                                        std::function<void(const std::string&)> progress) {
  return std::make_shared<InstallerResolver>(std::move(environment), std::move(progress));
}

}  // namespace ldproof
