// A module does not export the function that importing it calls.
#include "elf/demangle.h"
#include "imports/interpreter.h"
#include "imports/python_layout.h"
#include "rules/remedies.h"

namespace ldproof {
namespace {

void check_export_hook(RuleContext& c, ObjectId module) {
  Interpreter python = read_interpreter(c.machine.system, c.process[0].lookup_path);
  if (python.has_export_hook || python.version.empty() ||
      (c.evidence.observed && !c.evidence.command_failed()))
    return;
  c.add(Code::kPythonAbiMismatch, Severity::kError,
        fmt::format("`{}` has only the export hook of Python 3.15, which this {} does not call",
                    c.name_of(module), python.tag()),
        c.path_of(module))
      .offer(reinstall_owner(c.machine, c.process[module].lookup_path,
                             "rebuild it with this Python, or run the Python that it was built for"));
}

// The function's name comes from the import's spec, which need not be the file's, so a real process must show
// that it was not found.
bool failed_to_import(const RuleContext& c, const Load& load) {
  if (!c.evidence.was_heard) return c.evidence.command_failed() && is_last_load(c.process, load);
  return ended_with_words(c.evidence, "does not define module export function") &&
         is_last_load(c.process, load);
}

void check_init_function(RuleContext& c, const Load& load) {
  const Object& module = c.process[load.root.object];
  ModuleName name(module.path);
  if (!module.elf || name.module.empty() || exports_entry_point(*module.elf, "PyInit", name.module)) return;
  if (exports_entry_point(*module.elf, "PyModExport", name.module))
    return check_export_hook(c, load.root.object);
  Strings others;
  for (const Symbol& symbol : module.elf->symbols().exports())
    if (contains(symbol.name, "PyInit_")) others.emplace_back(symbol.name);
  // ctypes opens plain libraries too, and may be built into the interpreter.
  bool is_meant_as_module =
      name.has_interpreter_tag() || (!others.empty() && !name.module.starts_with("lib"));
  std::string wanted = "PyInit_" + name.module;
  bool is_hidden =
      StaticSymbols(*module.elf).find(wanted).has_value() ||
      std::ranges::any_of(others, [&](const std::string& other) { return qualified_name(other) == wanted; });
  bool fails = c.evidence.observed ? failed_to_import(c, load) : c.evidence.is_imported_by_name;
  if (!is_hidden && !(fails && (is_meant_as_module || c.evidence.was_heard))) return;
  Severity severity = c.evidence.observed && !fails ? Severity::kWarning : Severity::kError;
  Diagnosis& diagnosis = c.add(
      Code::kPythonInitMissing, severity,
      fmt::format("`{}` does not export `{}`, which importing it calls", c.name_of(load.root.object), wanted),
      c.path_of(load.root.object));
  diagnosis.subjects = {{Subject::kImport, name.module}};
  if (is_hidden || (!others.empty() && others[0].starts_with("_Z"))) {
    diagnosis.add_fact(
        "exists", is_hidden ? "`" + wanted + "`, but hidden" : symbol_list(others) + ", with C++ linkage");
    diagnosis.advise("declare the function with PyMODINIT_FUNC, and keep it in the version script");
  } else if (!others.empty()) {
    diagnosis.add_fact("exports", symbol_list(others));
    diagnosis.advise(fmt::format(
        "name the module `{}` in its source (with torch: TORCH_EXTENSION_NAME), or name the file after `{}`",
        name.module, others[0].substr(others[0].find("PyInit_") + 7)));
  } else {
    diagnosis.advise(
        "build in the source that defines the module; a library that only registers operators is "
        "opened with torch.ops.load_library or ctypes, not imported");
  }
}

}  // namespace

void check_python_modules(RuleContext& c) {
  for (size_t i = std::max<size_t>(c.evidence.first_judged_load, 1); i < c.process.loads().size(); ++i) {
    const Load& load = c.process.loads()[i];
    if (load.succeeded && !load.root.reused && c.is_python(load.caller)) check_init_function(c, load);
  }
}

}  // namespace ldproof
