#include "inspect/explain.h"

#include "base/error.h"
#include "elf/demangle.h"
#include "inspect/examine.h"
#include "inspect/explain_suspects.h"
#include "inspect/import_context.h"
#include "rules/context.h"
#include "rules/registry.h"

namespace ldproof {
namespace {

bool is_what_the_log_says(const Process& process, const Failure& failure, const Symptom& symptom) {
  auto is_file = [&](const std::string& path, const std::string& named) {
    return named.empty() || base_name(path) == base_name(named);
  };
  bool has_requester = is_file(process[failure.requester].path, symptom.object);
  switch (symptom.kind) {
    case Symptom::kLibraryAbsent:
    case Symptom::kLibraryUnopened:
    case Symptom::kWrongClass: return failure.kind == Failure::kNotFound && failure.name == symptom.name;
    case Symptom::kUndefined:
      // A title may end in the middle of a mangled name.
      return failure.kind == Failure::kUndefined && has_requester &&
             (failure.name == symptom.name ||
              (is_mangled(symptom.name) && demangle(symptom.name) == symptom.name &&
               failure.name.starts_with(symptom.name)));
    case Symptom::kVersionAbsent:
      return failure.kind == Failure::kVersion && has_requester && failure.version == symptom.version &&
             is_file(failure.path, symptom.provider);
    case Symptom::kBadFile: return failure.kind == Failure::kBadFile && is_file(failure.path, symptom.object);
    case Symptom::kStaticTls:
      return failure.kind == Failure::kStaticTls && is_file(failure.path, symptom.object);
    case Symptom::kExecutableStack:
    case Symptom::kMappingFailed:
    case Symptom::kMisaligned:
      return failure.kind == Failure::kRefused && is_file(failure.path, symptom.object);
    default: return false;
  }
}

const Failure* logged_failure(const Process& process, const Symptom& symptom) {
  for (const Load& load : process.loads())
    for (const Failure& failure : load.failures)
      if (is_what_the_log_says(process, failure, symptom)) return &failure;
  return nullptr;
}

class Reenactor {
 public:
  Reenactor(const Machine& machine, const CheckRequest& request, const Symptom& symptom)
      : machine_(machine), request_(request), symptom_(symptom) {
    if (request_.python.empty()) request_.python = interpreter_in_log(machine, symptom);
  }

  Reenactment reenact(const std::string& path) {
    try {
      bool quotes_no_failure = symptom_.kind == Symptom::kModuleAbsent ||
                               symptom_.kind == Symptom::kInitAbsent ||
                               symptom_.kind == Symptom::kCauseHidden;
      if (quotes_no_failure) return check(path);
      if (machine_.system.elf(path)) return load(path);
      if (symptom_.kind == Symptom::kBadFile && path == symptom_.object) return check(path);
    } catch (const InputError&) {
      // The text still gets its answer.
    }
    return {};
  }

 private:
  Reenactment check(const std::string& path) {
    request_.targets = {path};
    Evidence evidence;
    check_targets(machine_, request_, evidence);
    return {std::move(evidence.diagnoses)};
  }

  // A program to make a dlopen call in, where the log names none.
  std::string any_host() const {
    std::string python = machine_.system.find_program("python3", request_.environment);
    const ElfFile* file = python.empty() ? nullptr : machine_.system.elf(python);
    return file && !file->interpreter().empty() ? python : "/bin/sh";
  }

  Reenactment load(const std::string& path) const {
    Targets targets;
    targets.add_named(machine_, path, request_.environment, true);
    if (targets.files.empty()) return {};
    ImportContext imports(machine_, request_, targets.files);
    ProcessEvidence staged = imports.evidence_for(targets.files[0]);
    // The log shows that the file is used and does fail, so none of the excuses for it holds.
    ProcessEvidence evidence{.process = staged.process, .first_judged_load = staged.first_judged_load};
    if (targets.files[0].kind == Target::kLibrary && !logged_failure(*evidence.process, symptom_)) {
      // Some faults, such as the lack of static TLS, strike only under dlopen.
      const Python* python = imports.python_for(targets.files[0]);
      auto opener = python ? std::make_shared<Process>(python->process)
                           : std::make_shared<Process>(
                                 machine_.system, Launch{any_host(), request_.environment}, Depth::kSymbols);
      opener->open({machine_.files.absolute(path)});
      evidence = {.process = opener};
    }
    const Failure* failure = logged_failure(*evidence.process, symptom_);
    if (!failure) return {};
    return {examine(machine_, evidence), subject_of(*evidence.process, *failure)};
  }

  const Machine& machine_;
  CheckRequest request_;
  const Symptom& symptom_;
};

}  // namespace

void explain_log(const Machine& machine, CheckRequest request, const Log& log, Evidence& evidence) {
  if (!request.python.empty())
    request.python = resolve_interpreter(machine, request.python, request.environment);
  request.detail = {.objects = false};
  evidence.diagnoses =
      apply_log_rules({log, [&](const Symptom& symptom) { return suspects_of(machine, request, symptom); },
                       [&](const Symptom& symptom, const std::string& path) {
                         return Reenactor(machine, request, symptom).reenact(path);
                       }});
  Report& report = evidence.report;
  report.root = machine.files.root();
  report.summary = (evidence.diagnoses.empty() ? "no known compiler, linker or loader error in " : "read ") +
                   counted(log.lines, "line");
  if (log.unlisted)
    report.summary +=
        fmt::format("; {} of the same kinds left out", counted(log.unlisted, "further message"));
}

}  // namespace ldproof
