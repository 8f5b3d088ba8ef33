// A CUDA toolkit, read from its files.
#pragma once

#include "system/system.h"

namespace ldproof {

struct CudaToolkit {
  std::string home;
  std::string nvcc;                                  // empty if the folder has none
  std::string version;                               // "13.0"; empty when unknown
  std::optional<uint64_t> newest_gcc, newest_clang;  // the majors that it takes as host compiler
};

CudaToolkit read_toolkit(const System& system, const std::string& home);
// The folder that torch.utils.cpp_extension would take; empty if there is none.
std::string cuda_home_for_torch(const System& system, const Environment& environment);
// Those with an nvcc: in the usual places, and in the environment whose site folders are given.
std::vector<CudaToolkit> installed_toolkits(const System& system, const Strings& sites);

// "13.0.88", from the banner in the program; empty for a script.
std::string nvcc_version(const System& system, const std::string& path);
// The number after `#define NAME`.
std::optional<uint64_t> macro_value(std::string_view header, std::string_view name);

}  // namespace ldproof
