// A process died of a fatal signal. This rule comes last, so that a cause that another has found takes it in.
#include "elf/demangle.h"
#include "rules/broken_import.h"
#include "rules/crash/stack.h"

namespace ldproof {
namespace {

bool has_frame(const Crash& crash, std::string_view functions) {
  return std::ranges::any_of(
      crash.frames, [&](const StackFrame& frame) { return any_glob_matches(functions, frame.function); });
}

// Whether the allocator is what stopped, and not merely a frame further out.
bool died_in_allocator(const RuleContext& c) {
  for (const StackFrame& frame : c.evidence.crash->frames) {
    if (any_glob_matches("malloc free cfree calloc realloc __libc_malloc __libc_free __libc_calloc",
                         frame.function))
      return true;
    if (ObjectId id = object_of(c, frame); id == kNoObject || !c.is_runtime(id)) break;
  }
  return false;
}

std::string what_happened(const RuleContext& c) {
  const Crash& crash = *c.evidence.crash;
  if (crash.was_sent_by_another)
    return "another process sent the signal; the stack shows only where this one was";
  if (died_in_allocator(c)) return "the heap is damaged, and the code that damaged it may have run earlier";
  if (crash.has_overflowed_stack) return "the thread's stack overflowed";
  if (crash.called_bad_address)
    return fmt::format("a call went to the address {:#x}, where there is no code", crash.address.value_or(0));
  if (has_frame(crash, "__assert_fail")) return "an assertion failed";
  if (has_frame(crash, "__stack_chk_fail __chk_fail __fortify_fail")) return "a buffer overflowed";
  if (has_frame(crash, "_ZSt9terminatev __cxa_throw __cxa_rethrow") && crash.signal == "SIGABRT")
    return "a C++ exception was not caught";
  if (crash.signal == "SIGFPE") return "an integer was divided by zero, or a floating-point trap was on";
  if (crash.signal == "SIGBUS")
    return "a mapped file was cut short, or its file system, such as /dev/shm, is full";
  if (crash.signal != "SIGSEGV" || !crash.address) return "";
  constexpr uint64_t kFirstPage = 4096;
  if (*crash.address < kFirstPage)
    return fmt::format("a null pointer was used (address {:#x})", *crash.address);
  return fmt::format("the address {:#x} could not be read or written", *crash.address);
}

// A file's start-up code is called by the loader or by Python's importer.
void add_load_under_way(const RuleContext& c, Diagnosis& diagnosis) {
  ObjectId inner = kNoObject;
  for (const StackFrame& frame : c.evidence.crash->frames) {
    ObjectId id = object_of(c, frame);
    if (id == kNoObject) return;
    bool is_loader = c.process[id].found.rule == Rule::kInterpreter;
    if (frame.function.starts_with("PyInit") || (!c.is_runtime(id) && !c.is_python(id))) inner = id;
    if (inner == kNoObject || (!is_loader && !any_glob_matches("PyInit* PyModule_ExecDef", frame.function)))
      continue;
    const Load& load = c.process.loads()[c.process[inner].load];
    if (has_frame(*c.evidence.crash, "exit dlclose")) return;
    if (!load.number) return diagnosis.add_lasting_fact("during", "the start of the program, before `main`");
    std::string what = fmt::format("the dlopen of `{}`", load.call.name);
    if (load.root.object != kNoObject && c.is_python(load.caller)) {
      diagnosis.breaks = import_that_needs(c.machine, c.process[load.root.object].lookup_path);
      what = fmt::format("the import of `{}`", c.path_of(load.root.object));
    }
    return diagnosis.add_lasting_fact("during", what);
  }
}

void add_stack(const RuleContext& c, Diagnosis& diagnosis) {
  constexpr size_t kMostLines = 10;
  const std::vector<StackFrame>& frames = c.evidence.crash->frames;
  std::vector<const StackFrame*> telling = telling_frames(c);
  size_t lines = 0;
  for (size_t i = 0; i < frames.size() && lines < kMostLines; ++i) {
    const StackFrame& frame = frames[i];
    // Of a run of frames in one file, the ends say enough, and so does one frame of a recursion.
    bool follows_its_file = i && frames[i - 1].path == frame.path;
    bool is_inside_run = follows_its_file && i + 1 < frames.size() && frames[i + 1].path == frame.path;
    bool is_near_crash = has(std::span(telling).first(std::min<size_t>(telling.size(), 4)), &frame);
    if ((is_inside_run && !is_near_crash) || (follows_its_file && frames[i - 1].offset == frame.offset))
      continue;
    std::string text = "code in no file, such as a JIT compiler's";
    if (!frame.path.empty()) text = fmt::format("{}+{:#x}", base_name(frame.path), frame.offset);
    if (!frame.function.empty())
      text = fmt::format("{}  {}", base_name(frame.path), brief_symbol(frame.function));
    if (!frame.source.empty()) text += "  " + frame.source;
    diagnosis.add_lasting_fact(fmt::format("#{}", i), text);
    ++lines;
  }
}

// An error has been tied to the exit already. A warning counts if its file is where the process died.
void find_known_cause(RuleContext& c) {
  Cause crash = cause_of_crash(c);
  if (std::ranges::any_of(c.found, [&](const Diagnosis& found) { return has(found.explains, crash); }))
    return;
  std::vector<const StackFrame*> frames = telling_frames(c);
  auto is_behind_it = [&](const Diagnosis& found) {
    if (found.severity != Severity::kWarning) return found.severity == Severity::kError;
    bool is_about_code =
        has(std::array{Code::kSymbolClash, Code::kLibraryShadowed, Code::kVersionSkew, Code::kSonameMismatch,
                       Code::kPackageConflict, Code::kPackageDamaged, Code::kNumpyAbiMismatch},
            found.code);
    return is_about_code && !found.load && !frames.empty() &&
           c.machine.files.realpath(found.culprit) == frames[0]->path;
  };
  auto cause = std::ranges::find_if(c.found, is_behind_it);
  if (cause != c.found.end() && !c.evidence.crash->was_sent_by_another) blame_for_crash(c, *cause);
}

std::string headline_of_crash(const RuleContext& c, const std::vector<const StackFrame*>& frames) {
  const Crash& crash = *c.evidence.crash;
  std::string text = fmt::format("`{}` died of {}", c.name_of(0), crash.signal);
  if (frames.empty() || crash.was_sent_by_another) return text;
  text += ", in " + place_of(c, *frames[0]);
  // A framework or a BLAS mostly dies of what its caller gave it.
  ObjectId first = object_of(c, *frames[0]);
  if (!c.machine.components.rule(c.process[first].lookup_path)) return text;
  auto caller = std::ranges::find_if(
      frames, [&](const StackFrame* frame) { return !c.machine.components.rule(frame->path); });
  if (caller != frames.end()) text += ", called from " + place_of(c, **caller);
  return text;
}

}  // namespace

void check_crash(RuleContext& c) {
  if (!c.evidence.crash) return;
  const Crash& crash = *c.evidence.crash;
  find_known_cause(c);
  std::vector<const StackFrame*> frames = telling_frames(c);
  Diagnosis& diagnosis =
      c.add(Code::kCrash, c.evidence.command_failed() ? Severity::kError : Severity::kWarning,
            headline_of_crash(c, frames), "");
  diagnosis.causes = diagnosis.symptom_of = {cause_of_crash(c)};
  diagnosis.subjects = {{Subject::kTopic, diagnosis.causes[0].id, diagnosis.causes[0].scope}};
  if (crash.frames.empty()) {
    std::string reason =
        "the main stack overflowed, the signal was blocked, or a handler of the program's ended it";
    if (!c.evidence.was_heard) reason = "the process was not observed, or ran under --no-hook";
    diagnosis.add_lasting_fact("stack", "could not be had: " + reason);
    return diagnosis.advise("run it under a debugger, or read its core dump");
  }
  if (std::string what = what_happened(c); !what.empty()) diagnosis.add_lasting_fact("what", what);
  add_load_under_way(c, diagnosis);
  if (!frames.empty() && !crash.was_sent_by_another) {
    ObjectId culprit = object_of(c, *frames[0]);
    diagnosis.culprit = c.path_of(culprit);
    diagnosis.add_fact("file", c.describe(culprit));
  }
  add_stack(c, diagnosis);
  if (crash.was_sent_by_another)
    return diagnosis.advise("look for a watchdog or a launcher that ends its jobs with this signal");
  diagnosis.advise(
      "no misfit among the libraries explains it; send this stack to the maintainers of that code");
  if (!frames.empty() && frames[0]->source.empty())
    diagnosis.advise("a build with -g that is not stripped gives each frame its function and line");
}

}  // namespace ldproof
