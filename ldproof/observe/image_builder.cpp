// The loader reports requests, opens and closes, but not where one dlopen ends and the next begins, nor
// whether it succeeded. Both are recovered here from the order of each thread's records.
#include "observe/image_builder.h"

#include <link.h>

#include <cstring>
#include <unordered_set>

#include "base/path.h"

namespace ldproof {
namespace {

using audit::FileStamp;
using audit::Record;

// A process with fewer episodes keeps them all.
constexpr size_t kFewEpisodes = 256;

Rule rule_of_search(int64_t kind) {
  switch (kind) {
    case LA_SER_LIBPATH: return Rule::kLibraryPath;
    case LA_SER_RUNPATH: return Rule::kRunpath;
    case LA_SER_CONFIG: return Rule::kCache;
    case LA_SER_DEFAULT: return Rule::kDefault;
    default: return Rule::kPath;
  }
}

// libc's own loads, and all loads when the hook is off, announce no mode.
OpenCall unannounced(const std::string& name, const std::string& caller, const std::string& cwd) {
  return {name, caller, kOpenLazy, false, cwd};
}

uint64_t hash_text(std::string_view text) { return std::hash<std::string_view>()(text); }

// Whether a call that opened nothing would have found its library among those of `load`.
bool is_served_by(const Episode& call, const Episode& load) {
  auto has_name = [&](const Witness::Opened& opened) {
    return opened.name == call.call.name || opened.path == call.call.name ||
           base_name(opened.path) == call.call.name;
  };
  auto is_same_file = [&](const SeenFile& file) {
    return file.is_mapped && file.stamp == call.files[0].stamp;
  };
  if (call.files.empty()) return std::ranges::any_of(load.witness.opened, has_name);
  return std::ranges::any_of(load.files, is_same_file);
}

// Which libraries are loaded, and which of them were made global, as one number.
class LoadedSet {
 public:
  uint64_t value() const { return loaded_ ^ promoted_; }

  void apply(const Episode& episode) {
    if (episode.kind == Episode::kClose) {
      if (paths_.erase(episode.call.name)) loaded_ ^= hash_text(episode.call.name);
      globals_.clear();
      promoted_ = 0;
      return;
    }
    if (episode.witness.outcome == Witness::kFailed) return;
    for (const Witness::Opened& opened : episode.witness.opened)
      if (paths_.insert(opened.path).second) loaded_ ^= hash_text(opened.path);
    if ((episode.call.mode & kOpenGlobal) && globals_.insert(episode.call.name).second)
      promoted_ ^= FileStamp::mix(hash_text(episode.call.name), 1);
  }

 private:
  std::set<std::string> paths_, globals_;
  uint64_t loaded_ = 0, promoted_ = 0;
};

}  // namespace

uint64_t fingerprint(const Episode& episode) {
  const OpenCall& call = episode.call;
  uint64_t value = 0;
  auto add = [&](std::initializer_list<uint64_t> parts) {
    for (uint64_t part : parts) value = FileStamp::mix(value, part);
  };
  add({episode.kind, hash_text(call.name), hash_text(call.caller), static_cast<uint64_t>(call.mode),
       call.mode_known, hash_text(call.cwd), episode.witness.outcome, hash_text(episode.witness.error),
       episode.is_open_ended});
  for (const Witness::Opened& opened : episode.witness.opened)
    add({hash_text(opened.name), hash_text(opened.requester), hash_text(opened.path),
         static_cast<uint64_t>(opened.rule)});
  for (const SeenFile& file : episode.files) add({hash_text(file.path), file.stamp.hash()});
  return value;
}

bool ImageBuilder::Thread::is_adding() const {
  return episode && !is_over && (episode->kind == Episode::kStart || !episode->witness.opened.empty());
}

void ImageBuilder::Thread::settle_last_file() {
  if (last_file && episode && !is_over) episode->files.push_back(std::move(*last_file));
  last_file.reset();
}

void ImageBuilder::start(int32_t thread) {
  threads_[thread].episode = &episodes_.emplace_back(Episode{.kind = Episode::kStart});
}

void ImageBuilder::inherit(ImageBuilder& parent, int64_t sequence) {
  image = {.program = parent.image.program,
           .cwd = parent.image.cwd,
           .argv = parent.image.argv,
           .environment = parent.image.environment,
           .forked_at = sequence,
           .is_hooked = parent.image.is_hooked};
  for (const auto& [name, value] : parent.image.later_variables) image.environment[name] = value;
  parent_ = &parent;
  parent.forks_.insert(sequence);
  has_run_ = true;
  for (const std::string& word : image.argv) weight_ += word.size();
  for (const auto& [name, value] : image.environment) weight_ += name.size() + value.size();
}

ImageBuilder::Thread& ImageBuilder::count(const Record& record) {
  ++sequence_;
  weight_ += record.size;
  // Any sign of life after the start-up libraries were mapped shows that they also bound.
  if (!episodes_.empty() && episodes_.front().witness.outcome == Witness::kMapped)
    episodes_.front().witness.outcome = Witness::kSucceeded;
  if (episodes_.size() > std::max(kFewEpisodes, 2 * folded_size_)) fold_repeats();
  return threads_[record.thread];
}

void ImageBuilder::take_file(const Record& record, SeenFile file) {
  Thread& thread = count(record);
  // A file is logged when it is tried, and again when it is mapped.
  if (thread.last_file && thread.last_file->path != file.path) thread.settle_last_file();
  thread.last_file = std::move(file);
}

void ImageBuilder::take_crash(const Record& record, std::string_view content) {
  // Unlike other records it is no sign that the start-up libraries bound. Of several threads, the first
  // counts.
  ++sequence_;
  if (image.crash || content.size() < sizeof(audit::CrashState)) return;
  CapturedCrash& crash =
      image.crash.emplace(CapturedCrash{static_cast<int>(record.a), static_cast<int>(record.b), record.pid});
  std::memcpy(&crash.state, content.data(), sizeof crash.state);
  crash.stack = content.substr(sizeof crash.state);
  weight_ += record.size;
  for (const ImageBuilder* builder = this; builder; builder = builder->parent_)
    for (const auto& [address, path] : builder->by_address_)
      if (crash.biases.try_emplace(path, address).second) weight_ += path.size();
  auto [bias, path] = object_at(static_cast<int64_t>(crash.state.pc));
  crash.site = FileStamp::mix(hash_text(path), crash.state.pc - bias);
}

void ImageBuilder::take(const Record& record, const Strings& text) {
  Thread& thread = count(record);
  if (record.kind != Record::kOpen) thread.settle_last_file();
  switch (record.kind) {
    case Record::kHooked: image.is_hooked = true; break;
    case Record::kMain: has_run_ = true; break;
    case Record::kExit:
      image.exit_status = static_cast<int>(record.a);
      image.ended_well = !record.a;
      break;
    case Record::kVariable:
      // A program may set it at every step.
      weight_ -= record.size;
      for (auto& [name, value] : parse_environment({text[0] + (text[1].empty() ? "" : "=" + text[1])}))
        image.later_variables[name] = std::move(value);
      break;
    case Record::kDlopen:
      begin(thread, {text[0], object_at(record.b).second, static_cast<int>(record.a), true, text[1]});
      break;
    case Record::kDlclose: threads_.erase(record.thread); break;
    case Record::kDlerror:
      // After a dlopen that worked, the text is about a dlsym.
      if (Episode* episode = thread.episode; episode && episode->kind == Episode::kOpen &&
                                             episode->witness.outcome != Witness::kSucceeded &&
                                             episode->witness.error.empty())
        episode->witness.error = text[0];
      else
        weight_ -= record.size;
      break;
    case Record::kRequest: on_request(thread, text[0], text[1], text[2]); break;
    case Record::kOpen: on_open(thread, record, text[0]); break;
    case Record::kClose: on_close(thread, record, text[0]); break;
    case Record::kConsistent: on_consistent(thread); break;
    default: break;
  }
}

Episode& ImageBuilder::begin(Thread& thread, OpenCall call) {
  Episode& episode = episodes_.emplace_back(Episode{
      .sequence = sequence_, .call = std::move(call), .witness = {.outcome = Witness::kOpenedNothing}});
  thread = {&episode};
  return episode;
}

std::pair<int64_t, std::string> ImageBuilder::object_at(int64_t address) const {
  std::pair<int64_t, std::string> nearest = {-1, ""};
  for (const ImageBuilder* builder = this; builder; builder = builder->parent_) {
    auto above = builder->by_address_.upper_bound(address);
    if (above != builder->by_address_.begin() && std::prev(above)->first > nearest.first)
      nearest = *std::prev(above);
  }
  return nearest;
}

void ImageBuilder::on_request(Thread& thread, const std::string& name, const std::string& requester,
                              const std::string& cwd) {
  if (!thread.is_adding()) {
    if (!thread.episode || thread.is_over || thread.asked_for_root || thread.episode->call.name != name)
      begin(thread, unannounced(name, requester, cwd));
    thread.episode->call.caller = requester;
    thread.episode->sequence = sequence_;
    thread.asked_for_root = true;
  }
  thread.requested = name;
  thread.requester = requester;
  thread.files_before_request = thread.episode->files.size();
}

void ImageBuilder::on_open(Thread& thread, const Record& record, const std::string& path) {
  if (path == "linux-vdso.so.1") return;
  by_address_[record.a] = path;
  std::optional<SeenFile> file = std::exchange(thread.last_file, std::nullopt);
  if (record.c != LM_ID_BASE) {
    if (Episode* episode = thread.episode;
        episode && !episode->call.mode_known && episode->kind == Episode::kOpen && !thread.is_adding())
      episode->call.name.clear();
    thread = {};
    episodes_.push_back({.kind = Episode::kOtherNamespace, .sequence = sequence_, .call = {path}});
    return;
  }
  bool answers_request =
      !thread.requested.empty() && (record.b || base_name(thread.requested) == base_name(path));
  // A dlopen by path makes no request.
  if (!path.empty() && !thread.is_adding() && !answers_request &&
      (!thread.episode || thread.is_over || thread.episode->call.name != path))
    begin(thread, unannounced(path, "", ""));
  Episode* episode = thread.episode;
  if (!episode) return;
  if (answers_request) episode->files.resize(std::min(thread.files_before_request, episode->files.size()));
  if (file) episode->files.push_back({file->path, file->stamp, true});
  if (path.empty()) return;
  if (episode->kind == Episode::kOpen && episode->witness.opened.empty()) episode->sequence = sequence_;
  std::string name = path;
  if (answers_request) {
    name = thread.requested;
  } else if (episode->kind == Episode::kStart) {
    name.clear();
  }
  episode->witness.opened.push_back({name, thread.requester, path, rule_of_search(record.b)});
  episode->witness.outcome = Witness::kUnknown;
  thread.requested.clear();
}

void ImageBuilder::on_consistent(Thread& thread) {
  if (!thread.is_adding()) return;
  thread.is_over = true;
  Episode& load = *thread.episode;
  load.witness.outcome = load.kind == Episode::kStart ? Witness::kMapped : Witness::kSucceeded;
  // A dlopen is logged before it gets the loader's lock. One that waited for this load takes effect after it.
  for (auto& [id, other] : threads_) {
    Episode* call = other.episode;
    if (!call || call->witness.outcome != Witness::kOpenedNothing || !call->witness.error.empty()) continue;
    if (other.asked_for_root) continue;
    Episode with_file{.call = call->call, .files = call->files};
    if (other.last_file) with_file.files.push_back(*other.last_file);
    if (is_served_by(with_file, load)) call->sequence = sequence_;
  }
}

// A close with no dlclose before it is the loader taking back a failed dlopen. Without the hook the two
// look alike once the files were mapped, and the model has to tell them apart.
void ImageBuilder::on_close(Thread& thread, const Record& record, const std::string& path) {
  by_address_.erase(record.a);
  Episode* episode = thread.episode;
  auto is_it = [&](const Witness::Opened& opened) { return opened.path == path; };
  if (episode && episode->kind == Episode::kOpen && std::ranges::any_of(episode->witness.opened, is_it)) {
    bool surely_failed =
        !thread.is_over || episode->call.mode_known || episode->witness.outcome == Witness::kFailed;
    episode->witness.outcome = surely_failed ? Witness::kFailed : Witness::kUnknown;
    thread.is_over = true;
    if (surely_failed) return;
    episode->call.mode = kOpenNow;  // closed at once: if it cannot bind, that is the likely reason
  }
  episodes_.push_back({.kind = Episode::kClose, .sequence = sequence_, .call = {path}});
}

// Drops each stretch that ends with the same libraries as it began, and in which nothing was new. A loop that
// opens and closes libraries for a week then takes no more room than its first rounds.
void ImageBuilder::fold_repeats() {
  episodes_.sort([](const Episode& a, const Episode& b) { return a.sequence < b.sequence; });
  std::unordered_set<const Episode*> under_way;
  for (const auto& [id, thread] : threads_) under_way.insert(thread.episode);
  std::unordered_set<uint64_t> seen;
  // Each set of libraries since the last new episode, and the last episode before it was first reached.
  std::vector<std::pair<uint64_t, std::list<Episode>::iterator>> trail;
  LoadedSet loaded;
  size_t before = episodes_.size();
  int64_t previous = 0;
  for (auto episode = episodes_.begin(); episode != episodes_.end();) {
    auto fork = forks_.lower_bound(std::exchange(previous, episode->sequence));
    bool follows_fork = fork != forks_.end() && *fork < episode->sequence;
    bool is_new = seen.insert(FileStamp::mix(loaded.value(), fingerprint(*episode))).second;
    if (is_new || follows_fork || under_way.contains(&*episode)) trail.clear();
    loaded.apply(*episode);
    auto visited =
        std::ranges::find_if(trail, [&](const auto& step) { return step.first == loaded.value(); });
    if (visited == trail.end()) {
      trail.emplace_back(loaded.value(), episode++);
    } else {
      episode = episodes_.erase(std::next(visited->second), std::next(episode));
      trail.erase(std::next(visited), trail.end());
    }
  }
  folded_size_ = episodes_.size();
  weight_ = weight_ * folded_size_ / before;
}

void ImageBuilder::discard() {
  threads_.clear();
  episodes_.clear();
  by_address_.clear();
}

Image ImageBuilder::finish() {
  for (auto& [id, thread] : threads_) {
    thread.settle_last_file();
    if (Episode* last = thread.episode; last && last->witness.outcome == Witness::kOpenedNothing)
      last->is_open_ended = last->witness.error.empty();
  }
  // It may have crashed in a destructor, after `main` returned.
  if (image.crash) image.ended_well = false;
  if (folded_size_ && !episodes_.empty()) fold_repeats();
  for (Episode& episode : episodes_)
    if (episode.kind == Episode::kStart || !episode.call.name.empty())
      image.episodes.push_back(std::move(episode));
  std::ranges::stable_sort(image.episodes, {}, &Episode::sequence);
  return std::move(image);
}

}  // namespace ldproof
