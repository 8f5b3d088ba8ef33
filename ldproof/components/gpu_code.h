// The GPU targets of a file's fat binaries. Entry headers are never compressed, so listing them reads a few
// bytes of each. A kernel is looked up within its own container, which is why containers are kept apart.
#pragma once

#include <map>

#include "base/text.h"
#include "elf/elf_file.h"

namespace ldproof {

struct ContainerCount {
  uint64_t containers = 0, bytes = 0;
  std::string ptx;  // the newest version
  bool has_zstd = false;
};
// By the targets that a container holds, such as {"sm_80", "sm_90a", "compute_90"}.
using GpuCode = std::map<Strings, ContainerCount>;

// Empty without a .nv_fatbin section, or if it is damaged. Some libraries keep most containers among their
// plain data, so that is searched too, unless the section alone serves each of `gpus` well.
GpuCode read_gpu_code(const ElfFile& file, const Strings& gpus);
// Whether a container with these targets has code that the GPU can run or the driver can compile for it.
// `cuda` is the toolkit's release, if that is known.
bool serves_gpu(const Strings& targets, std::string_view gpu, std::string_view cuda = "");
// The first toolkit whose driver can compile this version of PTX.
std::string cuda_for_ptx(std::string_view ptx);
// "sm_90" from sm_90, sm_90a, 90 or 9.0; empty for anything else.
std::string normalise_gpu(std::string_view text);

}  // namespace ldproof
