// What one file of Python imports, and how surely. It is split into statements and blocks; nothing is run.
#pragma once

#include "base/text.h"

namespace ldproof {

// From the weakest to the strongest.
enum class Reliance : uint8_t {
  kNone,
  kGuarded,      // under a `try` that swallows the error
  kConditional,  // in one branch of an `if`
  kOnDemand,     // when a function is called, or a submodule is imported
  kAtImport,
};

struct ImportStatement {
  std::string module;  // dotted
  size_t level = 0;    // the dots in front of it
  Strings names;       // after `from MODULE import`
  Reliance reliance = Reliance::kAtImport;
};

struct PythonSource {
  std::vector<ImportStatement> imports;
  Strings literals;  // the short strings, in order and as written
};

PythonSource scan_python_source(std::string_view text);

}  // namespace ldproof
