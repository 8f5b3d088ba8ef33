#include "inspect/live_replay.h"

#include <set>

#include "base/path.h"
#include "components/constants.h"
#include "imports/python_layout.h"

namespace ldproof {
namespace {

bool answers_to(const System& system, const LiveObject& object, std::string_view name) {
  const ElfFile* file = system.elf(object.realpath);
  return (file && file->soname() == name) || base_name(object.opened_as) == base_name(name) ||
         base_name(object.realpath) == name;
}

// With only the maps to go by, the model supplies the order and the links that were followed.
class OrderGuess {
 public:
  OrderGuess(const System& system, const Launch& launch, std::vector<LiveObject> objects)
      : system_(system),
        model_(system, launch, Depth::kFiles),
        rest_(objects.rbegin(), objects.rend() - 1),
        ordered_{objects[0]} {}

  std::vector<LiveObject> run() {
    follow(model_.loads()[0]);
    while (!rest_.empty()) {
      // Later mappings lie lower, and what another file needs came in with that file.
      auto root = std::find_if(rest_.begin(), rest_.end(),
                               [&](const LiveObject& object) { return !is_needed(object); });
      if (root == rest_.end()) root = rest_.begin();
      std::string path = path_by_search(*root);
      place(root, path);
      follow(model_.open({.name = path}));
    }
    return std::move(ordered_);
  }

 private:
  bool is_needed(const LiveObject& object) const {
    return std::any_of(rest_.begin(), rest_.end(), [&](const LiveObject& other) {
      const ElfFile* file = system_.elf(other.realpath);
      return file &&
             std::any_of(file->dynamic().dependencies.begin(), file->dynamic().dependencies.end(),
                         [&](const Dependency& need) { return answers_to(system_, object, need.name); });
    });
  }
  std::string path_by_search(const LiveObject& object) const {
    if (const ElfFile* file = system_.elf(object.realpath))
      for (const Candidate& candidate : model_.all_candidates(0, file->soname()))
        if (candidate.verdict == Verdict::kChosen &&
            system_.files.realpath(candidate.path) == object.realpath)
          return candidate.path;
    return object.realpath;
  }
  void place(std::vector<LiveObject>::iterator object, const std::string& path) {
    ordered_.push_back({object->realpath, path});
    rest_.erase(object);
  }
  void follow(const Load& load) {
    for (ObjectId id : load.members) {
      auto same = std::find_if(rest_.begin(), rest_.end(),
                               [&](const LiveObject& o) { return o.realpath == model_[id].realpath; });
      if (same != rest_.end()) place(same, model_[id].path);
      for (const Need& need : model_[id].needs) {
        auto is_it = [&](const LiveObject& o) { return answers_to(system_, o, need.name); };
        bool is_as_predicted =
            need.object != kNoObject && std::any_of(rest_.begin(), rest_.end(), [&](const LiveObject& o) {
              return o.realpath == model_[need.object].realpath;
            });
        if (is_as_predicted || std::any_of(ordered_.begin(), ordered_.end(), is_it)) continue;
        if (auto other = std::find_if(rest_.begin(), rest_.end(), is_it); other != rest_.end())
          place(other, other->realpath);
      }
    }
  }

  const System& system_;
  Process model_;
  std::vector<LiveObject> rest_, ordered_;
};

// One witness for the start, then one for each dlopen, whose first entry is the file that was asked for.
std::vector<Witness> split_into_loads(const System& system, const Launch& launch,
                                      const std::vector<LiveObject>& objects) {
  std::vector<Witness> loads(1, {.outcome = Witness::kSucceeded});
  std::vector<Witness::Opened> wanted;
  std::set<std::string> asked;
  std::string preloads = std::string(variable(launch.environment, "LD_PRELOAD")) + " " +
                         system.files.read("/etc/ld.so.preload").value_or("");
  for (std::string_view name : words(preloads, " :\t\n"))
    if (asked.emplace(name).second) wanted.push_back({std::string(name), launch.program});
  const ElfFile* program = system.elf(objects[0].realpath);
  FileId interpreter = system.files.status(program ? program->interpreter() : "").id;
  for (const LiveObject& object : objects) {
    auto need = std::find_if(wanted.begin(), wanted.end(),
                             [&](const auto& w) { return answers_to(system, object, w.name); });
    if (&object == &objects[0] || system.files.status(object.realpath).id == interpreter) {
      // The kernel loaded it.
    } else if (need != wanted.end()) {
      loads.back().opened.push_back({need->name, need->requester, object.opened_as});
      wanted.erase(need);
    } else {
      wanted.clear();
      loads.push_back({{{object.opened_as, "", object.opened_as}}, Witness::kSucceeded});
    }
    const ElfFile* file = system.elf(object.realpath);
    if (!file) continue;
    asked.emplace(file->soname());
    std::erase_if(wanted, [&](const Witness::Opened& other) { return other.name == file->soname(); });
    for (const Dependency& dependency : file->dynamic().dependencies)
      if (asked.emplace(dependency.name).second)
        wanted.push_back({std::string(dependency.name), object.opened_as});
  }
  return loads;
}

// A run path that ends at the file proves little by itself, since every sibling's $ORIGIN does. The path must
// have kept the run path's "..", or the object must hold the name.
bool may_have_asked(const Object& object, const std::string& path) {
  const auto& own = object.run_path.folders;
  if (std::none_of(own.begin(), own.end(),
                   [folder = dir_name(path)](const SearchFolder& entry) { return entry.path == folder; }))
    return false;
  bool is_likely = contains(path, "/../");
  if (!is_likely && object.elf)
    find_marker(
        *object.elf, ".rodata", base_name(path), [&](std::string_view) { return is_likely = true; }, 1 << 20);
  return is_likely;
}

// A dlopen call is taken as made by name if a search would end at this very path.
OpenCall infer_call(const Process& process, const std::string& path) {
  std::string name = base_name(path);
  OpenCall call{.name = path, .mode = kOpenLazy, .mode_known = false};
  if (ModuleName(path).has_interpreter_tag() || process.loaded(name) != kNoObject) return call;
  for (ObjectId id : process.load_order()) {
    if (id && !may_have_asked(process[id], path)) continue;
    Trail trail = process.all_candidates(id, name);
    auto first =
        std::find_if(trail.begin(), trail.end(), [](const Candidate& tried) { return tried.ends_search(); });
    if (first == trail.end() || first->path != path) continue;
    call.name = name;
    call.caller = process[id].path;
    break;
  }
  return call;
}

}  // namespace

Process replay_live(const System& system, const Launch& launch, std::vector<LiveObject> objects,
                    bool is_ordered, bool binds_dlopens) {
  if (!is_ordered) objects = OrderGuess(system, launch, std::move(objects)).run();
  std::vector<Witness> loads = split_into_loads(system, launch, objects);
  Process process(system, launch, Depth::kSymbols, &loads[0]);
  for (size_t i = 1; i < loads.size(); ++i) {
    Witness::Opened& root = loads[i].opened[0];
    OpenCall call = infer_call(process, root.path);
    // Bindings depend on the mode, which no process records. A guess would raise false alarms.
    call.as_context = !binds_dlopens;
    root.name = call.name;
    root.requester = call.caller;
    process.open(call, &loads[i]);
  }
  process.settle();
  return process;
}

}  // namespace ldproof
