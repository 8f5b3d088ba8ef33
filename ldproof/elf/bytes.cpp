#include "elf/bytes.h"

#include <fmt/core.h>

#include "base/error.h"

namespace ldproof {

void Bytes::fail(std::string_view cause) const { throw Malformed(file_, cause); }

void Bytes::past_the_end(const char* what, uint64_t at) const {
  fail(fmt::format("{} at offset {:#x} runs past the end of {}", what, origin_ + at, what_));
}

}  // namespace ldproof
