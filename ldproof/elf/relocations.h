// What a file's dynamic relocations ask of the loader.
#pragma once

#include <cstdint>
#include <vector>

namespace ldproof {

class ElfFile;

// DT_RELRSZ and DT_RELR, which an older <elf.h> lacks.
constexpr uint64_t kRelrSizeTag = 35, kRelrTag = 36;

// One lookup. Many relocations may share it.
struct Reference {
  enum Kind : uint8_t {
    kAddress,    // bound at load
    kCall,       // a PLT slot, which may wait for its first call
    kCopy,       // the executable takes its own copy of a library's data
    kTls,        // general-dynamic thread-local storage
    kStaticTls,  // initial-exec: the definer's whole block must fit in static TLS
  };
  uint32_t symbol = 0;
  Kind kind = kAddress;
};

struct Relocations {
  std::vector<Reference> references;
  bool needs_own_static_tls = false;
};

Relocations read_relocations(const ElfFile& file);
// Relocations that only add the load address, whether listed one by one or packed as DT_RELR.
uint64_t count_relative_relocations(const ElfFile& file);

}  // namespace ldproof
