// From a name to a loaded object: reuse, the order of the search, and the breadth-first walk of dependencies.
#include <list>
#include <unordered_set>

#include "base/error.h"
#include "base/path.h"
#include "loader/candidate.h"
#include "loader/process.h"

namespace ldproof {
namespace {

// musl is one file; these names all mean the loader itself.
bool is_musl_itself(std::string_view name) {
  return any_glob_matches("libc.* libm.* libpthread.* librt.* libdl.* libutil.* libxnet.*", name);
}

const char* why_not_found(const Trail& trail) {
  const char* reason = "No such file or directory";
  for (const Candidate& tried : trail) {
    if (tried.verdict == Verdict::kWrongClass) return tried.reason;
    if (tried.rule == Rule::kPath && tried.verdict != Verdict::kWrongMachine) reason = tried.reason;
  }
  return reason;
}

}  // namespace

const std::string& Process::cwd() const {
  return loads_.back().call.cwd.empty() ? launch_.cwd : loads_.back().call.cwd;
}

void Process::add_name(const std::string& name, ObjectId id) {
  if (!name.empty() && add_unique(objects_[id].names, name)) by_name_.emplace(name, id);
}

ObjectId Process::add_object(Candidate found, std::string_view name, ObjectId requester) {
  auto id = static_cast<ObjectId>(objects_.size());
  std::string absolute = join_path(cwd(), found.path), realpath = system_->files.realpath(absolute),
              absolute_file = absolute;
  if (auto other = launch_.substitutes.find(realpath); other != launch_.substitutes.end())
    absolute_file = realpath = other->second;
  // An observed /proc/self/fd/N would resolve to a file of ours.
  bool is_private = absolute.starts_with("/proc/self/") || absolute.starts_with("/dev/fd/");
  Object& object =
      objects_.emplace_back(Object{.path = found.path,
                                   .lookup_path = absolute_file,
                                   .realpath = is_private ? absolute : realpath,
                                   .elf = is_private ? nullptr : system_->elf(realpath),
                                   .id = is_private ? FileId() : system_->files.status(realpath).id,
                                   .requested_as = std::string(name),
                                   .requester = requester,
                                   .parent = requester,
                                   .found = std::move(found),
                                   .load = loads_.size() - 1});
  if (object.load) order_.push_back(id);
  // The program's $ORIGIN comes from /proc/self/exe, so its links are resolved. A library's are not.
  bool is_program = id == 0 && (!object.elf || object.elf->is_program());
  object.origin = dir_name(is_program ? object.realpath : absolute);
  if (launch_.moves_origins && !is_program) object.origin = dir_name(absolute_file);
  if (!searcher_) return id;
  bool is_musl = profile()->is_musl;
  if (is_musl && !is_program) object.origin = dir_name(object.path);
  if (!is_program) add_name(object.path, id);
  if (!is_musl || !contains(name, "/")) add_name(object.requested_as, id);
  if (!object.elf) return id;
  if (!is_program) by_inode_.emplace(object.id, id);
  const Dynamic& dynamic = object.elf->dynamic();
  if (!is_musl) add_name(std::string(dynamic.soname), id);
  std::string run_path(dynamic.runpath.value_or(dynamic.rpath.value_or("")));
  if (auto added = launch_.added_run_paths.find(object.realpath); added != launch_.added_run_paths.end())
    run_path.append(run_path.empty() ? "" : ":").append(join(added->second, ":"));
  object.run_path =
      searcher_->parse_list(dynamic.runpath ? Rule::kRunpath : Rule::kRpath, id, run_path, object.origin);
  return id;
}

// glibc: elf/dl-load.c, _dl_map_object. musl: ldso/dynlink.c, load_library.
Trail Process::search(ObjectId requester, Searcher::Query query) const {
  Trail trail;
  auto try_list = [&](const SearchList& list) { return searcher_->try_list(list, query, trail); };
  if (profile()->is_musl) {
    if (try_list(library_path_)) return trail;
    for (ObjectId id = requester; id != kNoObject; id = objects_[id].parent)
      if (try_list(objects_[id].run_path)) return trail;
    searcher_->try_defaults(query, trail);
    return trail;
  }
  const Object& asking = objects_[requester];
  // An object with DT_RUNPATH searches no DT_RPATH at all, not even the program's.
  // An ancestor with DT_RUNPATH adds nothing to the chain, but does not end it.
  for (ObjectId id = requester; !asking.has_runpath(); id = std::max(objects_[id].parent, 0)) {
    if (!objects_[id].has_runpath() && try_list(objects_[id].run_path)) return trail;
    if (id == 0) break;
  }
  query.no_default_folders = asking.elf && (asking.elf->dynamic().flags_1 & DF_1_NODEFLIB);
  if (try_list(library_path_) || (asking.has_runpath() && try_list(asking.run_path)) ||
      searcher_->try_cache(query, trail))
    return trail;
  searcher_->try_defaults(query, trail);
  return trail;
}

Trail Process::candidates_on(const SearchList& list, std::string_view name) const {
  Trail trail;
  if (searcher_) searcher_->try_list(list, {name, launch_.cwd, true}, trail);
  return trail;
}

Trail Process::all_candidates(ObjectId requester, std::string_view name, bool own_paths_only) const {
  if (!searcher_ || requester == kNoObject || name.empty() || contains(name, "/")) return {};
  return own_paths_only ? candidates_on(objects_[requester].run_path, name)
                        : search(requester, {name, launch_.cwd, true});
}

Need Process::request(ObjectId requester, const std::string& name, bool is_preload) {
  bool is_musl = profile()->is_musl, is_path = contains(name, "/");
  Need need{name, is_musl && !is_path && is_musl_itself(name) ? interpreter_ : loaded(name), true};
  if (is_musl && is_path) need.object = kNoObject;
  if (need.object != kNoObject && !witnessed(name)) return need;

  Trail trail;
  if (!is_path) {
    // musl's dlopen searches as the program, and its preloads search as nobody.
    bool is_dlopen = loads_.size() > 1 && loads_.back().root.object == kNoObject;
    ObjectId as = !is_musl ? requester : is_preload ? kNoObject : is_dlopen ? 0 : requester;
    trail = search(as, {.name = name, .cwd = cwd(), .setuid_only = is_preload && launch_.secure});
  } else if (auto path =
                 is_musl ? name : searcher_->expand(name, objects_[requester].origin, requester == 0)) {
    trail.push_back(searcher_->examine(*path, cwd()));
  }
  // The work is the product of a file's dependencies and its run path, so a small file can ask for any
  // amount.
  constexpr size_t kMostPlaces = 500'000;
  if ((loads_.back().places_tried += trail.size()) > kMostPlaces)
    throw Malformed(objects_[requester].path,
                    "one load would search more than " + counted(kMostPlaces, "place"));
  need = {name};
  bool decided = defer_to_witness(requester, need, trail);
  need.trail = std::make_shared<Trail>(std::move(trail));
  if (!decided) need.object = admit(requester, need, is_preload, need.reused);
  if (need.object != kNoObject && !need.reused) objects_[need.object].is_preload = is_preload;
  return need;
}

// Turns the end of a search into an object or a failure.
ObjectId Process::admit(ObjectId requester, const Need& need, bool is_preload, bool& reused) {
  Load& load = loads_.back();
  bool by_dlopen = loads_.size() > 1, is_root = by_dlopen && load.root.object == kNoObject,
       is_musl = profile()->is_musl;
  bool only_asks = is_root && (load.call.mode & kOpenNoLoad);
  auto fail = [&](Failure::Kind kind, const std::string& path, const char* reason,
                  MappingBar bar = MappingBar::kNone) {
    Failure failure{.kind = kind,
                    .requester = requester,
                    .name = need.name,
                    .path = path,
                    .reason = reason,
                    .trail = need.trail,
                    .bar = bar};
    // RTLD_NOLOAD sets dlerror too, but its caller expects to hear "no".
    if (only_asks) {
      load.error = loader_message(*this, failure);
    } else {
      load.failures.push_back(std::move(failure));
    }
    return kNoObject;
  };
  if (need.trail->empty() || !need.trail->back().ends_search())
    return fail(Failure::kNotFound, "", why_not_found(*need.trail));

  const Candidate& found = need.trail->back();
  std::string file = system_->files.realpath(join_path(cwd(), found.path));
  auto substitute = launch_.substitutes.find(file);
  if (substitute != launch_.substitutes.end()) {
    file = substitute->second;
  } else if (found.verdict == Verdict::kFatal) {
    return fail(Failure::kBadFile, found.path, found.reason);
  }
  if (auto same = by_inode_.find(system_->files.status(file).id); same != by_inode_.end()) {
    if (!is_musl || !contains(need.name, "/")) add_name(need.name, same->second);
    reused = true;
    return same->second;
  }
  if (only_asks) return kNoObject;
  if (Refusal refusal = judge_mapping(*system_, *profile(), file, by_dlopen); refusal.reason)
    return fail(refusal.bar == MappingBar::kNone ? Failure::kBadFile : Failure::kRefused, found.path,
                refusal.reason, refusal.bar);

  const ElfFile& elf = *system_->elf(file);
  if (by_dlopen && profile()->refuses_executable_stack && wants_executable_stack(elf) &&
      numeric_tunable(launch_.environment, "glibc.rtld.execstack") != 2U &&
      std::none_of(loads_[0].members.begin(), loads_[0].members.end(), [&](ObjectId id) {
        return objects_[id].elf && wants_executable_stack(*objects_[id].elf);
      }))
    return fail(Failure::kRefused, found.path, "cannot enable executable stack as shared object requires",
                MappingBar::kExecutableStack);
  ObjectId id = add_object(found, need.name, requester);
  if (is_musl && (is_preload || is_root)) objects_[id].parent = is_preload ? kNoObject : 0;
  return id;
}

void Process::follow_needs(ObjectId id) {
  Object& object = objects_[id];
  if (std::exchange(object.needs_followed, true) || !object.elf) return;
  bool is_musl = profile()->is_musl;
  std::vector<Failure>& failures = loads_.back().failures;
  for (const Dependency& dependency : object.elf->dynamic().dependencies) {
    if (is_musl && dependency.kind != Dependency::kNeeded) continue;
    std::string name(dependency.name);
    if (!is_musl && contains(name, "$")) {
      auto expanded = searcher_->expand(name, object.origin, id == 0);
      if (!expanded || (launch_.secure && *expanded != name)) {
        failures.push_back({.requester = id,
                            .name = name,
                            .reason = "DST not allowed in SUID/SGID programs",
                            .trail = std::make_shared<Trail>()});
        continue;
      }
      name = *expanded;
    }
    size_t earlier = failures.size();
    Need need = request(id, name);
    need.name = dependency.name;
    if (dependency.kind == Dependency::kAuxiliary) failures.resize(earlier);
    if (dependency.kind != Dependency::kAuxiliary || need.object != kNoObject)
      object.needs.push_back(std::move(need));
  }
}

// Breadth first, except that a filter's targets go in front of the filter and are followed next.
// glibc: elf/dl-deps.c, _dl_map_object_deps.
std::vector<ObjectId> Process::gather_members(std::vector<ObjectId> roots) {
  std::list<ObjectId> members(roots.begin(), roots.end());
  std::unordered_set<ObjectId> listed(roots.begin(), roots.end()), visited;
  // The loader walks no further after a failure, nor a second time from one root.
  bool keeps_order = objects_[roots[0]].was_root;
  for (auto current = members.begin(); current != members.end();) {
    if (!visited.insert(*current).second) {
      ++current;
      continue;
    }
    follow_needs(*current);
    const Object& object = objects_[*current];
    auto is_filter_target = [&](const Need& need) {
      const auto& all = object.elf->dynamic().dependencies;
      return std::any_of(all.begin(), all.end(), [&](const Dependency& d) {
        return d.kind != Dependency::kNeeded && d.name == need.name;
      });
    };
    bool is_filter =
        object.elf && (object.elf->dynamic().find(DT_FILTER) || object.elf->dynamic().find(DT_AUXILIARY));
    auto next = current;
    for (const Need& need : object.needs) {
      keeps_order |= need.object == kNoObject;
      if (need.object == kNoObject || objects_[need.object].state != Object::kLoaded) continue;
      bool is_new = listed.insert(need.object).second;
      if (!is_filter || !is_filter_target(need)) {
        if (is_new) members.push_back(need.object);
        continue;
      }
      auto later = std::find(std::next(current), members.end(), need.object);
      if (later != members.end()) {
        members.erase(later);
      } else if (!is_new) {
        continue;
      }
      auto inserted = members.insert(current, need.object);
      if (next == current) next = inserted;
      // The loader's list of objects follows, even where the target was loaded long ago.
      if (!keeps_order && std::erase(order_, need.object))
        order_.insert(std::find(order_.begin(), order_.end(), *current), need.object);
    }
    current = next;
  }
  return {members.begin(), members.end()};
}

}  // namespace ldproof
