// sys.path, as an interpreter computes it before it runs a script. The import lines of .pth files are not
// run.
#pragma once

#include "imports/interpreter.h"

namespace ldproof {

struct ImportPath {
  Strings folders;  // in order, as the interpreter spells them; the zip file among them need not exist
  Strings sites;    // the real paths of those that hold installed packages
  // What editable installs of the environment's own site add: folders of the path, and what their finders
  // map.
  Strings editable_folders;
  std::map<std::string, std::string> mapped;  // from a module's name to its folder or file

  // Where `import NAME` finds a package; empty if nowhere.
  std::string find_package(const FileSystem& files, const std::string& name) const;
};

ImportPath import_path_of(const FileSystem& files, const Interpreter& interpreter,
                          const Environment& environment);
// `place` is an interpreter, an environment, or empty for the Python on PATH. Without an interpreter, only a
// folder's own site-packages are on it.
ImportPath import_path_at(const System& system, const std::string& place, const Environment& environment);

}  // namespace ldproof
