// What a report says about the libraries of a job, without what does not matter to a comparison: pids,
// host names, order, and where an identical file lies.
#pragma once

#include <memory>
#include <set>
#include <unordered_map>

#include "report/report.h"

namespace ldproof {

struct Library {
  std::string key;  // the SONAME, or else the file's name
  std::string path, realpath, build_id, hash;
  uint64_t size = 0;
  std::string component, version, package;
  std::string found_by, found_through, requested_by;
  std::string package_manager;
  std::vector<std::pair<std::string, std::string>> embedded;  // each component's name and version

  auto operator<=>(const Library&) const =
      default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
  // Equal for two files that are known alike in every way.
  std::string identity() const;
  // The two halves of `package`.
  std::string package_name() const { return package.substr(0, package.rfind(' ')); }
  std::string package_version() const { return package.substr(package.rfind(' ') + 1); }
  // "NCCL 2.22.3", or the key.
  std::string title() const;
  // "2.22.3, build ID b1a7c0de12f3".
  std::string mark() const;
};
Library library_of(const ObjectReport& object);
using SharedLibrary = std::shared_ptr<const Library>;
using Libraries = std::vector<SharedLibrary>;

struct Stack {
  std::map<std::string, Libraries> libraries;   // by key; several where processes or packages disagree
  std::map<std::string, std::string> settings;  // variables and the kernel driver
  std::string command;
  bool observed = false;

  void add(const ObjectReport& object);
  // The files of a failed dlopen are gone again, and count only where that ended the process.
  void add(const ProcessReport& process, bool has_failed = false);
  // Equal for equal stacks.
  std::string digest() const;
};

Stack stack_of(const Report& report);
// A prediction for a folder covers more than any one process loads. Against an observation, only this part of
// it counts. Any other report counts whole.
Stack stack_to_compare(const Report& report, const Stack& other);
// The same without any process, for the caller to add some.
Stack empty_stack_of(const Report& report);

// Keeps many stacks in little room: each kind once, and each library once.
class StackPool {
 public:
  // Returns its place.
  size_t add(const std::string& digest, const Stack& stack);
  Stack operator[](size_t place) const;
  size_t size() const { return stacks_.size(); }

 private:
  using Settings = std::map<std::string, std::string>;
  struct PackedStack {
    std::vector<uint32_t> libraries;  // places in the pool
    const Settings* settings = nullptr;
    std::string command;
    bool observed = false;
  };

  uint32_t place_of(const SharedLibrary& library);

  std::vector<PackedStack> stacks_;
  std::unordered_map<std::string, size_t> places_;
  Libraries libraries_;
  std::unordered_multimap<size_t, uint32_t> by_hash_;
  std::set<Settings> settings_;
};

enum class Likeness { kSame, kDifferent, kUnknown };
Likeness compare_bytes(const Library& a, const Library& b);

// One library that is other than expected. Either side may be absent.
struct LibraryChange {
  SharedLibrary expected, found;
  bool is_certain = true;       // false if neither side has a build ID or hash to tell by
  bool is_second_copy = false;  // one side has both this and the other side's file

  const Library& subject() const { return found ? *found : *expected; }
};

// The most telling change first: NCCL, then other components.
std::vector<LibraryChange> compare_stacks(const Stack& expected, const Stack& found);

}  // namespace ldproof
