#include "inspect/link.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "findings/code.h"
#include "rules/link/link_context.h"

namespace ldproof {
namespace {

void find_silent_link_faults(linking::LinkCase& subject) {
  linking::note_unreadable_objects(subject);
  linking::find_odr_violations(subject);
  linking::find_isa_leaks(subject);
  linking::find_dropped_registrations(subject);
}

Finding link_not_checked(const std::string& reason) {
  return {
      .code = "not-checked", .severity = Severity::kNote, .message = "the link was not checked: " + reason};
}

std::string summarise_inputs(const Link& link) {
  size_t objects = 0, libraries = 0;
  for (const ObjectFile* object : link.objects()) objects += !object->input->is_runtime;
  for (const Input& input : link.inputs()) libraries += input.shared && !input.is_runtime;
  return counted(objects, "object") +
         (libraries ? " and " + counted(libraries, "shared library", "shared libraries") : "");
}

// Too common for a note, and yet a clean verdict must not hide it.
std::string remark_on_types(const Link& link, bool reads_dwarf) {
  if (!reads_dwarf) return "; types were not compared";
  size_t without = std::count_if(link.objects().begin(), link.objects().end(), [](const ObjectFile* object) {
    return !object->input->is_runtime && !(object->elf && has_debug_info(*object->elf));
  });
  return without ? fmt::format("; the types of {} without -g were not compared", counted(without, "object"))
                 : "";
}

class LinkInquiry {
 public:
  explicit LinkInquiry(const LinkRequest& request) : request_(request) {}

  void run(Report& report) {
    LinkCommand command(request_.command);
    DriverAnswer answer = ask_driver(system_, command, scratch_);
    if (!answer.line) {
      report.findings.push_back(
          link_not_checked(answer.obstacle.empty() ? "the command does not link" : answer.obstacle));
      return;
    }
    rebuilt_ = answer.rebuilt;
    output_ = answer.line->output;
    Link link(system_, *answer.line, rebuilt_);
    report.summary =
        fmt::format("`{}`, from {} by {}", output_, summarise_inputs(link), linker_name(link.line().linker));
    if (request_.succeeded) report.summary += remark_on_types(link, request_.reads_dwarf);
    report.findings = examine(link, command, request_.succeeded ? &system_ : nullptr, request_.reads_dwarf);
    for (Finding& finding : report.findings)
      for (Fix& fix : finding.fixes)
        // Notes on unused libraries are common in healthy builds, which must not pay for a second link.
        if (!fix.link_command.empty() &&
            (finding.severity != Severity::kNote || finding.code != "registration-dropped"))
          verify(finding, fix, report.findings);
  }

 private:
  // `with_output` shows the linked file; it is null if the link failed.
  std::vector<Finding> examine(const Link& link, const LinkCommand& command, const System* with_output,
                               bool reads_dwarf) {
    linking::LinkCase subject(link, &command);
    subject.reads_dwarf = reads_dwarf;
    if (with_output) {
      subject.output = with_output->elf(output_);
      find_silent_link_faults(subject);
      linking::find_load_trouble(subject, *with_output);
      return subject.take_findings();
    }
    // Every other complaint may only follow from an absent or broken input.
    linking::find_bad_inputs(subject);
    if (!subject.findings.empty()) return subject.take_findings();
    Complaints complaints =
        hear_complaints(without_compiling(command), link.line().linker, scratch_.new_subfolder());
    linking::find_undefined_references(subject, complaints.undefined);
    linking::find_multiple_definitions(subject, &complaints);
    if (subject.findings.empty())
      subject.findings.push_back(link_not_checked(
          complaints.first_error.empty() ? "it fails here, but works in a temporary folder"
                                         : "no rule explains \"" + complaints.first_error + '"'));
    linking::note_unreadable_objects(subject);
    return subject.take_findings();
  }

  // The sources have been compiled once more already, and a trial need not do it again.
  LinkCommand without_compiling(const LinkCommand& command) const {
    Strings words = command.words();
    if (std::any_of(words.begin(), words.end(),
                    [](const std::string& word) { return word.starts_with("-x"); }))
      return command;
    for (const auto& [object, source] : rebuilt_) std::replace(words.begin(), words.end(), source, object);
    return LinkCommand(words);
  }

  struct Trial {
    bool linked = false;
    std::vector<Finding> findings;
  };

  Trial try_link(const Strings& words) {
    LinkCommand command(words), quick = without_compiling(command);
    std::string folder = scratch_.new_subfolder();
    Trial trial{run_tool(quick.writing_into(folder), folder).succeeded};
    DriverAnswer answer = ask_driver(system_, quick, scratch_);
    if (!answer.line) return {};
    answer.rebuilt.insert(rebuilt_.begin(), rebuilt_.end());
    // $ORIGIN only means something where the real output will lie.
    System with_output;
    if (trial.linked)
      with_output.files.overlay(system_.files.realpath(output_),
                                MappedFile::open(join_path(folder, kTrialOutput)));
    Link link(system_, *answer.line, answer.rebuilt);
    trial.findings = examine(link, command, trial.linked ? &with_output : nullptr,
                             request_.reads_dwarf && request_.succeeded);
    return trial;
  }

  // One edit may uncover or leave the next fault, as when an added archive needs another. Those edits are
  // made too, so that the command which is offered works as it stands.
  void verify(const Finding& finding, Fix& fix, const std::vector<Finding>& before) {
    constexpr int kMostEdits = 6;
    Fix attempt = fix;
    for (int edits = 0; edits < kMostEdits && trials_left_-- > 0; ++edits) {
      Trial trial = try_link(attempt.link_command);
      auto stands_in_the_way = [&](const Finding& other) {
        if (other.code == finding.code && other.culprit == finding.culprit) return true;
        if (other.severity == Severity::kNote) return false;
        // The warnings of a link that used to fail were there all along.
        auto is_known = [&](const Finding& old) {
          return old.code == other.code && old.culprit == other.culprit;
        };
        return !trial.linked || (request_.succeeded && std::none_of(before.begin(), before.end(), is_known));
      };
      auto obstacle = std::find_if(trial.findings.begin(), trial.findings.end(), stands_in_the_way);
      if (obstacle == trial.findings.end()) {
        if (trial.linked) (fix = attempt).verified = true;
        return;
      }
      auto next = std::find_if(obstacle->fixes.begin(), obstacle->fixes.end(),
                               [](const Fix& other) { return !other.link_command.empty(); });
      if (next == obstacle->fixes.end() || (trial.linked && obstacle->culprit == finding.culprit)) return;
      attempt = linking::command_fix(attempt.text + "; then " + next->text, next->link_command);
    }
  }

  const LinkRequest& request_;
  System system_;
  ScratchFolder scratch_;
  RebuiltObjects rebuilt_;
  std::string output_;
  int trials_left_ = 24;
};

}  // namespace

void diagnose_link(const LinkRequest& request, Report& report) {
  try {
    LinkInquiry(request).run(report);
  } catch (const InputError& error) {
    // Trouble of ours must not fail a user's build.
    report.findings.push_back(link_not_checked(error.what()));
  }
  if (!request.succeeded)
    report.summary = "the command failed" + (report.summary.empty() ? "" : " to make " + report.summary);
}

bool is_link_input(const System& system, const std::string& path) {
  if (!system.files.is_file(path)) return false;
  std::string head = system.files.head(path, sizeof(Elf64_Ehdr));
  if (has_archive_magic(head) || is_llvm_bitcode(head)) return true;
  constexpr size_t kType = offsetof(Elf64_Ehdr, e_type);
  return has_elf_magic(head) && head.size() > kType + 1 &&
         Bytes(head, path, "", head[EI_DATA] == ELFDATA2MSB).u16(kType) == ET_REL;
}

void check_link_inputs(const System& system, const Strings& inputs, const Strings& libraries,
                       Report& report) {
  // With no object to pull members in, an archive is judged whole.
  bool only_archives = std::all_of(inputs.begin(), inputs.end(), [&](const std::string& path) {
    return has_archive_magic(system.files.head(path, 8));
  });
  LinkLine line{.linker = Linker::kLld};
  std::set<FileId> seen;
  for (const Strings* paths : {&inputs, &libraries})
    for (const std::string& path : *paths)
      if (seen.insert(system.files.status(path).id).second)
        line.items.push_back({LinkItem::kFile, path, {.whole_archive = only_archives}});
  try {
    Link link(system, line);
    linking::LinkCase subject(link, nullptr);
    linking::find_bad_inputs(subject);
    size_t first_duplicate = subject.findings.size();
    linking::find_multiple_definitions(subject, nullptr);
    for (size_t i = first_duplicate; only_archives && i < subject.findings.size(); ++i) {
      subject.findings[i].severity = Severity::kWarning;
      subject.findings[i].evidence.emplace_back("a link takes the first, and fails if it needs both members");
    }
    find_silent_link_faults(subject);
    for (Finding& finding : subject.take_findings()) report.findings.push_back(std::move(finding));
    sort_findings(report.findings);
    report.summary += (report.summary.empty() ? "" : "; ") + summarise_inputs(link) +
                      ", as if linked together" + remark_on_types(link, true);
  } catch (const InputError& error) {
    report.unreadable.emplace_back(error.what());
  }
}

}  // namespace ldproof
