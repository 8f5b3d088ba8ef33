// Sorts the records by process, and pairs each exec with the start that answers it.
#include "observe/audit_log.h"

#include <sys/wait.h>

#include <cstring>

#include "base/path.h"
#include "observe/image_builder.h"

namespace ldproof {
namespace {

using audit::Obstacle;
using audit::Record;

// Past the first bound no further process is taken in. Past the second, nothing is.
constexpr size_t kRoomForProcesses = 64 << 20, kRoomForLoads = 96 << 20;

// Program, working directory, arguments and variables, as kStart and kExec lay them out.
template <class Target>
void read_invocation(const Record& record, const Strings& text, Target& target) {
  auto arguments_end = text.begin() + 2 + std::min<uint64_t>(record.b, text.size() - 2);
  target.program = text[0];
  target.cwd = text[1];
  target.argv.assign(text.begin() + 2, arguments_end);
  target.environment = parse_environment({arguments_end, text.end()});
}

// A script's interpreter gets the same arguments behind its own.
bool is_answered_by(const ExecCall& call, const Image& image) {
  if (call.argv.empty() || image.argv.size() < call.argv.size()) return false;
  if (image.argv == call.argv) return true;
  auto own = image.argv.end() - std::ssize(call.argv);
  return base_name(*own) == base_name(call.program) &&
         std::equal(own + 1, image.argv.end(), call.argv.begin() + 1);
}

}  // namespace

struct AuditLogBuilder::State {
  struct Exec {
    ExecCall call;
    size_t weight = 0;
  };

  void on_start(const Record& record, const Strings& text);
  void on_fork(const Record& record);
  void on_exec(const Record& record, const Strings& text);
  void on_give_up(const Record& record, ImageBuilder& builder);
  void on_child_ended(const Record& record);
  void forget_exec(int pid);
  void set_exec_state(const Record& record, bool is_under_way);
  ImageBuilder& add_image(const Record& record);

  AuditLog log;
  size_t weight = 0;
  std::deque<ImageBuilder> builders;
  std::unordered_map<uint64_t, size_t> by_stream;
  std::unordered_map<int, size_t> by_pid;
  std::list<Exec> execs;
  std::unordered_map<int, std::list<Exec>::iterator> unanswered;
};

ImageBuilder& AuditLogBuilder::State::add_image(const Record& record) {
  by_stream[record.stream] = by_pid[record.pid] = builders.size();
  weight += sizeof(ImageBuilder);
  return builders.emplace_back();
}

void AuditLogBuilder::State::forget_exec(int pid) {
  auto entry = unanswered.extract(pid);
  if (!entry) return;
  weight -= entry.mapped()->weight;
  execs.erase(entry.mapped());
}

// The child of a vfork writes under its parent's stream.
void AuditLogBuilder::State::set_exec_state(const Record& record, bool is_under_way) {
  auto known = by_stream.find(record.stream);
  if (known != by_stream.end() && builders[known->second].image.pid == record.pid)
    builders[known->second].image.ran_another_program = is_under_way;
}

void AuditLogBuilder::State::on_start(const Record& record, const Strings& text) {
  auto earlier = by_pid.find(record.pid);
  ImageBuilder* before = earlier == by_pid.end() ? nullptr : &builders[earlier->second];
  ImageBuilder& builder = add_image(record);
  Image& image = builder.image;
  read_invocation(record, text, image);
  image.pid = record.pid;
  image.parent_pid = static_cast<int>(record.a);
  builder.start(record.thread);
  // Not every exec goes through a hook.
  if (before && before->has_run() && before->image.parent_pid == image.parent_pid)
    before->image.ran_another_program = true;
  auto exec = unanswered.find(record.pid);
  if (exec == unanswered.end()) {
    // See Note [Static TLS under audit].
    if (before && !before->has_run() && before->image.program == image.program) before->discard();
  } else if (is_answered_by(exec->second->call, image)) {
    forget_exec(record.pid);
  } else {
    exec->second->call.was_answered = true;
    unanswered.erase(exec);
  }
}

void AuditLogBuilder::State::on_fork(const Record& record) {
  auto found = by_stream.find(record.b);
  if (found == by_stream.end()) return;
  size_t parent = found->second;
  ImageBuilder& builder = add_image(record);
  builder.inherit(builders[parent], record.c);
  builder.image.forked_from = parent;
  builder.image.pid = record.pid;
  builder.image.parent_pid = static_cast<int>(record.a);
  weight += builder.weight();
}

void AuditLogBuilder::State::on_exec(const Record& record, const Strings& text) {
  ExecCall call{.pid = record.pid,
                .searches_path = (record.a & 1) != 0,
                .obstacle = static_cast<Obstacle>(record.a >> 1)};
  read_invocation(record, text, call);
  if (!record.c) set_exec_state(record, true);
  if (record.c) {
    call.pid = static_cast<int>(std::max<int64_t>(record.c, 0));
    call.parent_pid = record.pid;
    // A spawn is logged when it returns, by which time the child may have started.
    if (auto child = by_pid.find(call.pid); child != by_pid.end()) {
      const Image& image = builders[child->second].image;
      if (is_answered_by(call, image)) return;
      call.was_answered = image.parent_pid == record.pid;
    }
  }
  weight += record.size;
  auto added = execs.insert(execs.end(), {std::move(call), record.size});
  if (added->call.pid && !added->call.was_answered) unanswered[added->call.pid] = added;
}

void AuditLogBuilder::State::on_give_up(const Record& record, ImageBuilder& builder) {
  const Image& image = builder.image;
  execs.push_back({{.pid = image.pid,
                    .parent_pid = image.parent_pid,
                    .obstacle = static_cast<Obstacle>(record.a),
                    .program = image.program,
                    .cwd = image.cwd,
                    .argv = image.argv,
                    .environment = image.environment}});
  builder.discard();
}

void AuditLogBuilder::State::on_child_ended(const Record& record) {
  int child = static_cast<int>(record.a), waited = static_cast<int>(record.b);
  int status = WIFSIGNALED(waited) ? 128 + WTERMSIG(waited) : WEXITSTATUS(waited);
  if (auto exec = unanswered.find(child); exec != unanswered.end()) exec->second->call.reaped_status = status;
  auto known = by_pid.find(child);
  if (known == by_pid.end()) return;
  // The number may have gone to a fork that logged nothing.
  Image& image = builders[known->second].image;
  if (image.parent_pid == record.pid && !image.reaped_status) image.reaped_status = status;
}

AuditLogBuilder::AuditLogBuilder() : state_(std::make_unique<State>()) {}
AuditLogBuilder::~AuditLogBuilder() = default;

std::optional<std::pair<SeenFile, int>> AuditLogBuilder::take(std::string_view bytes) {
  State& state = *state_;
  Record record = {};
  if (bytes.size() >= sizeof record) std::memcpy(&record, bytes.data(), sizeof record);
  if (record.size < sizeof record || record.size != bytes.size() || record.kind > Record::kFile) {
    ++state.log.lost_records;
    return std::nullopt;
  }
  std::string_view content = bytes.substr(sizeof record);
  auto pieces = split(record.kind == Record::kCrash ? "" : content, std::string_view("\0", 1));
  Strings text(pieces.begin(), pieces.end() - 1);
  text.resize(std::max<size_t>(text.size(), 3));
  std::optional<std::pair<SeenFile, int>> met;
  if (record.kind == Record::kFile)
    met = {{join_path(text[1], text[0]), {record.a, record.b, record.c}}, record.pid};

  bool adds_process =
      record.kind == Record::kStart || record.kind == Record::kFork || record.kind == Record::kExec;
  if (state.weight > (adds_process ? kRoomForProcesses : kRoomForLoads)) {
    ++state.log.refused_records;
    if (record.kind == Record::kStart) state.forget_exec(record.pid);
    return met;
  }
  switch (record.kind) {
    case Record::kExec: state.on_exec(record, text); return met;
    case Record::kExecFailed:
      state.forget_exec(record.pid);
      state.set_exec_state(record, false);
      return met;
    case Record::kChildEnded: state.on_child_ended(record); return met;
    case Record::kFork: state.on_fork(record); return met;
    case Record::kStart: state.on_start(record, text); break;
    default: break;
  }
  auto known = state.by_stream.find(record.stream);
  if (known == state.by_stream.end()) return met;
  ImageBuilder& builder = state.builders[known->second];
  state.weight -= builder.weight();
  if (met) {
    builder.take_file(record, met->first);
  } else if (record.kind == Record::kCrash) {
    builder.take_crash(record, content);
  } else if (record.kind == Record::kGiveUp) {
    state.on_give_up(record, builder);
  } else {
    builder.take(record, text);
    if (record.kind == Record::kExit) builder.image.images_at_exit = state.builders.size();
  }
  state.weight += builder.weight();
  return met;
}

bool AuditLogBuilder::set_stderr_tail(uint64_t stream, int pid, std::string text) {
  auto known = state_->by_stream.find(stream);
  if (known == state_->by_stream.end()) return state_->log.refused_records > 0;
  Image& image = state_->builders[known->second].image;
  // A fork that has loaded nothing still writes under its parent's stream.
  if (image.pid != pid || (image.stderr_tail.empty() && state_->weight > kRoomForProcesses)) return true;
  state_->weight += text.size() - image.stderr_tail.size();
  image.stderr_tail = std::move(text);
  return true;
}

std::vector<int> AuditLogBuilder::silent_pids() const {
  std::vector<int> pids;
  for (const auto& [pid, exec] : state_->unanswered)
    if (exec->call.obstacle == Obstacle::kNone) pids.push_back(pid);
  return pids;
}

AuditLog AuditLogBuilder::finish() {
  AuditLog log = std::move(state_->log);
  // A discarded image has no episodes but keeps its place, so that the indexes of forks stay right.
  for (ImageBuilder& builder : state_->builders) log.images.push_back(builder.finish());
  for (State::Exec& exec : state_->execs) log.execs.push_back(std::move(exec.call));
  state_ = std::make_unique<State>();
  return log;
}

AuditLog parse_audit_log(std::string_view bytes) {
  AuditLogBuilder builder;
  while (!bytes.empty()) {
    uint32_t size = 0;
    if (bytes.size() >= sizeof(Record)) std::memcpy(&size, bytes.data(), sizeof size);
    std::string_view record = size < sizeof(Record) ? bytes : bytes.substr(0, size);
    builder.take(record);
    bytes.remove_prefix(record.size());
  }
  return builder.finish();
}

}  // namespace ldproof
