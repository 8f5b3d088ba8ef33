// One situation under examination: what all rules need to ask about it, and the rules themselves.
#pragma once

#include <fmt/core.h>

#include "base/path.h"
#include "findings/process_evidence.h"

namespace ldproof {

struct Case {
  const Machine& machine;
  const Situation& situation;
  const DiagnosisOptions& options;
  const Process& process = *situation.process;
  Diagnoses found;

  Diagnosis& add(const char* code, Severity severity, std::string message, std::string culprit);
  // The objects that this situation answers for: not its stage, and those of failed loads too.
  std::vector<ObjectId> judged_objects() const;
  bool is_judged(ObjectId id) const { return process[id].load >= situation.first_judged_load; }
  // Those that are loaded at the end and can be read, in load order.
  std::vector<ObjectId> present_objects() const;
  // How bad a failure is, given what became of the program.
  Severity severity_of(const Load& load, const Failure& failure) const;

  std::string absolute(const std::string& path) const { return join_path(process.launch().cwd, path); }
  // With its folder resolved and its own name kept.
  std::string path_of(ObjectId id) const { return machine.files.real_entry(process[id].lookup_path); }
  std::string name_of(ObjectId id) const { return base_name(process[id].path); }
  const Package* package_of(ObjectId id) const {
    return machine.packages.environment_owner(process[id].lookup_path);
  }
  // The package or, without one, the file: what counts as one party to a fault.
  std::string party_of(ObjectId id) const;
  // "/env/lib/libnccl.so.2 (nccl 2.22.3, from nvidia-nccl-cu12 2.22.3)".
  std::string describe(const std::string& path) const;
  std::string describe(ObjectId id) const { return describe(process[id].lookup_path); }
  // "LD_LIBRARY_PATH, entry `/opt/lib`", "RUNPATH of libtorch.so".
  std::string describe_rule(const Candidate& candidate) const;
  bool is_same_build(const std::string& a, const std::string& b) const;
  bool is_python(ObjectId id) const;
};

// "selected   /path", with the labels in one column.
inline std::string labelled(std::string_view label, std::string_view text) {
  return fmt::format("{:<10} {}", label, text);
}
// Demangled, and without its parameters when they would fill the screen.
std::string brief_symbol(std::string_view mangled);
// "`a`, `b` and 3 more".
std::string symbol_list(const Strings& mangled, size_t limit = 3);
// The key under which a fault of one file absorbs the failures that it causes.
inline std::string file_key(const std::string& realpath) { return "file " + realpath; }
// The key under which a wrong provider absorbs milder remarks about it.
inline std::string provider_key(const std::string& realpath) { return "provider " + realpath; }

// Rules for failures.
void diagnose_absent_library(Case& c, const Load& load, const Failure& failure);
void diagnose_unusable_file(Case& c, const Load& load, const Failure& failure);
void diagnose_static_tls(Case& c, const Load& load, const Failure& failure);
// All failures of one kind and one requester.
void diagnose_missing_versions(Case& c, const Load& load, const std::vector<const Failure*>& failures);
void diagnose_undefined_symbols(Case& c, const Load& load, const std::vector<const Failure*>& failures);

// Rules for what loads all the same.
void check_file_identity(Case& c, ObjectId id);
void check_shadowing(Case& c, ObjectId id);
void check_python_modules(Case& c);
void check_version_skew(Case& c);
void check_duplicate_runtimes(Case& c);
void check_symbol_clashes(Case& c);

// A file against the claims of pip and conda. It need not exist, nor be part of any process.
std::optional<Diagnosis> check_package_records(const Machine& machine, const std::string& path,
                                               bool compare_hash);
// A file with a library's name that is none.
Diagnosis diagnose_invalid_file(const Machine& machine, const std::string& path);

}  // namespace ldproof
