// The tags in a wheel's file name, and what a platform tag promises.
#pragma once

#include "base/text.h"
#include "elf/header.h"

namespace ldproof {

struct PlatformTag {
  enum Kind : uint8_t { kAny, kLinux, kManylinux, kMusllinux, kOtherSystem };
  Kind kind = kOtherSystem;
  std::string text;
  std::string libc;  // the oldest release, such as "2.17"
  std::string cpu;   // as the tag spells it

  // Also true for a CPU that is unknown here.
  bool admits(const Architecture& architecture) const;
  // Whether it takes every system to have this library.
  bool provides(std::string_view soname) const;
  // The newest symbol version of this one's family that it allows, if this one is beyond it; else empty.
  std::string limit_exceeded_by(std::string_view version) const;
};

struct WheelTags {
  Strings pythons, abis;
  std::vector<PlatformTag> platforms;  // empty if the name has no tags

  // For a CPython such as "3.11".
  bool fits_python(const std::string& version, bool is_free_threaded) const;
};

WheelTags tags_of_wheel(std::string_view path);

}  // namespace ldproof
