// The bytes behind a mapping, when its path no longer leads to them.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/io.h"
#include "observe/live_process.h"

namespace ldproof {
namespace {

void write_at(int descriptor, std::string_view bytes, uint64_t offset) {
  if (pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset)) != std::ssize(bytes))
    throw_system_error("a copy of a mapped file", errno);
}

// glibc adds the load address to some entries of the dynamic section, in place.
void undo_relocation(int image, const ElfHeader& header, const Bytes& head, uint64_t base) {
  bool is64 = header.architecture.is64;
  size_t word = is64 ? 8 : 4;
  if (header.type != ET_DYN) return;
  for (size_t i = 0; i < header.segment_count; ++i) {
    size_t at = header.segments_at + i * header.segment_size;
    if (head.u32(at) != PT_DYNAMIC) continue;
    uint64_t offset = head.word(at + word, is64), entry[2] = {};
    for (auto place = static_cast<off_t>(offset); pread(image, &entry[0], word, place) > 0 && entry[0];
         place += 2 * word) {
      if (pread(image, &entry[1], word, place + word) <= 0 || entry[1] < base) continue;
      entry[1] -= base;
      write_at(image, {reinterpret_cast<const char*>(&entry[1]), word}, place + word);
    }
  }
}

}  // namespace

std::string read_memory(int pid, uint64_t address, size_t size) {
  std::string bytes(size, '\0');
  iovec local{bytes.data(), size}, remote{reinterpret_cast<void*>(address), size};
  bytes.resize(std::max<ssize_t>(process_vm_readv(pid, &local, 1, &remote, 1, 0), 0));
  return bytes;
}

std::shared_ptr<const MappedFile> open_mapped_file(const LiveProcess& process, const MappedCode& file) {
  for (const std::string& path :
       {fmt::format("/proc/{}/map_files/{:x}-{:x}", process.pid, file.ranges[0].start, file.ranges[0].end),
        fmt::format("/proc/{}/exe", process.pid)}) {
    struct stat status = {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    if (path.ends_with("exe") && status.st_ino != file.inode) continue;
    if (Descriptor opened(open(path.c_str(), O_RDONLY | O_CLOEXEC)); opened)
      return MappedFile::map(opened.get(), status.st_size, file.path);
  }
  return nullptr;
}

std::shared_ptr<const MappedFile> rebuild_from_memory(const LiveProcess& process, const MappedCode& file) {
  // Tables, version functions and banners lie near the start of a segment. What follows is mostly device
  // code, and reading it would page it into the process.
  constexpr uint64_t kMostOfARange = 24 << 20;
  std::string first = read_memory(process.pid, file.ranges[0].start, 4096);
  Descriptor image(memfd_create("ldproof-image", MFD_CLOEXEC));
  if (!image || !has_elf_magic(first)) return nullptr;
  try {
    ElfHeader header = read_elf_header(first, file.path);
    Bytes head(first, file.path);
    bool is64 = header.architecture.is64;
    size_t word = is64 ? 8 : 4;
    uint64_t size = 0;
    std::optional<uint64_t> bias;
    for (size_t i = 0; i < header.segment_count; ++i) {
      size_t at = header.segments_at + i * header.segment_size;
      uint64_t offset = head.word(at + word, is64), address = head.word(at + 2 * word, is64),
               length = head.word(at + 4 * word, is64);
      if (head.u32(at) == PT_LOAD && !bias) bias = file.ranges[0].start - (address - offset);
      if (!bias || (head.u32(at) != PT_LOAD && head.u32(at) != PT_DYNAMIC)) continue;
      write_at(image.get(), read_memory(process.pid, *bias + address, std::min(length, kMostOfARange)),
               offset);
      size = std::max(size, offset + length);
    }
    if (!bias || ftruncate(image.get(), static_cast<off_t>(size)) != 0) return nullptr;
    // The section headers are not mapped.
    write_at(image.get(), std::string(word, '\0'),
             is64 ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff));
    write_at(image.get(), std::string(4, '\0'),
             is64 ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum));
    undo_relocation(image.get(), header, head, *bias);
    return MappedFile::map(image.get(), size, file.path);
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace ldproof
