// Where a loader looks for a library, and what it makes of each file that it meets.
#pragma once

#include <string>
#include <vector>

#include "system/cpu.h"
#include "system/system.h"

namespace ldproof {

// An index into Process::objects().
using ObjectId = int32_t;
constexpr ObjectId kNoObject = -1;

enum class Rule : uint8_t {
  kProgram,
  kInterpreter,
  kPath,
  kPreload,
  kRpath,
  kLibraryPath,
  kRunpath,
  kCache,
  kDefault
};
// As in the report: "RPATH", "LD_LIBRARY_PATH", "cache".
std::string_view rule_name(Rule rule);

enum class Verdict : uint8_t {
  kChosen,
  kAbsent,
  kUnreadable,
  kWrongClass,
  kWrongMachine,
  kKernelTooOld,
  kEndsList,  // the loader gives up on the rest of this list
  kFatal,     // the loader stops, although a good file may come later
};

struct Candidate {
  std::string path;
  Rule rule = Rule::kPath;
  ObjectId owner = kNoObject;  // whose RPATH or RUNPATH
  std::string entry;           // the list's element as written, such as "$ORIGIN/../lib"
  Verdict verdict = Verdict::kAbsent;
  const char* reason = "";  // in the loader's words where it has any

  bool ends_search() const { return verdict == Verdict::kChosen || verdict == Verdict::kFatal; }
};

// Every candidate in the order tried. The search succeeded if the last one is kChosen.
using Trail = std::vector<Candidate>;

struct SearchFolder {
  std::string path;  // tokens expanded; empty for the working directory
  std::string entry;
};

struct SearchList {
  Rule rule = Rule::kDefault;
  ObjectId owner = kNoObject;
  std::vector<SearchFolder> folders;
};

// The part of a search that is fixed when the process starts.
class Searcher {
 public:
  Searcher(const System& system, const LoaderProfile& profile, const Environment& environment, bool secure);

  const LoaderProfile& profile() const { return profile_; }

  // Replaces $ORIGIN, $LIB and $PLATFORM; nullopt where the loader would drop the text.
  std::optional<std::string> expand(std::string_view text, std::string_view origin, bool of_program) const;
  SearchList parse_list(Rule rule, ObjectId owner, std::string_view text, std::string_view origin) const;

  // These append to the trail and return whether the search has ended. With `exhaustive` they go on past a
  // winner, to find the copies that it hides.
  struct Query {
    std::string_view name;
    std::string_view cwd;
    bool exhaustive = false;
    bool no_default_folders = false;
    bool setuid_only = false;
  };
  bool try_list(const SearchList& list, const Query& query, Trail& trail) const;
  bool try_cache(const Query& query, Trail& trail) const;
  bool try_defaults(const Query& query, Trail& trail) const;
  Candidate examine(std::string path, std::string_view cwd) const;

 private:
  void list_subfolders();
  const Strings& existing_subfolders(const std::string& folder) const;
  std::string_view cached_path(std::string_view name) const;
  bool accepts_legacy_entry(uint64_t hwcap) const;
  bool is_in_default_folder(std::string_view path) const;
  void judge_header(const Binary& file, Candidate& candidate) const;

  const System& system_;
  const LoaderProfile& profile_;
  bool secure_;
  Cpu cpu_;
  Strings hwcaps_;      // best first
  Strings subfolders_;  // in the order tried
  SearchList defaults_;
  Memo<std::string, Strings> existing_subfolders_;
};

}  // namespace ldproof
