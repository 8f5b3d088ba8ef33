// The disk as a job's processes met it. Where it has changed since, the bytes of that time are laid over it.
#pragma once

#include "inspect/describe.h"
#include "observe/recorder.h"

namespace ldproof {

// What one process met at each path. Where that changed under it, one state is chosen.
using FileView = std::map<std::string, SeenFile>;
void add_to_view(FileView& view, const Episode& episode);

// Not for use from several threads, except for the const members.
class PastFiles {
 public:
  // Each state of the disk has a number. This one is the disk as it is.
  static constexpr size_t kToday = 0;

  explicit PastFiles(const Observation& observation);

  // A state that agrees with the view. Processes share one wherever their views allow.
  size_t state_for(const FileView& view);
  size_t state_count() const { return states_.size(); }
  // Call once all states are known.
  std::shared_ptr<const Machine> machine_of(size_t state, Launch& changes) const;
  // Whether the model finds these very bytes, or this absence, in that state.
  bool shows(size_t state, const SeenFile& file) const;

  bool has_changed(const SeenFile& file) const { return change_of(file) != nullptr; }
  bool is_lost(const SeenFile& file) const;
  // The paths whose package records are no longer about this file.
  Strings stale_paths(const SeenFile& file) const;
  // Puts what a changed file's own bytes say in place of what the model took from today's records.
  void describe(const SeenFile& file, const Detail& detail, ObjectReport& object) const;

 private:
  struct Change {
    std::string entry, realpath;
    std::shared_ptr<const MappedFile> bytes;  // null if there was no file, or they are lost
    std::string on_disk;                      // as in ObjectReport
    bool is_intact = false;                   // only a link to it has changed
    std::string alone_at;                     // in `apart_`
  };
  struct State {
    std::map<std::string, audit::FileStamp> stamps;
    std::map<std::string, const Change*> overlays;
  };

  void compare_with_disk(const SeenFile& file);
  const Change* change_of(const SeenFile& file) const;
  Strings places_of(const SeenFile& file) const;

  const KeptFiles& kept_;
  FileSystem disk_;
  std::map<std::pair<std::string, uint64_t>, std::optional<Change>> changes_;
  std::vector<State> states_ = {State()};
  Machine apart_;  // has each changed file away from any package or neighbour
};

}  // namespace ldproof
