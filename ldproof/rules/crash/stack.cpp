#include "rules/crash/stack.h"

namespace ldproof {
namespace {

// With its own modules and libffi, through which ctypes calls.
bool is_of_interpreter(const RuleContext& c, ObjectId id) {
  return c.is_python(id) || contains(c.process[id].path, "/lib-dynload/") ||
         c.name_of(id).starts_with("libffi");
}

}  // namespace

ObjectId object_of(const RuleContext& c, const StackFrame& frame) {
  for (ObjectId id = 0; id < std::ssize(c.process.objects()); ++id)
    if (c.process[id].elf && c.process[id].realpath == frame.path) return id;
  return kNoObject;
}

std::vector<const StackFrame*> telling_frames(const RuleContext& c) {
  std::vector<const StackFrame*> frames;
  for (const StackFrame& frame : c.evidence.crash->frames)
    if (ObjectId id = object_of(c, frame); id != kNoObject && !c.is_runtime(id) && !is_of_interpreter(c, id))
      frames.push_back(&frame);
  return frames;
}

std::string place_of(const RuleContext& c, const StackFrame& frame) {
  std::string file = c.name_with_package(object_of(c, frame));
  if (frame.function.empty()) return file;
  return fmt::format("`{}` in {}", brief_symbol(frame.function), file);
}

Cause cause_of_crash(const RuleContext& c) {
  const Crash& crash = *c.evidence.crash;
  std::vector<const StackFrame*> frames = telling_frames(c);
  if (frames.empty()) return {Cause::kCrash, crash.signal, c.process[0].realpath};
  return {Cause::kCrash, fmt::format("{} {}", crash.signal, frames[0]->offset), frames[0]->path};
}

void blame_for_crash(const RuleContext& c, Diagnosis& diagnosis) {
  diagnosis.explains.push_back(cause_of_crash(c));
}

}  // namespace ldproof
