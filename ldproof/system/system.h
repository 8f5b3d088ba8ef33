// One root's files as the loader sees them. Each is parsed once, and all of it is safe to share between
// threads.
#pragma once

#include "elf/elf_file.h"
#include "system/environment.h"
#include "system/file_system.h"
#include "system/ld_cache.h"
#include "system/loader_profile.h"

namespace ldproof {

// Whatever lies at a path, ELF or not.
struct Binary {
  std::shared_ptr<const MappedFile> mapping;  // null if it is not a readable regular file
  std::unique_ptr<const ElfFile> elf;         // null if that, or if it does not parse
  std::string problem;                        // why one of them is null

  bool lacks_room = false;  // it is readable, but this process may not map that much

  OtherFormat other_format() const {
    return mapping && !elf ? other_format_of(mapping->content()) : OtherFormat::kUnknown;
  }
};

class System {
 public:
  explicit System(std::string root = "") : files(std::move(root)) {}

  const Binary& binary(std::string_view path) const;
  const ElfFile* elf(std::string_view path) const { return binary(path).elf.get(); }
  // Null if the interpreter is missing or damaged.
  const LoaderProfile* profile(const std::string& interpreter) const;
  // Empty if the file is absent or damaged; the loader then does without it too.
  const LdCache& cache(const std::string& path) const;
  // Empty if the file is unreadable.
  const std::string& hash(std::string_view path) const;
  bool is_noexec(std::string_view path) const;
  // Whether the kernel would start this program in secure-execution mode for the current user.
  bool runs_secure(std::string_view path) const;

  // The first executable file of that name on the environment's PATH, or the name itself if it has a slash.
  std::string find_program(const std::string& name, const Environment& environment,
                           std::string_view cwd = "") const;
  // Follows #! lines, through env too, to the program that the kernel ends up running.
  std::string follow_scripts(std::string path, const Environment& environment) const;

  FileSystem files;
  int cpu_level = 0;  // overrides the x86-64 level of this machine when not 0

 private:
  Memo<FileId, Binary, FileId::Hash> binaries_;
  Memo<std::string, Binary> unreadable_;
  Memo<FileId, std::string, FileId::Hash> hashes_;
  Memo<uint64_t, bool> noexec_devices_;
  Memo<std::string, LoaderProfile> profiles_;
  Memo<std::string, LdCache> caches_;
};

}  // namespace ldproof
