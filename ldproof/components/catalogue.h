// The libraries that ldproof knows by name. Adding one is one row in catalogue.cpp.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ldproof {

// Turns a number from a file into "2.22.3"; empty if it cannot be a version.
using VersionDecoder = std::string (*)(uint64_t);

// One place where a version may stand.
struct VersionSource {
  enum Kind {
    kNone,
    kMarker,         // a string that starts with `text`; `suffix` must follow the number
    kStored,         // what the short function `text` stores through its argument
    kStoredPair,     // the same, as major and minor through two arguments
    kReturned,       // what the function `text` returns
    kWithinGetter,   // the one constant in the function `text` that fits the SONAME
    kUnnamedGetter,  // the same among getters that have no symbol
    kNumber,         // the exported variable `text`
    kString,         // the exported character array `text`
    kNewestVersion,  // the highest symbol version with the prefix `text`
    kFileName,       // what follows ".so." in the real file name
  };
  Kind kind = kNone;
  std::string_view text;
  VersionDecoder decode = nullptr;
  std::string_view suffix;
};

enum Trait : unsigned {
  kHeadline = 1,              // on the one-screen summary
  kCompilerRuntime = 2,       // any copy that meets every need will do
  kSiteProvided = 4,          // comes with hardware or a cluster; its absence switches a back end off
  kDriver = 8,                // must come from the installed driver, never from a package
  kNeedsNoOlderMinor = 16,    // an older minor release than the one compiled against is unsupported
  kGpuStack = 32,             // the version table follows it through every layer
  kServesOlderBuilds = 64,    // a newer release of one major version runs what was built for an older one
  kChoosesGpuCode = 128,      // keeps each architecture in containers of its own, and picks among them
  kGpuCodeOptional = 256,     // also compiles kernels at run time, or serves a feature that few programs call
  kCarriesJob = 512,          // ranks cannot work together unless all have it
  kCudaToolkit = 1024,        // installed with CUDA, or as one of NVIDIA's wheels for it
  kNumberedAsPackage = 2048,  // its own package has exactly its version
};

struct ComponentRule {
  std::string_view name;
  std::string_view sonames;   // globs
  std::string_view packages;  // globs of the packages whose own version is this component's
  unsigned traits = 0;
  VersionSource sources[3];
  std::string_view exports;  // a symbol that tells it from others of the same SONAME
  std::string_view family;   // its files must all come from one release
};

std::span<const ComponentRule> catalogue();
// By name alone, for a library that is absent; null if unknown.
const ComponentRule* rule_for_name(std::string_view soname);

// By the name of a component, such as "nccl".
bool component_has_trait(std::string_view component, Trait trait);

// 2708 is 2.7.8; from 2.9 on the form is 22203.
std::string decode_nccl_version(uint64_t code);
// 13000 is 13.0, and 12060 is 12.6.
std::string decode_cuda_version(uint64_t code);
// 91900 is 9.19.0; up to 8 the form is 8907.
std::string decode_cudnn_version(uint64_t code);
// The three highest bytes.
std::string decode_torch_version(uint64_t code);

}  // namespace ldproof
