#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "cli/source.h"
#include "inspect/wheel.h"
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
    flags.push_back({"files", &files_, "FILE", "ELF files of any architecture, or wheels"});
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
        if (path.ends_with(".whl")) {
          identify_wheel(machine, path, page, evidence);
        } else {
          identify_file(machine, path, path, page, evidence);
        }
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
  void identify_file(const Machine& machine, const std::string& path, const std::string& title, Page& page,
                     Evidence& evidence) const {
    const Binary& binary = machine.system.binary(path);
    if (!binary.elf) throw Malformed(title, binary.problem);
    ObjectReport object = describe_file(machine, path, output_.detail(true));
    page.gap();
    page.line({{title == path ? object.realpath : title, Style::kBold}});
    write_identity(page, object);
    write_elf_facts(page, *binary.elf);
    evidence.report.processes.push_back({.target = path, .objects = {std::move(object)}});
  }

  void identify_wheel(const Machine& machine, const std::string& path, Page& page, Evidence& evidence) const {
    OpenedWheel wheel = open_wheel(machine, "", path);
    std::erase_if(wheel.evidence.native_files, [&](const std::string& member) {
      return !has_elf_magic(wheel.view->files.head(member, 4));
    });
    if (wheel.evidence.native_files.empty())
      throw Malformed(path, "the wheel holds no Linux library or program");
    for (const std::string& member : wheel.evidence.native_files)
      identify_file(*wheel.view, member, base_name(path) + ": " + relative_path(member, wheel.evidence.site),
                    page, evidence);
  }

  Strings files_;
  ModelFlags model_;
  Output output_;
};

const Registration kIdentifyCommand = register_command<IdentifyCommand>(75);

}  // namespace
}  // namespace ldproof
