#include "elf/relocations.h"

#include "elf/elf_file.h"

namespace ldproof {
namespace {

// The relocation types that change how a symbol is looked up; 0 fills unused places.
struct RelocationTypes {
  uint16_t machine;
  uint32_t relative, call, copy, static_tls[2], tls[3];
};

constexpr RelocationTypes kRelocationTypes[] = {
    {EM_X86_64,
     R_X86_64_RELATIVE,
     R_X86_64_JUMP_SLOT,
     R_X86_64_COPY,
     {R_X86_64_TPOFF64},
     {R_X86_64_DTPMOD64, R_X86_64_DTPOFF64, R_X86_64_TLSDESC}},
    {EM_AARCH64,
     R_AARCH64_RELATIVE,
     R_AARCH64_JUMP_SLOT,
     R_AARCH64_COPY,
     {R_AARCH64_TLS_TPREL},
     {R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_DTPREL, R_AARCH64_TLSDESC}},
    {EM_386,
     R_386_RELATIVE,
     R_386_JMP_SLOT,
     R_386_COPY,
     {R_386_TLS_TPOFF, R_386_TLS_TPOFF32},
     {R_386_TLS_DTPMOD32, R_386_TLS_DTPOFF32, R_386_TLS_DESC}},
    {EM_ARM,
     R_ARM_RELATIVE,
     R_ARM_JUMP_SLOT,
     R_ARM_COPY,
     {R_ARM_TLS_TPOFF32},
     {R_ARM_TLS_DTPMOD32, R_ARM_TLS_DTPOFF32, R_ARM_TLS_DESC}},
    {EM_PPC, R_PPC_RELATIVE, R_PPC_JMP_SLOT, R_PPC_COPY, {R_PPC_TPREL32}, {R_PPC_DTPMOD32, R_PPC_DTPREL32}},
    {EM_PPC64,
     R_PPC64_RELATIVE,
     R_PPC64_JMP_SLOT,
     R_PPC64_COPY,
     {R_PPC64_TPREL64},
     {R_PPC64_DTPMOD64, R_PPC64_DTPREL64}},
    {EM_S390,
     R_390_RELATIVE,
     R_390_JMP_SLOT,
     R_390_COPY,
     {R_390_TLS_TPOFF},
     {R_390_TLS_DTPMOD, R_390_TLS_DTPOFF}},
    {EM_RISCV,
     R_RISCV_RELATIVE,
     R_RISCV_JUMP_SLOT,
     R_RISCV_COPY,
     {R_RISCV_TLS_TPREL64},
     {R_RISCV_TLS_DTPMOD64, R_RISCV_TLS_DTPREL64}},
};

RelocationTypes relocation_types(const ElfFile& file) {
  for (const auto& types : kRelocationTypes)
    if (types.machine == file.architecture().machine) return types;
  return {};
}

Reference::Kind classify(const RelocationTypes& types, uint32_t type) {
  if (type == types.call) return Reference::kCall;
  if (type == types.copy) return Reference::kCopy;
  if (type == types.static_tls[0] || type == types.static_tls[1]) return Reference::kStaticTls;
  if (type == types.tls[0] || type == types.tls[1] || type == types.tls[2]) return Reference::kTls;
  return Reference::kAddress;
}

Bytes sized_table(const ElfFile& file, uint64_t tag, uint64_t size_tag) {
  uint64_t size = file.dynamic().find(tag) ? file.dynamic().find(size_tag).value_or(0) : 0;
  return file.table(tag, "its segment").slice(0, size, "a relocation table");
}

// Calls visit(symbol, type) in the loader's order. The leading relative relocations, often nine in ten of
// all, are skipped unread unless asked for.
template <class Visit>
void for_each_relocation(const ElfFile& file, bool with_leading_relative, Visit&& visit) {
  const Dynamic& dynamic = file.dynamic();
  bool is64 = file.is64();
  size_t word = is64 ? 8 : 4;
  auto walk = [&](const Bytes& table, bool with_addend, uint64_t skipped) {
    size_t entry = (with_addend ? 3 : 2) * word, count = table.size() / entry;
    for (uint64_t index = with_leading_relative ? 0 : skipped; index < count; ++index) {
      uint64_t info = table.word(index * entry + word, is64);
      auto type = static_cast<uint32_t>(is64 ? info : info & 0xff);
      if (type) visit(static_cast<uint32_t>(info >> (is64 ? 32 : 8)), type);
    }
  };
  walk(sized_table(file, DT_REL, DT_RELSZ), false, dynamic.find(DT_RELCOUNT).value_or(0));
  walk(sized_table(file, DT_RELA, DT_RELASZ), true, dynamic.find(DT_RELACOUNT).value_or(0));
  walk(sized_table(file, DT_JMPREL, DT_PLTRELSZ), dynamic.find(DT_PLTREL) == DT_RELA, 0);
}

}  // namespace

Relocations read_relocations(const ElfFile& file) {
  RelocationTypes types = relocation_types(file);
  Bytes symbols = file.table(DT_SYMTAB, "the symbol table");
  size_t most_symbols = symbols.size() / (file.is64() ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
  Relocations result;
  result.references.reserve(sized_table(file, DT_JMPREL, DT_PLTRELSZ).size() / sizeof(Elf64_Rela) * 2);
  std::vector<uint8_t> kinds_seen;
  for_each_relocation(file, false, [&](uint32_t symbol, uint32_t type) {
    Reference::Kind kind = classify(types, type);
    if (!symbol) {
      result.needs_own_static_tls |= kind == Reference::kStaticTls;
      return;
    }
    if (symbol >= most_symbols) symbols.fail("a relocation names a symbol past the end of the symbol table");
    if (symbol >= kinds_seen.size()) kinds_seen.resize(2 * size_t{symbol});
    if (!(kinds_seen[symbol] & 1 << kind)) result.references.push_back({symbol, kind});
    kinds_seen[symbol] |= 1 << kind;
  });
  return result;
}

uint64_t count_relative_relocations(const ElfFile& file) {
  uint64_t count = 0;
  for_each_relocation(file, true, [&, relative = relocation_types(file).relative](uint32_t, uint32_t type) {
    count += type == relative;
  });
  // An even entry is one address; an odd one is a bitmap of the words that follow.
  Bytes packed = sized_table(file, kRelrTag, kRelrSizeTag);
  for (size_t at = 0; at < packed.size(); at += file.is64() ? 8 : 4) {
    uint64_t entry = packed.word(at, file.is64());
    count += entry & 1 ? std::popcount(entry >> 1) : 1;
  }
  return count;
}

}  // namespace ldproof
