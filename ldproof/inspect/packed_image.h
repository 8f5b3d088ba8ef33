// Container images that are still packed, which ldproof does not read.
#pragma once

#include <string>

namespace ldproof {

// Throws InputError for one, with what it is and the line that runs ldproof inside it.
void refuse_packed_image(const std::string& path);

}  // namespace ldproof
