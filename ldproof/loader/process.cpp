// The life of the modelled process: start-up, dlopen and unloading.
#include "loader/process.h"

#include <fmt/core.h>

#include <unordered_set>

#include "base/error.h"
#include "base/path.h"

namespace ldproof {

Strings mode_names(int mode) {
  constexpr std::pair<int, const char*> kNames[] = {{kOpenLazy, "LAZY"},         {kOpenNow, "NOW"},
                                                    {kOpenGlobal, "GLOBAL"},     {kOpenNoLoad, "NOLOAD"},
                                                    {kOpenDeepBind, "DEEPBIND"}, {kOpenNoDelete, "NODELETE"}};
  Strings names;
  for (auto [bit, name] : kNames)
    if (mode & bit) names.emplace_back(name);
  return names;
}

Process::Process(const System& system, Launch launch, Depth depth, const Witness* witness)
    : system_(&system), launch_(std::move(launch)), depth_(depth), witness_(witness) {
  if (launch_.cwd.empty()) launch_.cwd = system.files.working_directory();
  const Binary& program = system.binary(join_path(launch_.cwd, launch_.program));
  if (!program.elf && !witness) throw Malformed(launch_.program, program.problem);
  Load& start = loads_.emplace_back();
  start_interpreter();
  start.root = {launch_.program, 0};
  if (searcher_) load_preloads();
  std::vector<ObjectId> roots = {0};
  for (const Need& preload : objects_[0].needs)
    if (preload.object != kNoObject && !preload.reused) roots.push_back(preload.object);
  start.members = searcher_ ? gather_members(roots) : roots;
  add_unpredicted_objects();
  order_ = start.members;
  if (interpreter_ != kNoObject) add_unique(order_, interpreter_);
  add_to_global_scope(start.members);
  for (Object& object : objects_) object.has_static_tls = true;
  finish_load();
}

void Process::start_interpreter() {
  const ElfFile* program = system_->elf(join_path(launch_.cwd, launch_.program));
  bool is_library = program && !program->is_program() && program->dynamic().present;
  std::string path = is_library ? default_interpreter(system_->files, *program)
                     : program  ? std::string(program->interpreter())
                                : "";
  if (!program && witness_)
    if (const Witness::Opened* seen = witnessed("")) path = seen->path;
  const LoaderProfile* profile = path.empty() ? nullptr : system_->profile(join_path(launch_.cwd, path));
  if (profile && program && profile->architecture != program->architecture()) profile = nullptr;
  if (profile)
    searcher_ = std::make_shared<Searcher>(*system_, *profile, launch_.environment, launch_.secure);

  add_object({.path = launch_.program, .rule = Rule::kProgram, .verdict = Verdict::kChosen}, "", kNoObject);
  if (!profile) {
    if (path.empty() && !is_library) return;
    Candidate absent{.path = path, .rule = Rule::kInterpreter, .reason = "No such file or directory"};
    loads_[0].failures.push_back(
        {.requester = 0, .name = path, .reason = absent.reason, .trail = std::make_shared<Trail>(1, absent)});
    return;
  }
  bool checks_itself = system_->files.status(join_path(launch_.cwd, path)).id == objects_[0].id;
  interpreter_ =
      checks_itself
          ? 0
          : add_object({.path = path, .rule = Rule::kInterpreter, .verdict = Verdict::kChosen}, path, 0);
  if (!launch_.secure)
    library_path_ = searcher_->parse_list(
        Rule::kLibraryPath, kNoObject, variable(launch_.environment, "LD_LIBRARY_PATH"), objects_[0].origin);
}

void Process::load_preloads() {
  bool is_musl = profile()->is_musl;
  Strings names;
  for (auto name : words(variable(launch_.environment, "LD_PRELOAD"), is_musl ? " \t\n:" : " :"))
    if (!launch_.secure || !(is_musl || contains(name, "/"))) names.emplace_back(name);
  std::string configured = system_->files.read(profile()->preload_path).value_or("");
  for (auto line : words(configured, "\n"))
    for (auto name : words(line.substr(0, line.find('#')), " \t:")) names.emplace_back(name);
  for (const std::string& name : names) {
    size_t earlier = loads_[0].failures.size();
    Need need = request(0, name, true);
    for (size_t i = earlier; i < loads_[0].failures.size(); ++i) loads_[0].failures[i].is_ignored = true;
    if (need.object != kNoObject) objects_[0].needs.push_back(std::move(need));
  }
}

const Load& Process::open(const OpenCall& call, const Witness* witness) {
  witness_ = witness;
  first_new_ = static_cast<ObjectId>(objects_.size());
  uint64_t static_tls_before = static_tls_used_;
  ObjectId caller = std::max(call.caller.empty() ? 0 : loaded(call.caller), 0);
  Load& load = loads_.emplace_back(Load{.number = loads_.size(), .call = call, .caller = caller});
  load.root.name = call.name;
  if (searcher_) load.root = request(caller, call.name);
  if (load.root.object != kNoObject) {
    if (!load.root.reused && !profile()->is_musl) objects_[load.root.object].parent = kNoObject;
    load.members = gather_members({load.root.object});
  }
  add_unpredicted_objects();
  finish_load();

  if (!load.succeeded) {
    // A failed dlopen takes back everything that it added.
    for (auto id = first_new_; id < std::ssize(objects_); ++id) remove(id, Object::kRolledBack);
    if (first_new_ < std::ssize(objects_)) {
      std::erase_if(order_, [&](ObjectId id) { return id >= first_new_; });
      std::erase_if(unique_symbols_, [&](const auto& entry) { return entry.second.first >= first_new_; });
    }
    static_tls_used_ = static_tls_before;
    return load;
  }
  for (ObjectId id : load.members)
    if (id < first_new_ && objects_[id].is_lazy && objects_[id].load && !profile()->is_musl)
      objects_[id].joined_loads.push_back(loads_.size() - 1);
  if (call.mode & kOpenGlobal) add_to_global_scope(load.members);
  return load;
}

void Process::finish_load() {
  Load& load = loads_.back();
  auto first_stop = [&] {
    return std::find_if(load.failures.begin(), load.failures.end(),
                        [](const Failure& f) { return f.stops_load(); });
  };
  bool files_complete = first_stop() == load.failures.end();
  if (depth_ == Depth::kSymbols && searcher_ && !load.call.as_context) {
    check_versions();
    // With a file absent, its symbols would only repeat that one fault.
    if (files_complete) relocate();
  }
  load.succeeded = load.root.object != kNoObject && first_stop() == load.failures.end();
  if (first_stop() != load.failures.end()) load.error = loader_message(*this, *first_stop());
  accept_witnessed_outcome();
  if (load.succeeded) objects_[load.root.object].was_root = true;
  witness_ = nullptr;
}

void Process::add_to_global_scope(const std::vector<ObjectId>& members) {
  for (ObjectId id : members)
    if (!std::exchange(objects_[id].is_global, true)) global_scope_.push_back(id);
}

void Process::remove(ObjectId id, Object::State state) {
  Object& object = objects_[id];
  object.state = state;
  for (const std::string& name : std::exchange(object.names, {})) {
    auto [entry, end] = by_name_.equal_range(name);
    by_name_.erase(std::find_if(entry, end, [&](const auto& named) { return named.second == id; }));
  }
  if (auto known = by_inode_.find(object.id); known != by_inode_.end() && known->second == id)
    by_inode_.erase(known);
  if (std::exchange(object.is_global, false)) std::erase(global_scope_, id);
}

void Process::unload(const std::string& path) {
  ObjectId id = loaded(path);
  if (id <= 0 || !objects_[id].load) return;
  remove(id, Object::kUnloaded);
  loads_.back().then_unloaded.push_back(id);
}

ObjectId Process::loaded(std::string_view name) const {
  ObjectId first = kNoObject;
  for (auto [entry, end] = by_name_.equal_range(std::string(name)); entry != end; ++entry)
    if (first == kNoObject || entry->second < first) first = entry->second;
  return first;
}

std::vector<ObjectId> Process::scope_of(ObjectId id) const {
  const Object& object = objects_[id];
  const Load& load = loads_[object.load];
  bool is_glibc = profile() && !profile()->is_musl, deep = is_glibc && (load.call.mode & kOpenDeepBind);
  std::vector<ObjectId> scope;
  auto add = [&](const std::vector<ObjectId>& members, bool skip_global) {
    for (ObjectId member : members)
      if (objects_[member].state != Object::kUnloaded && !(skip_global && objects_[member].is_global))
        scope.push_back(member);
  };
  if (is_glibc && !deep && id != 0 && object.elf && (object.elf->dynamic().flags & DF_SYMBOLIC))
    scope.push_back(id);
  if (deep) add(load.members, false);
  add(global_scope_, false);
  if (!deep && object.load) add(load.members, true);
  for (size_t later : object.joined_loads) add(loads_[later].members, true);
  return scope;
}

std::vector<ObjectId> Process::closure_of(ObjectId id) const {
  std::vector<ObjectId> closure = {id};
  std::unordered_set<ObjectId> seen = {id, kNoObject};
  for (size_t next = 0; next < closure.size(); ++next)
    for (const Need& need : objects_[closure[next]].needs)
      if (seen.insert(need.object).second) closure.push_back(need.object);
  return closure;
}

ObjectId Process::provider_of(ObjectId requester, std::string_view file) const {
  for (const Need& need : objects_[requester].needs)
    if (need.name == file) return need.object;
  return loaded(file);
}

std::string loader_message(const Process& process, const Failure& failure) {
  const std::string& requester = process[failure.requester].path;
  bool is_musl = process.profile() && process.profile()->is_musl;
  if (is_musl && failure.trail) {
    bool is_root = std::any_of(process.loads().begin(), process.loads().end(),
                               [&](const Load& load) { return load.root.trail == failure.trail; });
    return fmt::format("Error loading shared library {}: {}{}", failure.name, failure.reason,
                       is_root ? "" : " (needed by " + requester + ")");
  }
  switch (failure.kind) {
    case Failure::kNotFound:
      if (std::ranges::count(*failure.trail, Verdict::kWrongClass, &Candidate::verdict))
        return fmt::format("{}: {}", failure.name, failure.reason);
      return fmt::format("{}: cannot open shared object file: {}", failure.name, failure.reason);
    case Failure::kVersion:
      if (!failure.reason.empty()) return fmt::format("{}: {}", requester, failure.reason);
      return fmt::format("{}: version `{}' not found (required by {})", failure.path, failure.version,
                         requester);
    case Failure::kUndefined:
      if (is_musl) return fmt::format("Error relocating {}: {}: symbol not found", requester, failure.name);
      if (failure.is_barred)
        return fmt::format("{}: symbol {}, version {} not defined in file {} with link time reference",
                           requester, failure.name, failure.version, failure.path);
      return fmt::format("{}: undefined symbol: {}{}{}", requester, failure.name,
                         failure.version.empty() ? "" : ", version ", failure.version);
    default:
      // Once a file has passed the search, the loader calls it by the name that was asked for.
      bool was_chosen =
          failure.trail && !failure.trail->empty() && failure.trail->back().verdict == Verdict::kChosen;
      return fmt::format("{}: {}", was_chosen ? failure.name : failure.path, failure.reason);
  }
}

}  // namespace ldproof
