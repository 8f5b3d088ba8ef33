#include "elf/header.h"

#include <fmt/core.h>

#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace ldproof {
namespace {

bool looks_like_text(std::string_view content) {
  return std::none_of(content.begin(), content.end(),
                      [](unsigned char c) { return c < 0x20 && c != '\n' && c != '\r' && c != '\t'; });
}

std::pair<OtherFormat, std::string> recognise_format(std::string_view content) {
  using enum OtherFormat;
  constexpr std::tuple<std::string_view, OtherFormat, const char*> kMagics[] = {
      {"version https://git-lfs", kLfsPointer, "a Git LFS pointer"},
      {"\xcf\xfa\xed\xfe", kForAnotherSystem, "a Mach-O file for macOS"},
      {"\xce\xfa\xed\xfe", kForAnotherSystem, "a Mach-O file for macOS"},
      {"\xca\xfe\xba\xbe", kForAnotherSystem, "a universal Mach-O file for macOS"},
      {"MZ", kForAnotherSystem, "a PE file for Windows"},
      {"!<arch>\n", kUnknown, "a static archive"},
      {"!<thin>\n", kUnknown, "a thin static archive"},
      {"BC\xc0\xde", kUnknown, "LLVM bitcode"},
      {"PK\x03\x04", kUnknown, "a zip archive"},
      {"\x1f\x8b", kUnknown, "gzip data"},
      {"#!", kText, "a script"},
  };
  if (content.empty()) return {kUnknown, "an empty file"};
  for (const auto& [magic, format, description] : kMagics)
    if (content.starts_with(magic)) return {format, description};
  if (std::string target = link_target_in_text(content); !target.empty())
    return {kLinkAsText, fmt::format("a symbolic link to `{}` that was saved as text", target)};
  std::string_view head = content.substr(0, 4096);
  if (head.find_first_not_of('\0') == head.npos) return {kUnknown, "zeros"};
  if (!looks_like_text(head)) return {kUnknown, "binary data of another kind"};
  if (contains(head, "GROUP") || contains(head, "INPUT"))
    return {kLinkerScript, "a linker script, which only serves at link time"};
  return {kText, contains(lower_case(head), "<html") ? "a web page" : "text"};
}

}  // namespace

ElfHeader read_elf_header(std::string_view content, std::string_view file) {
  if (!has_elf_magic(content)) throw Malformed(file, "not an ELF file but " + describe_other_format(content));
  bool is64 = content.size() > EI_CLASS && content[EI_CLASS] == ELFCLASS64;
  if (content.size() < (is64 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr)))
    throw Malformed(file,
                    fmt::format("cut short inside the ELF header, at {}", counted(content.size(), "byte")));
  if (!is64 && content[EI_CLASS] != ELFCLASS32)
    throw Malformed(file, "the ELF class is neither 32 nor 64 bit");
  if (content[EI_DATA] != ELFDATA2LSB && content[EI_DATA] != ELFDATA2MSB)
    throw Malformed(file, "the ELF header names no byte order");

  bool big_endian = content[EI_DATA] == ELFDATA2MSB;
  Bytes bytes(content, file, "the file", big_endian);
  size_t word = is64 ? 8 : 4, sizes = 30 + 3 * word;
  return {
      .architecture = {bytes.u16(18), is64, big_endian},
      .ident_version = bytes.u8(EI_VERSION),
      .os_abi = bytes.u8(EI_OSABI),
      .abi_version = bytes.u8(EI_ABIVERSION),
      .padding_is_zero = content.substr(EI_PAD, EI_NIDENT - EI_PAD).find_first_not_of('\0') == content.npos,
      .type = bytes.u16(16),
      .version = bytes.u32(20),
      .segments_at = bytes.word(24 + word, is64),
      .segment_size = bytes.u16(sizes),
      .segment_count = bytes.u16(sizes + 2),
      .sections_at = bytes.word(24 + 2 * word, is64),
      .section_size = bytes.u16(sizes + 4),
      .section_count = bytes.u16(sizes + 6),
      .section_names = bytes.u16(sizes + 8)};
}

std::string link_target_in_text(std::string_view content) {
  std::string_view name = content.size() < 1024 ? trim(content) : "";
  bool one_word = looks_like_text(name) && name.find_first_of(" \t\n(") == name.npos;
  return one_word && contains(name, ".so") ? std::string(name) : "";
}

OtherFormat other_format_of(std::string_view content) { return recognise_format(content).first; }

std::string describe_other_format(std::string_view content) { return recognise_format(content).second; }

std::string architecture_name(const Architecture& architecture) {
  switch (architecture.machine) {
    case EM_X86_64: return architecture.is64 ? "x86-64" : "x32";
    case EM_386: return "32-bit x86";
    case EM_AARCH64: return architecture.big_endian ? "big-endian AArch64" : "AArch64";
    case EM_ARM: return "32-bit Arm";
    case EM_PPC: return "32-bit PowerPC";
    case EM_PPC64: return architecture.big_endian ? "ppc64" : "ppc64le";
    case EM_S390: return "s390";
    case EM_RISCV: return "RISC-V";
    case EM_MIPS: return "MIPS";
    case EM_CUDA: return "an NVIDIA GPU";
    case EM_AMDGPU: return "an AMD GPU";
    default: return fmt::format("ELF machine {}", architecture.machine);
  }
}

Architecture host_architecture() {
#if defined(__x86_64__)
  return {EM_X86_64};
#elif defined(__aarch64__)
  return {EM_AARCH64};
#else
#error "ldproof runs on x86-64 and AArch64"
#endif
}

}  // namespace ldproof
