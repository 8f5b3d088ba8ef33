// A model of one process as its dynamic loader builds it: which file serves each name, in which order, and
// which definition each symbol binds to. It reads files and executes nothing.
//
// The real loader stops at its first fault. The model carries on to find the others, and puts the one that
// the loader would report first. A Process is a value: a copy can go on to other dlopen calls.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <utility>

#include "loader/candidate.h"
#include "loader/search.h"

namespace ldproof {

// dlopen's flags, with Linux's values.
enum OpenMode : int {
  kOpenLazy = 1,
  kOpenNow = 2,
  kOpenNoLoad = 4,
  kOpenDeepBind = 8,
  kOpenGlobal = 0x100,
  kOpenNoDelete = 0x1000,
};
// {"NOW", "GLOBAL"}.
Strings mode_names(int mode);

// How a process starts. A library as `program` is loaded as if by an otherwise empty program.
struct Launch {
  std::string program;
  Environment environment;
  std::string cwd;
  bool secure = false;
  // Files to load in place of others, by real path, to try out a fix.
  std::map<std::string, std::string> substitutes;
  bool moves_origins = false;  // a substitute has its own $ORIGIN, as if the search had found it
  // Entries to append to files' run paths, by real path, for the same purpose.
  std::map<std::string, Strings> added_run_paths;
};

struct OpenCall {
  std::string name;
  std::string caller;  // a loaded object's path or name; empty for the program
  int mode = kOpenNow;
  bool mode_known = true;
  std::string cwd;  // empty for the launch's
  // Only sets the stage for a later call: its symbols are not bound.
  bool as_context = false;
};

// What a real process did during one load. Where it differs from the model, it wins.
struct Witness {
  struct Opened {
    std::string name;
    std::string requester;
    std::string path;
    Rule rule = Rule::kPath;
  };
  enum Outcome { kUnknown, kMapped, kSucceeded, kFailed, kOpenedNothing };
  std::vector<Opened> opened;
  Outcome outcome = kUnknown;
  std::string error;  // from dlerror, if the program asked
};

struct Binding {
  uint32_t symbol = 0;      // in the referrer's table
  uint32_t definition = 0;  // in the definer's
  ObjectId definer = kNoObject;
  Reference::Kind kind = Reference::kAddress;
  bool is_unique = false;
  bool is_barred = false;          // an older loader gave up at the file that the version names
  bool depends_on_timing = false;  // lazy, and a later dlopen changes the answer
};

// One DT_NEEDED entry, preload or dlopen name, and what became of it.
struct Need {
  std::string name;
  ObjectId object = kNoObject;
  bool reused = false;                 // the object was loaded already
  std::shared_ptr<const Trail> trail;  // null when the name alone matched
};

struct Object {
  enum State : uint8_t { kLoaded, kRolledBack, kUnloaded };

  std::string path;         // as the loader opened it
  std::string lookup_path;  // the same made absolute, for questions about the file
  std::string realpath;
  const ElfFile* elf = nullptr;  // null for an observed file that can no longer be read
  FileId id;
  std::string origin;
  std::string requested_as;
  ObjectId requester = kNoObject;
  ObjectId parent = kNoObject;  // the RPATH chain; a dlopen caller is no parent
  Candidate found;
  bool is_preload = false;
  size_t load = 0;  // in Process::loads()
  State state = kLoaded;
  bool is_global = false;
  bool is_lazy = false;
  bool has_static_tls = false;
  bool is_unobserved = false;  // predicted past the point where the real loader stopped
  bool needs_followed = false;
  bool was_root = false;  // of a load that succeeded
  SearchList run_path;    // DT_RUNPATH, or else DT_RPATH
  Strings names;          // that find it without a search
  std::vector<Need> needs;
  std::vector<size_t> joined_loads;  // later dlopen calls that depend on it, and so widen its scope
  std::shared_ptr<const std::vector<Binding>> bindings;

  bool has_runpath() const { return run_path.rule == Rule::kRunpath; }
};

struct Failure {
  enum Kind : uint8_t { kNotFound, kBadFile, kRefused, kVersion, kUndefined, kStaticTls };

  Kind kind = kNotFound;
  ObjectId requester = kNoObject;
  std::string name;     // of the library or the symbol
  std::string version;  // the symbol version wanted
  ObjectId provider = kNoObject;
  std::string path;    // the file at fault
  std::string reason;  // in the loader's words
  std::shared_ptr<const Trail> trail;
  MappingBar bar = MappingBar::kNone;
  bool is_barred = false;    // as in Binding
  bool is_lazy = false;      // strikes at the first call, not at load
  bool is_ignored = false;   // a preload: the loader warns and goes on
  bool is_doubtful = false;  // too near a limit to call

  bool stops_load() const { return !is_lazy && !is_ignored && !is_doubtful; }
};

// How far a load gets before a failure of this kind: finding the files, their versions, their symbols.
constexpr int kLoadCompletes = 3;
inline int step_of(Failure::Kind kind) {
  if (kind == Failure::kUndefined || kind == Failure::kStaticTls) return 2;
  return kind == Failure::kVersion ? 1 : 0;
}

// The start of the process, or one dlopen call.
struct Load {
  size_t number = 0;  // in Process::loads()
  OpenCall call;
  ObjectId caller = kNoObject;
  Need root;
  std::vector<ObjectId> members;  // the root and its dependencies, breadth first
  std::vector<Failure> failures;
  bool succeeded = false;
  std::string error;  // observed, or else as the loader would word it
  bool error_was_read = false;
  std::vector<ObjectId> then_unloaded;  // before the next load
  size_t places_tried = 0;
};

enum class Depth : uint8_t { kFiles, kSymbols };

class Process {
 public:
  // Throws InputError if the program is not a readable ELF file.
  Process(const System& system, Launch launch, Depth depth, const Witness* witness = nullptr);

  const Load& open(const OpenCall& call, const Witness* witness = nullptr);
  void unload(const std::string& path);
  // Looks at lazy bindings again in the final scopes. Call after the last open().
  void settle();

  const System& system() const { return *system_; }
  const Launch& launch() const { return launch_; }
  // Null for a static program, or when the interpreter is missing.
  const LoaderProfile* profile() const { return searcher_ ? &searcher_->profile() : nullptr; }
  // Rolled-back and unloaded objects keep their ids. The program is object 0.
  const std::deque<Object>& objects() const { return objects_; }
  const Object& operator[](ObjectId id) const { return objects_[id]; }
  // Everything that is or was loaded, and everything that a failed start had mapped.
  const std::vector<ObjectId>& load_order() const { return order_; }
  const std::deque<Load>& loads() const { return loads_; }
  const Strings& disagreements() const { return disagreements_; }

  // The loaded object that a request for this name would get without a search.
  ObjectId loaded(std::string_view name) const;
  // The objects that a lookup from this one goes through, in order.
  std::vector<ObjectId> scope_of(ObjectId id) const;
  // The object and its dependencies, breadth first.
  std::vector<ObjectId> closure_of(ObjectId id) const;
  // The search for a name on behalf of an object, carried on past the winner. `own_paths_only` keeps to the
  // places that the object's own run path points to.
  Trail all_candidates(ObjectId requester, std::string_view name, bool own_paths_only = false) const;
  // What a DT_RPATH or DT_RUNPATH would yield for a name, whether or not the loader consults it.
  Trail candidates_on(const SearchList& list, std::string_view name) const;
  // The object that answers for a version need's file name.
  ObjectId provider_of(ObjectId requester, std::string_view file) const;

 private:
  // process.cpp
  void start_interpreter();
  void load_preloads();
  void finish_load();
  void add_to_global_scope(const std::vector<ObjectId>& members);
  void remove(ObjectId id, Object::State state);
  // mapping.cpp
  ObjectId add_object(Candidate found, std::string_view name, ObjectId requester);
  Trail search(ObjectId requester, Searcher::Query query) const;
  Need request(ObjectId requester, const std::string& name, bool is_preload = false);
  ObjectId admit(ObjectId requester, const Need& need, bool is_preload, bool& reused);
  void follow_needs(ObjectId id);
  std::vector<ObjectId> gather_members(std::vector<ObjectId> roots);
  void add_name(const std::string& name, ObjectId id);
  const std::string& cwd() const;
  // witness.cpp
  const Witness::Opened* witnessed(std::string_view name) const;
  bool defer_to_witness(ObjectId requester, Need& need, Trail& trail);
  void add_unpredicted_objects();
  void accept_witnessed_outcome();
  // binding.cpp
  void check_versions();
  void relocate();
  void fix_unique_bindings(ObjectId id, std::vector<Binding>& bindings);
  void record_binding_failures(ObjectId id);
  void charge_static_tls(ObjectId id, ObjectId requester);
  void rebind_lazy_slots(ObjectId id);

  const System* system_;
  Launch launch_;
  Depth depth_;
  std::shared_ptr<const Searcher> searcher_;
  SearchList library_path_;
  const Witness* witness_ = nullptr;  // during one load only
  ObjectId interpreter_ = kNoObject;
  ObjectId first_new_ = 0;  // of the load under way
  std::deque<Object> objects_;
  std::deque<Load> loads_;
  std::vector<ObjectId> order_;
  std::vector<ObjectId> global_scope_;
  std::unordered_multimap<std::string, ObjectId> by_name_;
  std::map<FileId, ObjectId> by_inode_;
  std::unordered_map<std::string_view, std::pair<ObjectId, uint32_t>> unique_symbols_;
  uint64_t static_tls_used_ = 0;
  Strings disagreements_;
};

// The line that the loader prints for a failure.
std::string loader_message(const Process& process, const Failure& failure);

}  // namespace ldproof
