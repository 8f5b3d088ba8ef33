// A library is judged in the process that really loads it. Judged alone, most extension modules and plugins
// look broken: they take symbols from the interpreter, libraries from a package that is imported before them,
// and both from their host. This builds that process from the evidence in the files.
#pragma once

#include "imports/import_path.h"
#include "inspect/check.h"
#include "inspect/library_index.h"
#include "inspect/targets.h"

namespace ldproof {

struct Python {
  Interpreter interpreter;
  Process process;  // before any import
};

class ImportContext {
 public:
  // `targets` is everything under examination, among which a plugin's host may be.
  ImportContext(const Machine& machine, const CheckRequest& request, const std::vector<Target>& targets);

  ProcessEvidence evidence_for(const Target& target) const;
  // The interpreter that would import a file; null if there is none.
  const Python* python_for(const Target& target) const;
  // For a file that `python` would not import: whether its package counts on it all the same.
  bool is_counted_on(const Target& module, const Python& python) const;
  // For a listed file that is gone.
  bool would_be_loaded(const std::string& path) const;

 private:
  struct Closure {
    Strings members;
    std::set<std::string> names;
  };
  struct Staged {
    ProcessEvidence evidence;
    const Python* python = nullptr;
  };

  // import_context.cpp: the process.
  std::string find_interpreter(const Target& target) const;
  std::shared_ptr<Process> simulate(const Target& target, const Python* python, const Strings& earlier) const;
  Staged stage(const Target& target) const;
  const LibraryIndex& libraries_around(const std::string& path, const Python* python) const;
  const Closure& closure_of(const std::string& path, const Python& python) const;
  // import_providers.cpp: what is loaded before it.
  bool is_imported_with(const std::string& path, const std::string& other) const;
  Strings folders_imported_with(const std::string& path, const LibraryIndex& libraries) const;
  std::string find_earlier_import(const Target& target, const Python& python, const std::string& name) const;
  std::string find_opened_host(const Target& target, const std::string& name) const;
  Strings find_hosts(const Target& target, const Python* python, const Process& process) const;
  // import_use.cpp: whether anything needs it.
  Reliance reliance_on(const Target& target) const;
  bool has_other_modules(const Target& target, const Python* python) const;
  std::string find_better_alternative(const Target& target, const Python* python) const;
  void weigh_use(const Target& target, Staged& staged) const;

  const Machine& machine_;
  const CheckRequest& request_;
  const std::vector<Target>& targets_;
  ImportGraph graph_;
  Memo<std::string, std::optional<Python>> pythons_;
  Memo<std::string, Closure> closures_;
  Memo<std::string, std::string> interpreter_paths_, earlier_imports_, opened_hosts_, best_alternatives_;
  Memo<std::string, std::unique_ptr<const LibraryIndex>> libraries_;
};

// `given` may name an environment. Throws InputError if it leads to no interpreter.
std::string resolve_interpreter(const Machine& machine, const std::string& given,
                                const Environment& environment);
// Without the preloads that the loader only warns of.
std::vector<const Failure*> failures_of(const Process& process, size_t first_load, Failure::Kind kind);

}  // namespace ldproof
