// What the rules are given, and what they give back.
#pragma once

#include "components/machine.h"
#include "loader/process.h"
#include "report/report.h"

namespace ldproof {

// One process, with what is known about it beyond the loader's work.
struct Situation {
  std::shared_ptr<const Process> process;
  bool observed = false;
  std::optional<int> command_status;  // of the whole observed command, once it has ended
  // False when a script in between set the loader's variables, so that the user's own would not arrive.
  bool has_users_environment = true;

  // For a library that is judged away from a real process:
  size_t first_judged_load = 0;  // the loads before it only set the stage
  Strings hosts;                 // files whose symbols it may count on, though it does not name them
  bool may_be_unused = false;    // nothing shows that it is ever loaded
  bool host_unknown = false;     // a plugin, whose host may be anywhere
  bool backends_optional = false;
  bool requirements_pending = false;  // a wheel, whose requirements are not all installed yet

  bool command_failed() const { return command_status.value_or(0) != 0; }
};

// A fix as the model can apply it.
struct Change {
  EnvironmentChanges env;
  std::map<std::string, std::string> substitutes;
  std::map<std::string, std::string> added_run_paths;
  std::string load_first;   // the dlopen of this name moves in front of...
  std::string load_second;  // ...the dlopen of this one
  std::string intended;     // the real path of a library that other users may now get too
};

struct Remedy {
  Fix fix;
  std::optional<Change> change;
};

// A finding before it is merged with others of its cause and before its fixes are tried.
struct Diagnosis {
  Finding finding;
  std::vector<Remedy> remedies;
  Strings causes;    // diagnoses that share one of these are one finding
  Strings explains;  // absorbs each lower-ranked diagnosis that is a symptom of one of these
  Strings symptom_of;
  const Situation* situation = nullptr;
};
using Diagnoses = std::vector<Diagnosis>;

struct DiagnosisOptions {
  bool files_only = false;      // for `tree`: no rule that reads symbols or packages
  bool compare_hashes = false;  // every loaded file against its package's record
};

// Applies every rule. The situation must outlive the result.
Diagnoses examine(const Machine& machine, const Situation& situation, const DiagnosisOptions& options = {});
// Merges by cause, tries each fix in the model, and sorts.
std::vector<Finding> conclude(const Machine& machine, Diagnoses diagnoses,
                              const DiagnosisOptions& options = {});

}  // namespace ldproof
