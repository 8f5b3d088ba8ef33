#include "inspect/explain.h"

#include "base/error.h"
#include "elf/demangle.h"
#include "findings/code.h"
#include "inspect/explain_suspects.h"
#include "inspect/import_context.h"
#include "rules/context.h"
#include "rules/log/log_text.h"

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

// A process may have faults that the log does not show. The one that it shows names the same symbol or file.
std::optional<Finding> finding_for(std::vector<Finding> findings, const Process& process,
                                   const Failure& failure) {
  std::erase_if(findings, [](const Finding& finding) {
    return code_rank(finding.code) > code_rank("mapping-refused");
  });
  Strings keys = {failure.kind == Failure::kVersion ? failure.version
                  : failure.name.empty()            ? base_name(failure.path)
                                                    : demangle(failure.name)};
  // A finding lists only the first few of many symbols.
  if (failure.kind == Failure::kUndefined || failure.kind == Failure::kVersion)
    keys.push_back("`" + base_name(process[failure.requester].path) + "`");
  if (!failure.path.empty()) keys.push_back(base_name(failure.path));
  for (const std::string& key : keys) {
    auto named = [&](const Finding& finding) {
      return contains(finding.message + join(finding.evidence, "\n"), key);
    };
    if (auto found = std::find_if(findings.begin(), findings.end(), named); found != findings.end())
      return *found;
  }
  return std::nullopt;
}

class Reenactment {
 public:
  Reenactment(const Machine& machine, const CheckRequest& request, const Symptom& symptom)
      : machine_(machine), request_(request), symptom_(symptom) {
    if (request_.python.empty()) request_.python = interpreter_in_log(machine, symptom);
  }

  std::optional<Finding> diagnose(const std::string& path) {
    try {
      switch (symptom_.kind) {
        case Symptom::kModuleAbsent: return check(path, "python-abi-mismatch", "python-abi-mismatch");
        case Symptom::kInitAbsent: return check(path, "python-init-missing", "python-init-missing");
        case Symptom::kCauseHidden: return check(path, finding_codes().front(), "mapping-refused");
        default:
          return machine_.system.elf(path) ? load(path)
                 : symptom_.kind == Symptom::kBadFile && path == symptom_.object
                     ? check(path, finding_codes().front(), "library-invalid")
                     : std::nullopt;
      }
    } catch (const InputError&) {
      return std::nullopt;  // the text still gets its answer
    }
  }

 private:
  // For messages that quote no failure of the loader's.
  std::optional<Finding> check(const std::string& path, std::string_view first_code,
                               std::string_view last_code) {
    request_.targets = {path};
    Report report;
    check_targets(machine_, request_, report);
    for (Finding& finding : report.findings)
      if (finding.severity == Severity::kError && code_rank(finding.code) >= code_rank(first_code) &&
          code_rank(finding.code) <= code_rank(last_code))
        return std::move(finding);
    return std::nullopt;
  }

  // A program to make a dlopen call in, where the log names none.
  std::string any_host() const {
    std::string python = machine_.system.find_program("python3", request_.environment);
    const ElfFile* file = python.empty() ? nullptr : machine_.system.elf(python);
    return file && !file->interpreter().empty() ? python : "/bin/sh";
  }

  std::optional<Finding> load(const std::string& path) const {
    Targets targets;
    targets.add_named(machine_, path, request_.environment, true);
    if (targets.files.empty()) return std::nullopt;
    Stage stage(machine_, request_, targets.files);
    Situation staged = stage.situation_for(targets.files[0]);
    // The log shows that the file is used and does fail, so none of the excuses for it holds.
    Situation situation{.process = staged.process, .first_judged_load = staged.first_judged_load};
    if (targets.files[0].kind == Target::kLibrary && !logged_failure(*situation.process, symptom_)) {
      // Some faults, such as the lack of static TLS, strike only under dlopen.
      const Process* python = stage.python_for(path);
      auto opener = python ? std::make_shared<Process>(*python)
                           : std::make_shared<Process>(
                                 machine_.system, Launch{any_host(), request_.environment}, Depth::kSymbols);
      opener->open({machine_.files.absolute(path)});
      situation = {.process = opener};
    }
    const Failure* failure = logged_failure(*situation.process, symptom_);
    if (!failure) return std::nullopt;
    return finding_for(conclude(machine_, examine(machine_, situation)), *situation.process, *failure);
  }

  const Machine& machine_;
  CheckRequest request_;
  const Symptom& symptom_;
};

std::optional<Finding> diagnose_group(const Machine& machine, const CheckRequest& request,
                                      const SymptomGroup& group, size_t& tries_left) {
  const Symptom& symptom = *group[0];
  Severity severity = severity_in_log(group);
  bool is_about_files = symptom.kind >= Symptom::kLibraryAbsent && symptom.kind < Symptom::kStubDriver &&
                        symptom.kind != Symptom::kLookupFailed && symptom.kind != Symptom::kPreloadIgnored &&
                        severity != Severity::kNote;
  Strings suspects = is_about_files && tries_left ? suspects_of(machine, request, symptom) : Strings();
  Reenactment reenactment(machine, request, symptom);
  size_t tried = 0;
  for (; tried < suspects.size() && tries_left; ++tried, --tries_left) {
    std::optional<Finding> finding = reenactment.diagnose(suspects[tried]);
    if (!finding) continue;
    Strings evidence = log_evidence(group);
    evidence.push_back(labelled("basis", "the files on this machine, which fail in the same way"));
    finding->evidence.insert(finding->evidence.end(), evidence.begin(), evidence.end());
    finding->severity = severity;
    return finding;
  }
  std::optional<Finding> finding = diagnose_text(group);
  bool named_file_is_here = tried && (suspects[0] == symptom.object || suspects[0] == symptom.program);
  if (finding)
    finding->evidence.push_back(
        labelled("basis", named_file_is_here
                              ? fmt::format("the log's text alone: `{}` is here, but does not fail this way "
                                            "now; the files, the variables or the order of imports differed",
                                            suspects[0])
                              : "the log's text alone"));
  if (finding && named_file_is_here)
    finding->fixes.back() = {"put `ldproof run --` before the failing command, in the job's own environment"};
  return finding;
}

}  // namespace

void explain_log(const Machine& machine, CheckRequest request, const Log& log, Report& report) {
  if (!request.python.empty())
    request.python = resolve_interpreter(machine, request.python, request.environment);
  request.detail = {.objects = false};
  size_t tries_left = 256;
  for (const SymptomGroup& group : group_symptoms(log)) {
    std::optional<Finding> finding = diagnose_group(machine, request, group, tries_left);
    if (!finding) continue;
    auto same = std::find_if(report.findings.begin(), report.findings.end(), [&](const Finding& other) {
      return std::tie(other.code, other.message, other.culprit) ==
             std::tie(finding->code, finding->message, finding->culprit);
    });
    if (same == report.findings.end()) {
      report.findings.push_back(std::move(*finding));
    } else {
      same->severity = std::max(same->severity, finding->severity);
    }
  }
  sort_findings(report.findings);
  report.root = machine.files.root();
  report.summary =
      fmt::format(report.findings.empty() ? fmt::runtime("no known compiler, linker or loader error in {}")
                                          : fmt::runtime("read {}"),
                  counted(log.lines, "line"));
  if (log.unlisted)
    report.summary +=
        fmt::format("; {} of the same kinds left out", counted(log.unlisted, "further message"));
}

}  // namespace ldproof
