#include "inspect/exports.h"

#include "base/error.h"
#include "base/io.h"

namespace ldproof {

ExportEvidence gather_exports(const System& system, const std::string& library,
                              const std::string& list_path) {
  const Binary& file = system.binary(library);
  if (!file.elf) throw Malformed(library, file.problem);
  if (!file.elf->dynamic().present)
    throw Malformed(library, "only a shared library or a dynamic program exports symbols");
  ExportEvidence exports{library, read_exports(*file.elf), list_path};
  if (!list_path.empty()) exports.list = read_text_input(list_path);
  return exports;
}

}  // namespace ldproof
