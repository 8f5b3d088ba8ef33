// The ELF header, and what a file is when it has none.
#pragma once

#include <elf.h>

#include <string>

#include "elf/bytes.h"

namespace ldproof {

struct Architecture {
  uint16_t machine = EM_NONE;
  bool is64 = true;
  bool big_endian = false;

  bool operator==(const Architecture&) const = default;
};

struct ElfHeader {
  Architecture architecture;
  uint8_t ident_version = 0;
  uint8_t os_abi = 0;
  uint8_t abi_version = 0;
  bool padding_is_zero = true;
  uint16_t type = ET_NONE;
  uint32_t version = 0;
  uint64_t segments_at = 0;
  uint16_t segment_size = 0;
  uint16_t segment_count = 0;
  uint64_t sections_at = 0;
  uint16_t section_size = 0;
  uint16_t section_count = 0;
  uint16_t section_names = 0;
};

inline bool has_elf_magic(std::string_view content) { return content.starts_with(ELFMAG); }

// Throws Malformed, with describe_other_format() as the cause when the magic is absent.
ElfHeader read_elf_header(std::string_view content, std::string_view file);

enum class OtherFormat { kUnknown, kLfsPointer, kForAnotherSystem, kLinkAsText, kLinkerScript, kText };
OtherFormat other_format_of(std::string_view content);
// "a Git LFS pointer", "an empty file", "a Mach-O file for macOS".
std::string describe_other_format(std::string_view content);
// The name that a short text file holds, if it looks like a symbolic link that was saved as text.
std::string link_target_in_text(std::string_view content);

// "x86-64", "AArch64", "32-bit x86".
std::string architecture_name(const Architecture& architecture);
Architecture host_architecture();

}  // namespace ldproof
