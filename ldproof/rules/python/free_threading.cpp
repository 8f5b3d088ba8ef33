// A module for the GIL in a free-threaded interpreter. Every object has another header there, so it crashes.
#include "imports/python_layout.h"
#include "rules/broken_import.h"
#include "rules/crash/stack.h"
#include "rules/remedies.h"

namespace ldproof {
namespace {

enum class Layout : uint8_t { kUnknown, kWithGil, kFreeThreaded };

// Before its name, a PyModuleDef is empty but for one reference count. That comes first with the GIL, and
// after a thread's ID and flags without.
Layout layout_of_definition(const ElfFile& file, const std::string& module) {
  constexpr uint64_t kEntrySize = 24, kNameWithGil = 40, kNameWithout = 56;
  Bytes table = file.table(DT_RELA, "the relocations");
  uint64_t size = std::min<uint64_t>(file.dynamic().find(DT_RELASZ).value_or(0), table.size());
  for (uint64_t at = 0; file.is64() && at + kEntrySize <= size; at += kEntrySize) {
    if (table.u32(at + 12)) continue;  // it names a symbol
    std::string_view text = file.at(Address{table.u64(at + 16)}, "a name").view().substr(0, 256);
    if (split(text.substr(0, text.find('\0')), ".").back() != module) continue;
    Bytes head = file.at(Address{table.u64(at) - kNameWithGil}, "a module's definition");
    if (!head.holds(0, kNameWithGil) ||
        head.view().substr(8, kNameWithGil - 8).find_first_not_of('\0') != std::string_view::npos)
      continue;
    if (has(std::array<uint32_t, 3>{1, 0xffffffff, 0xc0000000}, head.u32(0))) return Layout::kWithGil;
    head = file.at(Address{table.u64(at) - kNameWithout}, "a module's definition");
    if (head.holds(0, kNameWithout) && !head.u64(0) && head.u32(12) == 0xffffffff)
      return Layout::kFreeThreaded;
  }
  return Layout::kUnknown;
}

// Empty if nothing shows it.
std::string evidence_of_gil(const Object& object) {
  ModuleName name(object.path);
  std::vector<std::string_view> imports = object.elf->imports();
  if (has(imports, "_Py_DecRefShared") || has(imports, "_Py_MergeZeroLocalRefcount")) return "";
  Layout layout = layout_of_definition(*object.elf, name.module);
  if (layout == Layout::kFreeThreaded) return "";
  if (glob_matches("cpython-3*[0-9]", without_platform(name.tag)) || name.tag == "abi3")
    return "its name has the tag " + name.tag;
  if (has(imports, "_Py_Dealloc")) return "it counts references as only a build with the GIL does";
  if (layout == Layout::kWithGil) return "its PyModuleDef has the layout of a build with the GIL";
  return "";
}

}  // namespace

void check_free_threading(RuleContext& c) {
  const std::vector<ObjectId>& start = c.process.loads()[0].members;
  if (std::ranges::none_of(start, [&](ObjectId id) {
        return c.is_python(id) && c.process[id].elf->symbols().find("_Py_DecRefShared");
      }))
    return;
  for (ObjectId id : c.judged_objects()) {
    const Object& object = c.process[id];
    // A library that is opened with ctypes may never touch a Python object.
    if (!object.was_root || !object.load || !c.is_python(c.process.loads()[object.load].caller) ||
        !is_extension_module(*object.elf, object.path))
      continue;
    std::string evidence = evidence_of_gil(object);
    if (evidence.empty()) continue;
    Diagnosis& diagnosis =
        c.add(Code::kPythonAbiMismatch,
              c.evidence.observed && !c.evidence.command_failed() ? Severity::kWarning : Severity::kError,
              fmt::format("{} was built for a Python with the GIL, and this one is free-threaded",
                          c.name_with_package(id)),
              c.path_of(id));
    diagnosis.causes = {{Cause::kOtherPython, c.owner_of(id)}};
    diagnosis.facts = {{"file", c.describe(id)}, {"because", evidence}};
    diagnosis.breaks = import_that_needs(c.machine, object.lookup_path);
    diagnosis.advise(
        "build or install it with this interpreter, whose headers define Py_GIL_DISABLED, or use a Python "
        "with the GIL");
    if (c.evidence.crash) blame_for_crash(c, diagnosis);
  }
}

}  // namespace ldproof
