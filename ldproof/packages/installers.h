// The tools that change packages, and how each spells an operation.
#pragma once

#include "packages/package.h"
#include "system/file_system.h"

namespace ldproof {

struct InstallerCall {
  enum Tool : uint8_t { kPip, kUv, kConda, kApt, kDnf };
  enum Verb : uint8_t { kInstall, kUpgrade, kReinstall, kBuildFromSource, kRemove };

  Tool tool = kPip;
  Strings program;  // up to the verb: {"uv", "pip"}
  Strings place;    // which environment: {"-p", PREFIX}
  Verb verb = kInstall;
  std::string package;
  Strings specifications;
};

// For the tool that installed the package. kInstall takes `specifications`; the other verbs act on the
// package.
InstallerCall installer_call(const FileSystem& files, const Package& package, InstallerCall::Verb verb,
                             Strings specifications = {});

enum class Questions { kAsked, kNone };
Strings installer_words(const InstallerCall& call, Questions questions);

}  // namespace ldproof
