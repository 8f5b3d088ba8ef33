// The copies of libraries that --require and --forbid judge.
#pragma once

#include <functional>

#include "findings/evidence.h"
#include "packages/requirement.h"

namespace ldproof {

// What one process, or a group of equal ranks, has loaded.
struct LoadedFiles {
  Libraries libraries;
  std::vector<int64_t> ranks;
  std::optional<Unused> unused;
  bool must_have_all = false;  // a rank of a job that got to load everything
};
void for_each_loader(const Evidence& evidence, const std::function<void(const LoadedFiles&)>& visit);

struct NamedCopy {
  const Library* library = nullptr;
  std::string version;  // empty if unknown
  VersionScheme scheme = VersionScheme::kPython;
};
// What a file's version is under a name: that of a component, a library file or a package.
std::optional<NamedCopy> copy_named(const Library& library, const std::string& name);
// `cuda` stands for its runtime.
Requirement parse_gate(const std::string& text);
// Adds a line for the copy, up to a limit, and its ranks.
void list_copy(const NamedCopy& copy, const LoadedFiles& loader, Diagnosis& diagnosis);

}  // namespace ldproof
