// A library is judged in the process that really loads it. Judged alone, most extension modules and plugins
// look broken: they take symbols from the interpreter, libraries from a package that is imported before them,
// and both from their host. This builds that process from the evidence in the files.
#pragma once

#include "inspect/check.h"
#include "inspect/targets.h"
#include "imports/python_sources.h"

namespace ldproof {

class ImportContext {
 public:
  // `targets` is everything under examination, among which a plugin's host may be.
  ImportContext(const Machine& machine, const CheckRequest& request, const std::vector<Target>& targets);

  ProcessEvidence evidence_for(const Target& target) const;
  // The process of the interpreter that would import a file, before any import; null if there is none.
  const Process* python_for(const std::string& path) const;

 private:
  std::string find_interpreter(const std::string& path) const;
  std::shared_ptr<Process> simulate(const Target& target, const Process* python,
                                    const std::vector<OpenCall>& before) const;
  const Strings& libraries_around(const std::string& path, const Process* python) const;
  Strings related_folders(const std::string& path, const Strings& libraries) const;
  const Process& closure_of(const std::string& path, const Process* python) const;
  std::string find_opener(const Target& target, const Process* python, const std::string& name) const;
  Strings find_hosts(const Target& target, const Process* python, const Process& process) const;
  bool may_be_unused(const Target& target) const;

  const Machine& machine_;
  const CheckRequest& request_;
  const std::vector<Target>& targets_;
  PythonSources sources_;
  Memo<std::string, std::unique_ptr<const Process>> interpreters_, closures_;
  Memo<std::string, std::string> interpreter_paths_;
  Memo<std::string, Strings> libraries_;
};

// `given` may name an environment. Throws InputError if it leads to no interpreter.
std::string resolve_interpreter(const Machine& machine, const std::string& given,
                                const Environment& environment);

}  // namespace ldproof
