#pragma once

#include <string>

#include "base/mapped_file.h"

namespace ldproof {

// In lower-case hexadecimal.
std::string sha256(const MappedFile& file);

}  // namespace ldproof
