#include <fmt/core.h>

#include "base/error.h"
#include "cli/source.h"
#include "render/documents.h"
#include "render/text.h"

namespace ldproof {
namespace {

void write_elf_facts(Page& page, const ElfFile& file) {
  const DynamicSymbols& symbols = file.symbols();
  const Dynamic& dynamic = file.dynamic();
  Strings needed, versions(symbols.defined_versions().begin(), symbols.defined_versions().end());
  for (const Dependency& dependency : dynamic.dependencies) needed.emplace_back(dependency.name);
  write_fact(page, "ELF",
             fmt::format("{}, {} bit, {}-endian", architecture_name(file.architecture()),
                         file.is64() ? 64 : 32, file.architecture().big_endian ? "big" : "little"));
  write_fact(page, "needs", join(needed, " "));
  write_fact(page, "RPATH", std::string(dynamic.rpath.value_or("")));
  write_fact(page, "RUNPATH", std::string(dynamic.runpath.value_or("")));
  write_fact(page, "versions", some_of(versions, 6));
  write_fact(page, "symbols",
             fmt::format("{} exported, {}, {}", symbols.exports().size(),
                         counted(file.relocations().references.size(), "lookup"),
                         counted(count_relative_relocations(file), "relative relocation")));
}

class IdentifyCommand : public Command {
 public:
  IdentifyCommand()
      : Command("identify", "What one file is: SONAME, build ID, hash, owner, component and version") {}

  void declare(Flags& flags) override {
    flags.push_back({"files", &files_, "FILE", "ELF files, of any architecture"});
    model_.declare_root(flags);
    output_.declare(flags);
  }

  int run() override {
    if (files_.empty()) throw InputError("identify needs a file");
    output_.prepare();
    const Machine& machine = lasting(model_.machine());
    Evidence evidence = start_evidence(name);
    Page page(describe_terminal(STDOUT_FILENO));
    for (const std::string& path : files_) {
      try {
        const Binary& binary = machine.system.binary(path);
        if (!binary.elf) throw Malformed(path, binary.problem);
        ObjectReport object = describe_file(machine, path, output_.detail(true));
        page.gap();
        page.line({{object.realpath, Style::kBold}});
        write_identity(page, object);
        write_elf_facts(page, *binary.elf);
        evidence.report.processes.push_back({.target = path, .objects = {std::move(object)}});
      } catch (const InputError& error) {
        evidence.report.unreadable.emplace_back(error.what());
      }
    }
    Report report = output_.conclude(std::move(evidence));
    write_probes(page, report);
    write_findings(page, report, output_.all());
    return output_.deliver(report, STDOUT_FILENO, page.text());
  }

 private:
  Strings files_;
  ModelFlags model_;
  Output output_;
};

const Registration kIdentifyCommand = register_command<IdentifyCommand>(75);

}  // namespace
}  // namespace ldproof
