// The tools that change packages, and how each spells an operation.
#pragma once

#include "packages/origin.h"

namespace ldproof {

// A folder whose lock file says what its environment holds, so that a plain install would soon be undone.
struct Project {
  enum Tool : uint8_t { kUv, kPoetry, kPdm, kPixi };
  Tool tool = kUv;
  std::string folder;  // empty for the one that the user is in
};

struct InstallerCall {
  enum Tool : uint8_t { kPip, kUv, kConda, kApt, kDnf, kZypper, kApk };
  enum Verb : uint8_t { kInstall, kUpgrade, kReinstall, kBuildFromSource, kRemove };

  Tool tool = kPip;
  Strings program;          // up to the verb: {"uv", "pip"}
  Strings place;            // which environment: {"-p", PREFIX}
  Strings install_options;  // more of that, which a removal does not take
  std::optional<Project> project;
  Verb verb = kInstall;
  std::string package;
  Origin origin;
  Strings specifications;

  bool takes_wheels() const { return tool == kPip || tool == kUv; }
};

// For the tool that installed the package. kInstall takes `specifications`; the other verbs act on the
// package.
InstallerCall installer_call(const FileSystem& files, const Package& package, InstallerCall::Verb verb,
                             Strings specifications = {});
// {"sudo"}, or nothing for root, whose container often has no sudo.
Strings as_root();

enum class Questions { kAsked, kNone };
Strings installer_words(const InstallerCall& call, Questions questions);

}  // namespace ldproof
