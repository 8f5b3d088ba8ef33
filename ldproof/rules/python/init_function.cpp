// A module does not export the function that importing it calls.
#include "imports/python_layout.h"
#include "rules/remedies.h"

namespace ldproof {
namespace {

void check_init_function(RuleContext& c, const Load& load) {
  const Object& module = c.process[load.root.object];
  ModuleName name(module.path);
  if (!module.elf || name.module.empty() || is_extension_module(*module.elf, module.path)) return;
  Strings others;
  for (const Symbol& symbol : module.elf->symbols().exports())
    if (contains(symbol.name, "PyInit_")) others.emplace_back(symbol.name);
  // ctypes opens plain libraries too, and may be built into the interpreter.
  bool is_meant_as_module = name.has_interpreter_tag() ? !others.empty() || !c.evidence.may_be_unused
                                                       : !others.empty() && !name.module.starts_with("lib") &&
                                                             !c.evidence.may_be_unused;
  std::string wanted = "PyInit_" + name.module;
  bool is_hidden = StaticSymbols(*module.elf).find(wanted).has_value();
  if (!(is_meant_as_module || is_hidden) ||
      (c.evidence.observed && !c.evidence.command_failed() && others.empty()))
    return;
  Severity severity =
      c.evidence.observed && !c.evidence.command_failed() ? Severity::kWarning : Severity::kError;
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
