// What one Python takes for an extension module. It is read from the interpreter's own bytes, because its
// name may not tell: a free-threaded build is also installed as plain python3.N.
#pragma once

#include "system/system.h"

namespace ldproof {

struct Interpreter {
  std::string path;
  std::string version;  // "3.14"; empty if it is no CPython that can be read
  bool is_free_threaded = false;
  Strings suffixes;              // importlib.machinery.EXTENSION_SUFFIXES, sorted; empty if unknown
  bool has_export_hook = false;  // it also calls PyModExport_NAME

  // "python3.14t".
  std::string library_folder() const { return "python" + version + (is_free_threaded ? "t" : ""); }
  // "cpython-314t".
  std::string tag() const;
  // False for a file that `import` passes over because of the tag in its name.
  bool takes_name(std::string_view file) const;
};

Interpreter read_interpreter(const System& system, const std::string& path);

// "cpython-37m" from "cpython-37m-x86_64-linux-gnu".
std::string without_platform(const std::string& tag);

}  // namespace ldproof
