// Code that was built for a newer CPU: an instruction that raised SIGILL, or a note that says so beforehand.
#include "rules/crash/cpu.h"

#include "elf/instruction_set.h"
#include "rules/crash/stack.h"
#include "rules/remedies.h"

namespace ldproof {
namespace {

Diagnosis& add_unsupported(RuleContext& c, ObjectId id, Severity severity, std::string message) {
  Diagnosis& diagnosis = c.add(Code::kCpuUnsupported, severity, std::move(message), c.path_of(id));
  diagnosis.causes = {{Cause::kNewerCpu, c.owner_of(id)}};
  diagnosis.add_fact("file", c.describe(id));
  const Package* owner = c.package_of(id);
  if (owner && !was_built_from_source(c.machine.files, *owner)) {
    diagnosis.advise(fmt::format(
        "install a build of {} for older CPUs, or build it from source on this machine", owner->name));
  } else if (owner) {
    diagnosis.offer(package_remedy(c.machine, "rebuild " + owner->name + " on this machine", *owner,
                                   InstallerCall::kBuildFromSource));
  } else {
    diagnosis.advise(
        "rebuild it for the oldest CPU that it must run on; -march=native takes that of the machine that "
        "builds");
  }
  diagnosis.advise("or run it on a newer CPU; a virtual machine may hide features that its host has");
  return diagnosis;
}

}  // namespace

void add_cpu_level(RuleContext& c, ObjectId id, Severity severity) {
  const ElfFile& file = *c.process[id].elf;
  add_unsupported(
      c, id, severity,
      fmt::format("{} was built for x86-64-v{}, and the CPU is x86-64-v{}", c.name_with_package(id),
                  file.needed_cpu_level(), c.machine.system.cpu_level_for(file)));
}

// For a loader that passes over the note.
void check_cpu_level(RuleContext& c, ObjectId id) {
  const LoaderProfile* profile = c.process.profile();
  if ((profile && profile->checks_cpu_level) || !c.machine.system.needs_newer_cpu(*c.process[id].elf)) return;
  add_cpu_level(c, id, Severity::kWarning);
  c.found.back().add_fact(
      "when", "this loader does not refuse it, so it dies of SIGILL at the first such instruction");
}

void check_illegal_instruction(RuleContext& c) {
  const Crash* crash = c.evidence.crash.get();
  if (!crash || crash->signal != "SIGILL" || crash->was_sent_by_another || crash->frames.empty()) return;
  const StackFrame& frame = crash->frames[0];
  ObjectId id = object_of(c, frame);
  if (id == kNoObject) return;
  const ElfFile& file = *c.process[id].elf;
  std::string_view code = file.at(Address{frame.offset}, "an instruction").view().substr(0, 15);
  std::string_view extension = classify_instruction(file.architecture().machine, code).extension;
  if (extension.empty()) return;
  Diagnosis& diagnosis = add_unsupported(
      c, id, Severity::kWarning,
      fmt::format("{} uses {} instructions, which this CPU lacks", c.name_with_package(id), extension));
  diagnosis.add_fact("code", fmt::format("{}at {:#x}, which starts with the bytes {}",
                                         crash->instruction.empty() ? "" : "`" + crash->instruction + "` ",
                                         frame.offset, hex(code.substr(0, 6))));
  if (extension == "AMX")
    diagnosis.add_fact("or", "the CPU has AMX, and the program did not ask the kernel for it");
  blame_for_crash(c, diagnosis);
}

}  // namespace ldproof
