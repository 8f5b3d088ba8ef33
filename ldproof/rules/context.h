// One process under examination, and what all its rules need to ask about it.
#pragma once

#include <fmt/core.h>

#include "base/path.h"
#include "findings/diagnosis.h"
#include "findings/process_evidence.h"
#include "rules/blame.h"

namespace ldproof {

struct RuleContext {
  const Machine& machine;
  const ProcessEvidence& evidence;
  const Process& process = *evidence.process;
  std::vector<LoadRole> roles = weigh_loads(machine, evidence);
  Diagnoses found;

  Diagnosis& add(Code code, Severity severity, std::string message, std::string culprit);
  // The objects that this evidence answers for: not its stage, and those of failed loads too.
  std::vector<ObjectId> judged_objects() const;
  bool is_judged(ObjectId id) const { return process[id].load >= evidence.first_judged_load; }
  // Those that are loaded at the end and can be read, in load order.
  std::vector<ObjectId> present_objects() const;
  const LoadRole& role_of(const Load& load) const { return roles[load.number]; }
  // How bad a failure is, given what became of the program.
  Severity severity_of(const Load& load, const Failure& failure) const;

  std::string absolute(const std::string& path) const { return join_path(process.launch().cwd, path); }
  // With its folder resolved and its own name kept.
  std::string path_of(ObjectId id) const { return machine.files.real_entry(process[id].lookup_path); }
  std::string name_of(ObjectId id) const { return base_name(process[id].path); }
  const Package* package_of(ObjectId id) const {
    return machine.packages.environment_owner(process[id].lookup_path);
  }
  // The package or, without one, the file: who answers for a fault.
  std::string owner_of(ObjectId id) const;
  // The same for a provider, whose family, such as torch, counts as one even where its packages are several.
  std::string family_or_owner_of(ObjectId id) const;
  // "/env/lib/libnccl.so.2 (nccl 2.22.3, from nvidia-nccl-cu12 2.22.3)".
  std::string describe(const std::string& path) const;
  std::string describe(ObjectId id) const { return describe(process[id].lookup_path); }
  // "LD_LIBRARY_PATH, entry `/opt/lib`", "RUNPATH of libtorch.so".
  std::string describe_rule(const Candidate& candidate) const;
  bool is_same_build(const std::string& a, const std::string& b) const;
  bool is_python(ObjectId id) const;
  // The C library's and the compiler's own files.
  bool is_runtime(ObjectId id) const;
};

using Failures = std::vector<const Failure*>;

Subject subject_of(const Process& process, const Failure& failure);
// Demangled, and without its parameters when they would fill the screen.
std::string brief_symbol(std::string_view mangled);
// "`a`, `b` and 3 more".
std::string symbol_list(const Strings& mangled, size_t limit = 3);

}  // namespace ldproof
