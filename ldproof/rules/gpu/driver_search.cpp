// cudart opens libcuda by name at its first call, so no DT_NEEDED shows which one it will get.
#include "rules/library_search.h"
#include "rules/load/stub_library.h"
#include "rules/remedies.h"
#include "system/gpu_driver.h"

namespace ldproof {
namespace {

constexpr const char* kDriverLibrary = "libcuda.so.1";

// Without the driver, torch goes on quietly on the CPU.
Severity severity_without_driver(const RuleContext& c) {
  if (c.evidence.observed)
    return c.evidence.command_failed() && ended_with_words(c.evidence, "driver") ? Severity::kError
                                                                                 : Severity::kWarning;
  return c.process[0].elf->is_program() && !c.is_python(0) && !c.evidence.backends_optional
             ? Severity::kError
             : Severity::kWarning;
}

void find_driver_off_the_path(RuleContext& c, ObjectId runtime) {
  for (const char* folder : driver_folders()) {
    std::string path = join_path(folder, kDriverLibrary);
    if (!could_serve(c, path)) continue;
    std::erase_if(c.found, [](const Diagnosis& found) {
      return !found.is_serious() && std::ranges::count(found.subjects, kDriverLibrary, &Subject::name);
    });
    Diagnosis& diagnosis = c.add(
        Code::kLibraryMissing, severity_without_driver(c),
        fmt::format(
            "the NVIDIA driver's `{}` is in `{}`, which is not on the search path, so CUDA finds no GPU",
            kDriverLibrary, folder),
        c.path_of(runtime));
    diagnosis.causes = {{Cause::kAbsentLibrary, kDriverLibrary}};
    diagnosis.subjects = {{Subject::kLibrary, kDriverLibrary, c.process[runtime].realpath}};
    diagnosis.add_fact("wanted by", c.describe(runtime) + ", which opens it by name");
    return diagnosis.offer(append_to_library_path(c, folder));
  }
}

// Its libcuda passes each call to Windows. A Linux driver's own cannot reach the GPU there.
void find_linux_driver_under_wsl(RuleContext& c, ObjectId runtime, const Candidate& chosen) {
  std::string own = join_path(kWslDriverFolder, kDriverLibrary), path = c.absolute(chosen.path);
  if (!could_serve(c, own) || c.is_same_build(own, path)) return;
  Diagnosis& diagnosis =
      c.add(Code::kDriverMismatch, severity_without_driver(c),
            fmt::format("a Linux driver's `{}` hides the one that WSL provides", kDriverLibrary),
            c.machine.files.real_entry(path));
  diagnosis.facts = {{"selected", fmt::format("{}, through {}", c.describe(path), c.describe_rule(chosen))},
                     {"shadowed", own},
                     {"wanted by", c.describe(runtime)}};
  diagnosis.offer(prepend_to_library_path(c, kWslDriverFolder));
  diagnosis.advise(
      "remove the NVIDIA driver's packages from the distribution; WSL takes the driver from Windows");
}

ObjectId user_of_driver(const RuleContext& c) {
  ObjectId user = kNoObject;
  for (ObjectId id : c.present_objects()) {
    const ComponentRule* rule = c.machine.components.rule(c.process[id].lookup_path);
    if (rule && rule->name == "cudart") return id;
    // nvcc links the runtime statically unless told otherwise.
    if (!rule && c.is_judged(id) && c.process[id].was_root && c.process[id].elf->section(".nv_fatbin"))
      user = id;
  }
  return user;
}

}  // namespace

void check_driver_search(RuleContext& c) {
  ObjectId runtime = c.process.profile() ? user_of_driver(c) : kNoObject;
  if (runtime == kNoObject) return;
  if (ObjectId loaded = c.process.loaded(kDriverLibrary); loaded != kNoObject) {
    if (!c.machine.components.is_stub(c.process[loaded].lookup_path))
      find_linux_driver_under_wsl(c, runtime, c.process[loaded].found);
    return;
  }
  // A process that never asked for the driver did not miss it.
  auto asks_for_it = [](const Load& load) { return load.call.name == kDriverLibrary; };
  if (c.evidence.observed && std::ranges::none_of(c.process.loads(), asks_for_it)) return;
  Trail trail = c.process.all_candidates(runtime, kDriverLibrary);
  auto chosen = std::ranges::find(trail, Verdict::kChosen, &Candidate::verdict);
  if (chosen == trail.end()) return find_driver_off_the_path(c, runtime);
  if (!c.machine.components.is_stub(c.absolute(chosen->path)))
    return find_linux_driver_under_wsl(c, runtime, *chosen);
  // A machine that only builds has the stub on its path on purpose.
  bool has_driver = !c.machine.components.is_of_absent_driver(kDriverLibrary) ||
                    std::any_of(chosen + 1, trail.end(), [&](const Candidate& other) {
                      return could_serve(c, c.absolute(other.path));
                    });
  add_stub(c, has_driver ? Severity::kError : Severity::kNote, runtime, kDriverLibrary, *chosen);
}

}  // namespace ldproof
