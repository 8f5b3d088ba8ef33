// The loader reports requests, opens and closes, but not where one dlopen ends and the next begins, nor
// whether it succeeded. Both are recovered here from the order of each thread's records.
#include "observe/audit_log.h"

#include <link.h>

#include "base/path.h"
#include "observe/audit/protocol.h"

namespace ldproof {
namespace {

using audit::Record;

Rule rule_of_search(int64_t kind) {
  switch (kind) {
    case LA_SER_LIBPATH: return Rule::kLibraryPath;
    case LA_SER_RUNPATH: return Rule::kRunpath;
    case LA_SER_CONFIG: return Rule::kCache;
    case LA_SER_DEFAULT: return Rule::kDefault;
    default: return Rule::kPath;
  }
}

class ImageBuilder {
 public:
  Image image;
  bool discarded = false;

  void start(const Record& record) {
    image.episodes.push_back({.kind = Episode::kStart});
    threads_[record.thread].episode = 0;
  }

  void inherit(const ImageBuilder& parent) {
    image = {.program = parent.image.program,
             .cwd = parent.image.cwd,
             .argv = parent.image.argv,
             .environment = parent.image.environment,
             .is_hooked = parent.image.is_hooked};
    by_address_ = parent.by_address_;
  }

  void take(const Record& record, Strings text) {
    ++sequence_;
    text.resize(std::max<size_t>(text.size(), 3));
    Thread& thread = threads_[record.thread];
    // Any sign of life after the start-up libraries were mapped shows that they also bound.
    if (!image.episodes.empty() && image.episodes[0].witness.outcome == Witness::kMapped)
      image.episodes[0].witness.outcome = Witness::kSucceeded;
    switch (record.kind) {
      case Record::kRestart: discarded = true; break;
      case Record::kHooked: image.is_hooked = true; break;
      case Record::kDlopen:
        begin(thread, {text[0], object_at(record.b), static_cast<int>(record.a), true, text[1]});
        break;
      case Record::kDlclose: thread = {}; break;
      case Record::kDlerror: on_error(thread, text[0]); break;
      case Record::kRequest: on_request(thread, text[0], text[1], text[2]); break;
      case Record::kOpen: on_open(thread, record, text[0]); break;
      case Record::kClose: on_close(thread, record, text[0]); break;
      case Record::kConsistent: on_consistent(thread); break;
      default: break;
    }
  }

 private:
  struct Thread {
    std::optional<size_t> episode;
    bool asked_for_root = false;
    bool is_over = false;
    std::string requested, requester;
  };

  Episode* current(const Thread& thread) {
    return thread.episode ? &image.episodes[*thread.episode] : nullptr;
  }
  bool is_adding(const Thread& thread) {
    const Episode* episode = current(thread);
    return episode && !thread.is_over &&
           (episode->kind == Episode::kStart || !episode->witness.opened.empty());
  }

  Episode& begin(Thread& thread, OpenCall call) {
    thread = {image.episodes.size()};
    return image.episodes.emplace_back(Episode{
        .sequence = sequence_, .call = std::move(call), .witness = {.outcome = Witness::kOpenedNothing}});
  }
  // libc's own loads, and all loads when the hook is off, announce no mode.
  static OpenCall unannounced(const std::string& name, const std::string& caller, const std::string& cwd) {
    return {name, caller, kOpenLazy, false, cwd};
  }

  std::string object_at(int64_t address) const {
    auto above = by_address_.upper_bound(address);
    return above == by_address_.begin() ? "" : std::prev(above)->second;
  }

  void on_request(Thread& thread, const std::string& name, const std::string& requester,
                  const std::string& cwd) {
    if (!is_adding(thread)) {
      Episode* episode = current(thread);
      if (!episode || thread.is_over || thread.asked_for_root || episode->call.name != name)
        episode = &begin(thread, unannounced(name, requester, cwd));
      episode->call.caller = requester;
      episode->sequence = sequence_;
      thread.asked_for_root = true;
    }
    thread.requested = name;
    thread.requester = requester;
  }

  void on_open(Thread& thread, const Record& record, const std::string& path) {
    if (path == "linux-vdso.so.1") return;
    by_address_[record.a] = path;
    if (record.c != LM_ID_BASE) {
      if (Episode* episode = current(thread);
          episode && !episode->call.mode_known && episode->kind == Episode::kOpen && !is_adding(thread))
        episode->call.name.clear();
      thread = {};
      image.episodes.push_back({.kind = Episode::kOtherNamespace, .sequence = sequence_, .call = {path}});
      return;
    }
    if (path.empty()) return;
    bool answers_request =
        !thread.requested.empty() && (record.b || base_name(thread.requested) == base_name(path));
    Episode* episode = current(thread);
    // A dlopen by path makes no request.
    if (!is_adding(thread) && !answers_request && (!episode || thread.is_over || episode->call.name != path))
      episode = &begin(thread, unannounced(path, "", ""));
    if (!episode) return;
    if (episode->kind == Episode::kOpen && episode->witness.opened.empty()) episode->sequence = sequence_;
    std::string name = answers_request ? thread.requested : episode->kind == Episode::kStart ? "" : path;
    episode->witness.opened.push_back({name, thread.requester, path, rule_of_search(record.b)});
    episode->witness.outcome = Witness::kUnknown;
    thread.requested.clear();
  }

  void on_consistent(Thread& thread) {
    if (!is_adding(thread)) return;
    thread.is_over = true;
    current(thread)->witness.outcome =
        current(thread)->kind == Episode::kStart ? Witness::kMapped : Witness::kSucceeded;
  }

  // A close with no dlclose before it is the loader taking back a failed dlopen. Without the hook the two
  // look alike once the files were mapped, and the model has to tell them apart.
  void on_close(Thread& thread, const Record& record, const std::string& path) {
    by_address_.erase(record.a);
    Episode* episode = current(thread);
    auto is_it = [&](const Witness::Opened& opened) { return opened.path == path; };
    if (episode && episode->kind == Episode::kOpen &&
        std::any_of(episode->witness.opened.begin(), episode->witness.opened.end(), is_it)) {
      bool surely_failed =
          !thread.is_over || episode->call.mode_known || episode->witness.outcome == Witness::kFailed;
      episode->witness.outcome = surely_failed ? Witness::kFailed : Witness::kUnknown;
      thread.is_over = true;
      if (surely_failed) return;
      episode->call.mode = kOpenNow;  // closed at once: if it cannot bind, that is the likely reason
    }
    image.episodes.push_back({.kind = Episode::kClose, .sequence = sequence_, .call = {path}});
  }

  void on_error(Thread& thread, const std::string& text) {
    // After a dlopen that worked, the text is about a dlsym.
    if (Episode* episode = current(thread); episode && episode->kind == Episode::kOpen &&
                                            episode->witness.outcome != Witness::kSucceeded &&
                                            episode->witness.error.empty())
      episode->witness.error = text;
  }

  int64_t sequence_ = 0;
  std::map<int32_t, Thread> threads_;
  std::map<int64_t, std::string> by_address_;
};

// Program, working directory, arguments and variables, as kStart and kExec lay them out.
template <class Target>
void read_invocation(const Record& record, Strings text, Target& target) {
  text.resize(std::max<size_t>(text.size(), 2));
  auto arguments_end = text.begin() + 2 + std::min<uint64_t>(record.b, text.size() - 2);
  target.pid = record.pid;
  target.program = text[0];
  target.cwd = text[1];
  target.argv.assign(text.begin() + 2, arguments_end);
  target.environment = parse_environment({arguments_end, text.end()});
}

}  // namespace

AuditLog parse_audit_log(std::string_view bytes) {
  AuditLog log;
  std::deque<ImageBuilder> builders;
  std::map<uint64_t, size_t> by_stream;
  while (!bytes.empty()) {
    Record record = {};
    if (bytes.size() >= sizeof record) std::memcpy(&record, bytes.data(), sizeof record);
    log.is_damaged = record.size < sizeof record || record.size > bytes.size() || record.kind > Record::kExec;
    if (log.is_damaged) break;
    auto pieces = split(bytes.substr(sizeof record, record.size - sizeof record), std::string_view("\0", 1));
    Strings text(pieces.begin(), pieces.end() - 1);
    bytes.remove_prefix(record.size);

    auto parent = by_stream.find(record.b);
    if (record.kind == Record::kExec) {
      read_invocation(
          record, text,
          log.execs.emplace_back(ExecCall{.spawns = record.c != 0, .searches_path = record.a != 0}));
      continue;
    }
    if (record.kind == Record::kStart || (record.kind == Record::kFork && parent != by_stream.end())) {
      ImageBuilder& builder = builders.emplace_back();
      if (record.kind == Record::kStart) {
        read_invocation(record, text, builder.image);
        builder.start(record);
      } else {
        builder.inherit(builders[parent->second]);
        builder.image.forked_from = parent->second;
        builder.image.forked_at = record.c;
      }
      builder.image.pid = record.pid;
      builder.image.parent_pid = static_cast<int>(record.a);
      by_stream[record.stream] = builders.size() - 1;
    }
    if (auto known = by_stream.find(record.stream); known != by_stream.end() && record.kind != Record::kFork)
      builders[known->second].take(record, std::move(text));
  }
  for (ImageBuilder& builder : builders) {
    // A restarted image keeps its place, so that the indexes of forks stay right, but has no episodes.
    std::erase_if(builder.image.episodes, [&](const Episode& e) {
      return builder.discarded || (e.kind != Episode::kStart && e.call.name.empty());
    });
    std::stable_sort(builder.image.episodes.begin(), builder.image.episodes.end(),
                     [](const Episode& a, const Episode& b) { return a.sequence < b.sequence; });
    log.images.push_back(std::move(builder.image));
  }
  return log;
}

}  // namespace ldproof
