// Which of NVIDIA's wheels holds a CUDA library.
#pragma once

#include <optional>

#include "base/text.h"

namespace ldproof {

// For a library whose SONAME belongs to one CUDA major alone, also under the name that a wheel's builder gave
// it.
std::optional<int64_t> cuda_major_of(std::string_view soname);

struct NvidiaWheel {
  std::string name;    // "nvidia-cublas-cu12"
  std::string folder;  // of its libraries, under site-packages
  std::string specification;
  int64_t cuda = 0;
};
// `cuda` settles a SONAME that several CUDA majors share.
std::optional<NvidiaWheel> nvidia_wheel_for(std::string_view soname, std::optional<int64_t> cuda);

}  // namespace ldproof
