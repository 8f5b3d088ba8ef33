// What a report says about the libraries of a job, without what does not matter to a comparison: pids,
// host names, order, and where an identical file lies.
#pragma once

#include <memory>

#include "report/report.h"

namespace ldproof {

struct Library {
  std::string key;  // the SONAME, or else the file's name
  std::string path, realpath, build_id, hash;
  uint64_t size = 0;
  std::string component, version, package;
  std::string found_by, found_through, requested_by;

  auto operator<=>(const Library&) const =
      default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
  // Equal for two files that are known alike in every way.
  std::string identity() const;
  // "nccl 2.22.3", or the key.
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

  void add(const ProcessReport& process);
  // Equal for equal stacks.
  std::string digest() const;
};

Stack stack_of(const Report& report);
// The same without any process, for the caller to add some.
Stack empty_stack_of(const Report& report);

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
