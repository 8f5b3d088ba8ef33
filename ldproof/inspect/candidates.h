// Asks the user's own installer, with its own settings, what it would install, and has it fetch that.
#pragma once

#include "packages/installers.h"

namespace ldproof {

struct Release {
  std::string name, version;
  std::string build;  // conda's

  auto operator<=>(const Release&) const =
      default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

struct InstallerAnswer {
  enum Kind : uint8_t { kDone, kNoCandidate, kUnanswered };
  Kind kind = kDone;
  std::string reason;
  std::vector<Release> added;
  Strings removed;  // names; a release that is replaced need not be among them
};

// Both write only into `folder`, and into the installer's own cache. Neither builds from source.
InstallerAnswer ask_for_releases(InstallerCall call, const std::string& folder);
// Into `folder`/files, laid out as under the call's location.
InstallerAnswer fetch_releases(InstallerCall call, const std::vector<Release>& releases,
                               const std::string& folder);

// As the call's installer takes it.
std::string pin_of(const InstallerCall& call, const Release& release);

}  // namespace ldproof
