// The encoding tells the family, and the opcode the later additions to it. No operand is decoded.
#include "elf/instruction_set.h"

#include <elf.h>

namespace ldproof {
namespace {

enum class Encoding : uint8_t { kLegacy, kVex, kEvex };
constexpr int kAnyPrefix = -1, k66 = 1, kF3 = 2, kF2 = 3;

struct Opcode {
  Encoding encoding = Encoding::kLegacy;
  int map = 0;     // 1 for 0F, 2 for 0F 38, 3 for 0F 3A
  int prefix = 0;  // as VEX numbers them
  int byte = 0;
};

struct OpcodeRange {
  Encoding encoding;
  int map, prefix, first, last;
  std::string_view extension;
};

using enum Encoding;
// The first row that fits wins.
// clang-format off
constexpr OpcodeRange kOpcodeRanges[] = {
    {kEvex, 5, kAnyPrefix, 0x00, 0xff, "AVX-512 FP16"}, {kEvex, 6, kAnyPrefix, 0x00, 0xff, "AVX-512 FP16"},
    {kEvex, 3, 0, 0x00, 0xff, "AVX-512 FP16"}, {kEvex, 3, kF3, 0xc2, 0xc2, "AVX-512 FP16"},
    {kEvex, 4, kAnyPrefix, 0x00, 0xff, "APX"},
    {kEvex, 2, k66, 0x50, 0x53, "AVX-512 VNNI"},
    {kEvex, 2, kF3, 0x52, 0x52, "AVX-512 BF16"}, {kEvex, 2, kF3, 0x72, 0x72, "AVX-512 BF16"}, {kEvex, 2, kF2, 0x72, 0x72, "AVX-512 BF16"},
    {kEvex, 2, k66, 0x62, 0x63, "AVX-512 VBMI2"}, {kEvex, 2, k66, 0x70, 0x73, "AVX-512 VBMI2"}, {kEvex, 3, k66, 0x70, 0x73, "AVX-512 VBMI2"},
    {kEvex, 2, k66, 0x54, 0x54, "AVX-512 BITALG"}, {kEvex, 2, k66, 0x55, 0x55, "AVX-512 VPOPCNTDQ"},
    {kEvex, 2, k66, 0xb4, 0xb5, "AVX-512 IFMA"}, {kEvex, 2, kF2, 0x68, 0x68, "AVX-512 VP2INTERSECT"},
    {kEvex, 2, k66, 0xc8, 0xcd, "AVX-512 ER"},
    {kVex, 2, kAnyPrefix, 0x49, 0x4b, "AMX"}, {kVex, 2, kAnyPrefix, 0x5c, 0x5e, "AMX"},
    {kVex, 2, kAnyPrefix, 0x50, 0x53, "AVX-VNNI"}, {kVex, 2, k66, 0xb4, 0xb5, "AVX-IFMA"}, {kVex, 2, k66, 0x96, 0xbf, "FMA"},
    {kVex, 2, kAnyPrefix, 0xf2, 0xf7, "BMI"}, {kVex, 3, kF2, 0xf0, 0xf0, "BMI"},
    {kVex, 2, k66, 0x13, 0x13, "F16C"}, {kVex, 3, k66, 0x1d, 0x1d, "F16C"},
    {kVex, 2, k66, 0xdc, 0xdf, "VAES"}, {kVex, 2, k66, 0xcf, 0xcf, "GFNI"}, {kVex, 3, k66, 0xce, 0xcf, "GFNI"},
    {kVex, 3, k66, 0x5c, 0x5f, "FMA4"}, {kVex, 3, k66, 0x68, 0x7f, "FMA4"},
    {kVex, 1, kAnyPrefix, 0x41, 0x4b, "AVX-512"}, {kVex, 1, kAnyPrefix, 0x90, 0x99, "AVX-512"}, {kVex, 3, k66, 0x30, 0x33, "AVX-512"},
    {kLegacy, 2, 0, 0xc8, 0xcd, "SHA"}, {kLegacy, 3, 0, 0xcc, 0xcc, "SHA"},
    {kLegacy, 2, k66, 0xdb, 0xdf, "AES"}, {kLegacy, 3, k66, 0x44, 0x44, "PCLMULQDQ"},
    {kLegacy, 2, k66, 0xcf, 0xcf, "GFNI"}, {kLegacy, 3, k66, 0xce, 0xcf, "GFNI"},
    {kLegacy, 2, kF2, 0xf0, 0xf1, "SSE4.2"}, {kLegacy, 2, kAnyPrefix, 0xf0, 0xf1, "MOVBE"}, {kLegacy, 2, kAnyPrefix, 0xf6, 0xf6, "ADX"},
    {kLegacy, 2, kAnyPrefix, 0x00, 0x0b, "SSSE3"}, {kLegacy, 2, kAnyPrefix, 0x1c, 0x1e, "SSSE3"}, {kLegacy, 3, kAnyPrefix, 0x0f, 0x0f, "SSSE3"},
    {kLegacy, 2, k66, 0x10, 0x41, "SSE4"}, {kLegacy, 3, k66, 0x08, 0x63, "SSE4"},
    {kLegacy, 1, kF3, 0xb8, 0xb8, "POPCNT"}, {kLegacy, 1, k66, 0x78, 0x79, "SSE4a"}, {kLegacy, 1, kF2, 0x78, 0x79, "SSE4a"},
    {kLegacy, 1, 0, 0x0e, 0x0f, "3DNow!"},
};
// clang-format on

InstructionKind classify_x86(std::string_view code) {
  auto at = [&](size_t i) { return i < code.size() ? static_cast<unsigned char>(code[i]) : 0; };
  Opcode opcode;
  while (std::string_view("\x66\xf3\xf2\x26\x2e\x36\x3e\x64\x65\x67").find(static_cast<char>(at(0))) !=
         code.npos) {
    if (at(0) == 0x66 && !opcode.prefix) opcode.prefix = k66;
    if (at(0) == 0xf3) opcode.prefix = kF3;
    if (at(0) == 0xf2) opcode.prefix = kF2;
    code.remove_prefix(1);
  }
  if ((at(0) & 0xf0) == 0x40) code.remove_prefix(1);
  if (at(0) == 0xd5) return {"APX"};
  if (at(0) == 0x8f && (at(1) & 31) >= 8) return {"XOP or TBM"};
  if (at(0) == 0x0f && (at(1) == 0x0b || at(1) == 0xb9 || at(1) == 0xff)) return {.is_trap = true};
  if (at(0) == 0x62) opcode = {kEvex, at(1) & 7, at(2) & 3, at(4)};
  if (at(0) == 0xc4) opcode = {kVex, at(1) & 31, at(2) & 3, at(3)};
  if (at(0) == 0xc5) opcode = {kVex, 1, at(1) & 3, at(2)};
  if (at(0) == 0x0f) opcode = {kLegacy, 1, opcode.prefix, at(1)};
  if (at(0) == 0x0f && at(1) == 0x38) opcode = {kLegacy, 2, opcode.prefix, at(2)};
  if (at(0) == 0x0f && at(1) == 0x3a) opcode = {kLegacy, 3, opcode.prefix, at(2)};
  for (const OpcodeRange& range : kOpcodeRanges)
    if (range.encoding == opcode.encoding && range.map == opcode.map && opcode.byte >= range.first &&
        opcode.byte <= range.last && (range.prefix == kAnyPrefix || range.prefix == opcode.prefix))
      return {range.extension};
  if (opcode.encoding == kEvex) return {"AVX-512"};
  if (opcode.encoding == kVex) return {"AVX or AVX2"};
  return {};
}

InstructionKind classify_aarch64(std::string_view code) {
  struct Pattern {
    uint32_t mask, value;
    std::string_view extension;
  };
  constexpr Pattern kPatterns[] = {
      {0x1e000000, 0x04000000, "SVE"},         {0x9e000000, 0x80000000, "SME"},
      {0xfffff8ff, 0xd503407f, "SME"},         {0x3ffffc00, 0x38bfc000, "RCPC"},
      {0x3f200c00, 0x38200000, "LSE atomics"}, {0x3fa07c00, 0x08a07c00, "LSE atomics"},
      {0x9fe0fc00, 0x0e809400, "dot product"}, {0xdfe0f400, 0x4e80a400, "I8MM"},
      {0xbf60ec00, 0x2e40ec00, "BF16"},        {0x9f60c400, 0x0e400400, "FP16"},
      {0x7ee00000, 0x1ee00000, "FP16"},
  };
  uint32_t word = 0;
  for (size_t i = 0; i < 4 && i < code.size(); ++i)
    word |= uint32_t{static_cast<unsigned char>(code[i])} << 8 * i;
  if (word >> 16 == 0) return {.is_trap = true};
  for (const Pattern& pattern : kPatterns)
    if ((word & pattern.mask) == pattern.value) return {pattern.extension};
  return {};
}

}  // namespace

InstructionKind classify_instruction(uint16_t machine, std::string_view code) {
  if (machine == EM_X86_64) return classify_x86(code);
  if (machine == EM_AARCH64) return classify_aarch64(code);
  return {};
}

}  // namespace ldproof
