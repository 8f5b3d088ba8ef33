#include "linker/disassembly.h"

#include "base/error.h"
#include "base/io.h"

namespace ldproof {
namespace {

// llvm-objdump reads no raw bytes, so the code goes into the smallest object that both objdumps accept.
template <class Header, class SectionHeader>
std::string object_around(const std::string& code, uint8_t elf_class, uint16_t machine) {
  constexpr char kNames[16] = "\0.text\0.strtab";
  constexpr uint32_t kNamesAt = sizeof(Header) + 3 * sizeof(SectionHeader);
  struct {
    Header header{.e_ident = {ELFMAG0, 'E', 'L', 'F', 0, ELFDATA2LSB, EV_CURRENT},
                  .e_type = ET_REL,
                  .e_version = EV_CURRENT,
                  .e_shoff = sizeof(Header),
                  .e_ehsize = sizeof(Header),
                  .e_shentsize = sizeof(SectionHeader),
                  .e_shnum = 3,
                  .e_shstrndx = 2};
    SectionHeader sections[3] = {
        {},
        {.sh_name = 1,
         .sh_type = SHT_PROGBITS,
         .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
         .sh_offset = kNamesAt + sizeof kNames},
        {.sh_name = 7, .sh_type = SHT_STRTAB, .sh_offset = kNamesAt, .sh_size = sizeof kNames}};
  } front;
  front.header.e_ident[EI_CLASS] = elf_class;
  front.header.e_machine = machine;
  front.sections[1].sh_size = code.size();
  return std::string(reinterpret_cast<const char*>(&front), kNamesAt).append(kNames, sizeof kNames) + code;
}

bool needs_avx2(std::string_view mnemonic, std::string_view operands) {
  // FMA came with AVX2, and no CPU level has one without the other.
  constexpr std::string_view kAtAnyWidth =
      "vpbroadcast* vbroadcasti128 vinserti128 vextracti128 vperm2i128 vperm[dq] vpermp[sd] vpblendd "
      "vpmaskmov* "
      "vps[lr][la]v* vgather* vpgather* vfmadd* vfmsub* vfnm*";
  if (any_glob_matches(kAtAnyWidth, mnemonic)) return true;
  if (mnemonic.starts_with("vbroadcasts")) return operands.starts_with("%xmm");
  return contains(operands, "%ymm") && any_glob_matches("vp* vmovntdqa vmpsadbw", mnemonic) &&
         !any_glob_matches("vpermil* vperm2f128 vptest", mnemonic);
}

// One line of the listing: "  4:<tab>c5 f2 59 c8 <tab>vmulss %xmm0,%xmm1,%xmm1".
void note_instruction(std::string_view line, VectorUse& use) {
  std::vector<std::string_view> fields = words(line.substr(0, line.find('#')));
  auto mnemonic = std::find_if(fields.begin() + 1, fields.end(), [](std::string_view field) {
    return (field.size() != 2 || !parse_number(field, 16)) && !field.starts_with('{');
  });
  if (mnemonic == fields.end() || contains(line, "bad") || contains(line, "<unknown>")) return;
  std::string operands = join({mnemonic + 1, fields.end()}, "");
  bool is_vector =
      mnemonic->starts_with('v') && (contains(operands, "mm") || mnemonic->starts_with("vzero") ||
                                     mnemonic->starts_with("vcvt") || mnemonic->ends_with("mxcsr"));
  // Only the listing's bytes tell an EVEX form from the VEX form of the same instruction.
  bool is_evex = fields[1] == "62" ||
                 ((fields[1] == "64" || fields[1] == "65" || fields[1] == "67") && fields[2] == "62");
  VectorLevel level = (is_vector && is_evex) || contains(operands, "%k") ? VectorLevel::kAvx512
                      : !is_vector                                       ? VectorLevel::kBaseline
                      : needs_avx2(*mnemonic, operands)                  ? VectorLevel::kAvx2
                                                                         : VectorLevel::kAvx;
  // The SHA instructions have no VEX form.
  use.has_plain_sse |= !is_vector && contains(operands, "%xmm") && !mnemonic->starts_with("sha");
  if (level <= use.level) return;
  use.level = level;
  use.example = trim(std::string(*mnemonic) + " " + operands);
}

}  // namespace

std::string_view vector_level_name(VectorLevel level) {
  constexpr std::string_view kNames[] = {"SSE", "AVX", "AVX2", "AVX-512"};
  return kNames[static_cast<size_t>(level)];
}

std::vector<VectorUse> disassemble(const std::vector<std::string_view>& pieces, bool is64,
                                   const LinkLine& line) {
  std::string code;
  std::vector<size_t> ends;
  for (std::string_view piece : pieces) {
    ends.push_back(code.append(piece).size());
    code.append(15, '\x90');  // whatever a piece ends in, the next one starts at an instruction
  }
  ScratchFolder scratch;
  std::string path = scratch.new_subfolder() + "/copies.o";
  write_atomically(path, is64 ? object_around<Elf64_Ehdr, Elf64_Shdr>(code, ELFCLASS64, EM_X86_64)
                              : object_around<Elf32_Ehdr, Elf32_Shdr>(code, ELFCLASS32, EM_386));
  ToolOutput listing;
  for (const std::string& program : disassemblers_for(line))
    if (!listing.succeeded) listing = run_tool({program, "-d", path});
  if (!listing.succeeded) throw InputError("no objdump that reads x86 code could be run");

  std::vector<VectorUse> uses(pieces.size());
  for (std::string_view row : words(listing.text, "\n")) {
    std::optional<uint64_t> address = parse_number(trim(row.substr(0, row.find(':'))), 16);
    size_t piece =
        address ? std::upper_bound(ends.begin(), ends.end(), *address) - ends.begin() : ends.size();
    if (piece < uses.size()) note_instruction(row, uses[piece]);
  }
  return uses;
}

}  // namespace ldproof
