#include "inspect/exports.h"

#include "base/error.h"
#include "base/io.h"
#include "inspect/wheel.h"

namespace ldproof {
namespace {

std::vector<Export> exports_of_library(const System& system, const std::string& library) {
  const Binary& file = system.binary(library);
  if (!file.elf) throw Malformed(library, file.problem);
  if (!file.elf->dynamic().present)
    throw Malformed(library, "only a shared library or a dynamic program exports symbols");
  return read_exports(*file.elf);
}

// All of its libraries together, since they end up in one process.
std::vector<Export> exports_of_wheel(const Machine& machine, const std::string& path) {
  OpenedWheel wheel = open_wheel(machine, "", path);
  std::map<std::tuple<std::string, std::string, std::string>, Export> sorted;
  bool has_library = false;
  for (const std::string& member : wheel.evidence.native_files) {
    const ElfFile* file = wheel.view->system.elf(member);
    if (!file || file->is_program() || !file->dynamic().present) continue;
    has_library = true;
    for (const Export& entry : read_exports(*file))
      sorted[{entry.scope, entry.readable, entry.symbol}] = entry;
  }
  if (!has_library) throw Malformed(path, "the wheel holds no Linux library");
  std::vector<Export> exports;
  exports.reserve(sorted.size());
  for (auto& [key, entry] : sorted) exports.push_back(std::move(entry));
  return exports;
}

}  // namespace

ExportEvidence gather_exports(const Machine& machine, const std::string& library,
                              const std::string& list_path) {
  ExportEvidence exports{library, {}, list_path};
  if (library.ends_with(".whl")) {
    exports.symbols = exports_of_wheel(machine, library);
  } else {
    exports.symbols = exports_of_library(machine.system, library);
  }
  if (!list_path.empty()) exports.list = read_text_input(list_path);
  return exports;
}

}  // namespace ldproof
