#include "loader/candidate.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/path.h"
#include "loader/search.h"

namespace ldproof {
namespace {

uint32_t running_kernel() {
  static const uint32_t kVersion = [] {
    utsname name = {};
    uname(&name);
    auto parts = split(name.release, ".-+_");
    parts.resize(3);
    uint32_t version = 0;
    for (auto part : parts) version = version << 8 | std::min<uint64_t>(parse_number(part).value_or(0), 255);
    return version;
  }();
  return kVersion;
}

const char* header_fault(const ElfHeader& header) {
  constexpr int kGnuAbiVersions = 4;
  if (header.ident_version != EV_CURRENT) return "ELF file version ident does not match current one";
  if (header.os_abi != ELFOSABI_SYSV && header.os_abi != ELFOSABI_GNU) return "ELF file OS ABI invalid";
  if (header.abi_version >= (header.os_abi == ELFOSABI_GNU ? kGnuAbiVersions : 1))
    return "ELF file ABI version invalid";
  if (!header.padding_is_zero) return "nonzero padding in e_ident";
  return nullptr;
}

bool has_misaligned_segment(const ElfFile& file) {
  uint64_t page = file.architecture() == host_architecture() ? getpagesize() : 4096;
  return std::any_of(file.segments().begin(), file.segments().end(),
                     [&](const Segment& s) { return s.type == PT_LOAD && (s.address - s.offset) % page; });
}

}  // namespace

Candidate Searcher::examine(std::string path, std::string_view cwd) const {
  Candidate candidate{.path = std::move(path)};
  auto conclude = [&](Verdict verdict, const char* reason) {
    candidate.verdict = verdict;
    candidate.reason = reason;
    return std::move(candidate);
  };
  std::string absolute = join_path(cwd, candidate.path);
  const FileStatus& status = system_.files.status(absolute);
  if (status.error == ENOENT) return conclude(Verdict::kAbsent, "No such file or directory");
  if (status.error == EACCES) return conclude(Verdict::kUnreadable, "Permission denied");
  if (status.error) return conclude(Verdict::kEndsList, strerrordesc_np(status.error));
  if (status.is_folder()) return conclude(Verdict::kFatal, "cannot read file data: Is a directory");
  if (!status.is_file()) return conclude(Verdict::kFatal, "not a regular file");
  const Binary& file = system_.binary(absolute);
  // Our limit is not the program's, and a guess either way could be wrong.
  if (file.lacks_room) throw Malformed(candidate.path, file.problem);
  if (!file.mapping) return conclude(Verdict::kUnreadable, "Permission denied");
  // musl takes the first file that opens.
  candidate.verdict = Verdict::kChosen;
  if (!profile_.is_musl) judge_header(file, candidate);
  return candidate;
}

// glibc: elf/dl-load.c, open_verify. The order of the tests decides whether a file is skipped or fatal.
void Searcher::judge_header(const Binary& file, Candidate& candidate) const {
  auto conclude = [&](const char* reason, Verdict verdict = Verdict::kFatal) {
    candidate.verdict = verdict;
    candidate.reason = reason;
  };
  const Architecture& wanted = profile_.architecture;
  std::string_view content = file.mapping->content();
  if (content.size() < (wanted.is64 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr)))
    return conclude("file too short");
  if (!has_elf_magic(content)) return conclude("invalid ELF header");
  if (content[EI_CLASS] != (wanted.is64 ? ELFCLASS64 : ELFCLASS32))
    return conclude(wanted.is64 ? "wrong ELF class: ELFCLASS32" : "wrong ELF class: ELFCLASS64",
                    Verdict::kWrongClass);
  bool other_machine = Bytes(content, "", "the header", wanted.big_endian).u16(18) != wanted.machine;
  auto skip_other_machine = [&] { conclude("built for another CPU", Verdict::kWrongMachine); };
  if (other_machine && profile_.checks_machine_first) return skip_other_machine();
  if (content[EI_DATA] != (wanted.big_endian ? ELFDATA2MSB : ELFDATA2LSB))
    return conclude(wanted.big_endian ? "ELF file data encoding not big-endian"
                                      : "ELF file data encoding not little-endian");
  ElfHeader header = read_elf_header(content, candidate.path);
  if (const char* fault = header_fault(header)) return conclude(fault);
  if (header.version != EV_CURRENT) return conclude("ELF file version does not match current one");
  if (other_machine) return skip_other_machine();
  if (header.type != ET_DYN && header.type != ET_EXEC)
    return conclude("only ET_DYN and ET_EXEC can be loaded");
  if (header.segment_size != (wanted.is64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
    return conclude("ELF file's phentsize not the expected size");
  if (!Bytes(content, "").holds(header.segments_at, uint64_t{header.segment_size} * header.segment_count))
    return conclude("cannot read file data");
  if (profile_.checks_kernel_note && file.elf && file.elf->minimum_kernel() > running_kernel())
    return conclude("needs a newer kernel", Verdict::kKernelTooOld);
}

// glibc: elf/dl-load.c, _dl_map_object_from_fd.
Refusal judge_mapping(const System& system, const LoaderProfile& profile, const std::string& path,
                      bool by_dlopen) {
  const ElfFile* file = system.elf(path);
  if (profile.is_musl && (!file || !file->dynamic().present || file->architecture() != profile.architecture ||
                          (file->header().type != ET_DYN && file->header().type != ET_EXEC)))
    return {"Exec format error"};
  if (!file) return {"the file is cut short or damaged, which ends in a bus error"};
  if (system.is_noexec(path)) return {"failed to map segment from shared object", MappingBar::kNoexecMount};
  if (profile.is_musl) return {};
  if (has_misaligned_segment(*file))
    return {"ELF load command address/offset not page-aligned", MappingBar::kMisaligned};
  if (!file->segment(PT_LOAD)) return {"object file has no loadable segments"};
  if (file->header().type == ET_EXEC) return {"cannot dynamically load executable"};
  if (!file->dynamic().present) return {"object file has no dynamic section"};
  if (by_dlopen && (file->dynamic().flags_1 & DF_1_NOOPEN)) return {"shared object cannot be dlopen()ed"};
  if (profile.refuses_pie && (file->dynamic().flags_1 & DF_1_PIE))
    return {"cannot dynamically load position-independent executable"};
  return {};
}

bool wants_executable_stack(const ElfFile& file) {
  const Segment* stack = file.segment(PT_GNU_STACK);
  uint16_t machine = file.architecture().machine;
  return stack ? stack->flags & PF_X : machine == EM_X86_64 || machine == EM_386;
}

}  // namespace ldproof
