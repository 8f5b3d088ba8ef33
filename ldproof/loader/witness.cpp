// Holds the model to what a real process was seen to do, and records each point where it had to yield.
#include <fmt/core.h>

#include "base/path.h"
#include "loader/process.h"

namespace ldproof {

const Witness::Opened* Process::witnessed(std::string_view name) const {
  if (!witness_) return nullptr;
  for (const Witness::Opened& opened : witness_->opened) {
    if (opened.name != name) continue;
    ObjectId known = loaded(opened.path);
    if (known == kNoObject || objects_[known].path != opened.path) return &opened;
  }
  return nullptr;
}

// Returns whether the observation settles the request.
bool Process::defer_to_witness(ObjectId requester, Need& need, Trail& trail) {
  if (!witness_) return false;
  const Candidate* predicted =
      !trail.empty() && trail.back().verdict == Verdict::kChosen ? &trail.back() : nullptr;
  if (const Witness::Opened* seen = witnessed(need.name)) {
    if (!predicted || predicted->path != seen->path) {
      if (system_->elf(join_path(cwd(), seen->path)))
        disagreements_.push_back(fmt::format("`{}` was loaded from {}; the model expected {}", need.name,
                                             seen->path, predicted ? predicted->path : "no file"));
      if (predicted) trail.pop_back();
      std::erase_if(trail, [&](const Candidate& tried) { return tried.path == seen->path; });
      trail.push_back({.path = seen->path,
                       .rule = seen->rule,
                       .owner = requester,
                       .entry = dir_name(seen->path),
                       .verdict = Verdict::kChosen});
    }
    need.object = add_object(trail.back(), need.name, requester);
    return true;
  }
  bool mapped_everything = witness_->outcome == Witness::kMapped || witness_->outcome == Witness::kSucceeded;
  if (!mapped_everything || !predicted ||
      by_inode_.contains(system_->files.status(join_path(cwd(), predicted->path)).id))
    return false;
  if (loads_.size() == 1 && interpreter_ != kNoObject && !objects_[0].needs_followed)
    return false;  // a preload that fails later
  disagreements_.push_back(
      fmt::format("`{}` was not loaded; the model expected {}", need.name, predicted->path));
  return true;
}

void Process::add_unpredicted_objects() {
  if (!witness_) return;
  Load& load = loads_.back();
  for (const Witness::Opened& opened : witness_->opened) {
    if (opened.name.empty() || !witnessed(opened.name)) continue;
    ObjectId requester = std::max(loaded(opened.requester), 0);
    ObjectId id = add_object({.path = opened.path,
                              .rule = opened.rule,
                              .owner = requester,
                              .entry = dir_name(opened.path),
                              .verdict = Verdict::kChosen},
                             opened.name, requester);
    objects_[requester].needs.push_back({opened.name, id});
    load.members.push_back(id);
    if (objects_[requester].elf)
      disagreements_.push_back(fmt::format("{} was loaded; the model did not expect it", opened.path));
  }
  for (auto id = std::max(first_new_, 1); id < std::ssize(objects_); ++id) {
    auto is_it = [&](const Witness::Opened& opened) { return opened.path == objects_[id].path; };
    objects_[id].is_unobserved =
        id != interpreter_ && std::none_of(witness_->opened.begin(), witness_->opened.end(), is_it);
  }
}

void Process::accept_witnessed_outcome() {
  if (!witness_) return;
  Load& load = loads_.back();
  bool added_objects = first_new_ < std::ssize(objects_);
  bool failed = witness_->outcome == Witness::kFailed ||
                (witness_->outcome == Witness::kOpenedNothing && added_objects);
  if (witness_->outcome == Witness::kSucceeded && !load.succeeded) {
    // Without the mode, a symbol that was left unbound only shows that the call was lazy.
    auto only_a_guess = [&](const Failure& f) {
      return !f.stops_load() || (f.kind == Failure::kUndefined && !load.call.mode_known);
    };
    if (!std::all_of(load.failures.begin(), load.failures.end(), only_a_guess))
      disagreements_.push_back("the load succeeded; the model expected: " + load.error);
    std::erase_if(load.failures, [](const Failure& failure) { return failure.stops_load(); });
    load.succeeded = load.root.object != kNoObject;
    load.error.clear();
  } else if (failed && load.succeeded) {
    load.succeeded = false;
    bool explained = false;
    for (Failure& failure : load.failures) {
      // The failure settles a close call on static TLS, and shows that a call of unknown mode was not lazy.
      if (!failure.is_doubtful && (load.call.mode_known || !failure.is_lazy)) continue;
      failure.is_doubtful = failure.is_lazy = false;
      if (!std::exchange(explained, true)) load.error = loader_message(*this, failure);
    }
    if (!explained && contains(witness_->error, "static TLS")) {
      ObjectId blamed =
          std::max(loaded(witness_->error.substr(0, witness_->error.find(": "))), load.root.object);
      load.failures.push_back({.kind = Failure::kStaticTls,
                               .requester = blamed,
                               .provider = blamed,
                               .path = objects_[blamed].path,
                               .reason = "cannot allocate memory in static TLS block"});
    } else if (!explained) {
      load.error = "failed for a reason that the files do not show";
      disagreements_.push_back(fmt::format("loading `{}` failed; the model expected it to succeed{}{}",
                                           load.root.name, witness_->error.empty() ? "" : ": ",
                                           witness_->error));
    }
  }
  if (witness_->outcome == Witness::kSucceeded)
    std::erase_if(load.failures, [](const Failure& failure) { return failure.is_doubtful; });
  load.error_was_read = !load.succeeded && !witness_->error.empty();
  if (load.error_was_read) load.error = witness_->error;
}

}  // namespace ldproof
