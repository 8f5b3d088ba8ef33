#include "inspect/run_files.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "components/catalogue.h"

namespace ldproof {
namespace {

// In ldproof it would mean one of ldproof's own descriptors.
bool names_a_descriptor(const std::string& path) { return any_glob_matches("/proc/self/* /dev/fd/*", path); }

bool has_same_bytes(const FileSystem& disk, const std::string& path, const MappedFile& earlier) {
  try {
    return disk.status(path).size == earlier.content().size() &&
           disk.map(path)->content() == earlier.content();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

// What was mapped counts before what was only tried, and the later of two before the earlier: that one has
// been closed, or the loader would not have looked again.
void add_to_view(FileView& view, const Episode& episode) {
  for (const SeenFile& file : episode.files) {
    auto [entry, is_new] = view.try_emplace(file.path, file);
    if (file.is_mapped || !entry->second.is_mapped) entry->second = file;
  }
}

PastFiles::PastFiles(const Observation& observation) : kept_(*observation.files) {
  for (const Image& image : observation.log.images)
    for (const Episode& episode : image.episodes)
      for (const SeenFile& file : episode.files) compare_with_disk(file);
}

void PastFiles::compare_with_disk(const SeenFile& file) {
  auto [slot, is_new] = changes_.try_emplace({file.path, file.stamp.hash()});
  bool is_descriptor = names_a_descriptor(file.path);
  if (!is_new || (!is_descriptor && stamp_of(file.path) == file.stamp)) return;
  Change change{file.path, kept_.realpath(file.stamp), kept_.bytes(file.stamp)};
  if (!is_descriptor) change.entry = disk_.real_entry(file.path);
  if (change.realpath.empty() || is_descriptor) change.realpath = change.entry;
  if (change.bytes && change.realpath == disk_.realpath(file.path) && !is_descriptor &&
      has_same_bytes(disk_, file.path, *change.bytes))
    return;
  change.is_intact = !is_descriptor && file.stamp.exists() && stamp_of(change.realpath) == file.stamp;
  if (!is_descriptor && !kept_.was_private(file.stamp))
    change.on_disk = disk_.is_file(file.path) ? "replaced" : "deleted";
  if (change.bytes) {
    change.alone_at = fmt::format("/.ldproof/{}/{}", changes_.size(), base_name(change.realpath));
    apart_.system.files.overlay(change.alone_at, change.bytes);
  }
  slot->second = std::move(change);
}

const PastFiles::Change* PastFiles::change_of(const SeenFile& file) const {
  const std::optional<Change>& change = changes_.at({file.path, file.stamp.hash()});
  return change ? &*change : nullptr;
}

// Its name, and the file that the name led to.
Strings PastFiles::places_of(const SeenFile& file) const {
  if (names_a_descriptor(file.path)) return {};
  if (const Change* change = change_of(file)) return {change->entry, change->realpath};
  return {disk_.real_entry(file.path), disk_.realpath(file.path)};
}

size_t PastFiles::state_for(const FileView& view) {
  if (std::ranges::none_of(view, [&](const auto& entry) { return has_changed(entry.second); })) return kToday;
  State wanted;
  for (const auto& [path, file] : view) {
    const Change* change = change_of(file);
    for (const std::string& place : places_of(file)) {
      // Two names may have led to one place at different times.
      if (!file.is_mapped && wanted.stamps.contains(place)) continue;
      wanted.stamps[place] = change ? file.stamp : audit::FileStamp{.device = -1};
      wanted.overlays.erase(place);
      if (change) wanted.overlays[place] = change;
    }
  }
  auto agrees = [&](const State& state) {
    return std::ranges::all_of(wanted.stamps, [&](const auto& entry) {
      auto known = state.stamps.find(entry.first);
      return known == state.stamps.end() || known->second == entry.second;
    });
  };
  auto state = std::find_if(states_.begin() + 1, states_.end(), agrees);
  if (state == states_.end()) state = states_.emplace(state);
  state->stamps.merge(wanted.stamps);
  state->overlays.merge(wanted.overlays);
  return state - states_.begin();
}

std::shared_ptr<const Machine> PastFiles::machine_of(size_t state, Launch& changes) const {
  auto machine = std::make_shared<Machine>();
  for (const auto& [place, change] : states_[state].overlays) {
    machine->system.files.overlay(place, change->bytes);
    if (place != change->realpath) changes.substitutes[place] = change->realpath;
  }
  return machine;
}

bool PastFiles::shows(size_t state, const SeenFile& file) const {
  if (names_a_descriptor(file.path)) return true;  // the model reads no such file
  auto laid = states_[state].overlays.find(places_of(file)[0]);
  if (laid == states_[state].overlays.end()) return !has_changed(file);
  return states_[state].stamps.at(laid->first) == file.stamp;
}

bool PastFiles::is_lost(const SeenFile& file) const {
  const Change* change = change_of(file);
  return change && file.stamp.exists() && !change->bytes;
}

Strings PastFiles::stale_paths(const SeenFile& file) const {
  const Change* change = change_of(file);
  if (!change) return {};
  return {file.path, change->entry, change->realpath};
}

void PastFiles::describe(const SeenFile& file, const Detail& detail, ObjectReport& object) const {
  const Change* change = change_of(file);
  if (!change) return;
  object.on_disk = change->on_disk;
  object.realpath = change->realpath;
  if (change->is_intact && !object.soname.empty()) return;
  ObjectReport own;
  if (change->bytes) own = describe_file(apart_, change->alone_at, detail);
  if (const ComponentRule* rule = rule_for_name(base_name(file.path));
      rule && !own.component && detail.identity)
    own.component = {std::string(rule->name), "", "the file has changed since it was loaded"};
  auto identity = [](ObjectReport& o) {
    return std::tie(o.soname, o.build_id, o.size, o.sha256, o.recorded_sha256, o.package, o.component,
                    o.compiled_against, o.embedded, o.gpu_code);
  };
  identity(object) = identity(own);
}

}  // namespace ldproof
