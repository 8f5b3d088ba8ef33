// What one dynamic loader does, read from its own bytes. Vendors backport features, so a string in the file
// decides wherever there is one, and the release number only where there is none.
#pragma once

#include <string>

#include "elf/elf_file.h"
#include "system/file_system.h"

namespace ldproof {

struct LoaderProfile {
  std::string path;
  Architecture architecture;
  bool is_musl = false;
  int minor = 0;  // 36 for glibc 2.36
  Strings default_folders;
  std::string lib_token;  // $LIB
  std::string cache_path;
  std::string preload_path;

  bool has_hwcaps_folders = false;
  bool has_legacy_folders = false;
  bool names_x86_platforms = false;
  bool has_tls_tunable = false;
  bool sorts_depth_first = false;
  bool refuses_pie = false;
  bool checks_kernel_note = false;
  bool checks_machine_first = false;  // before the byte order
  bool skips_file_as_folder = false;
  bool refuses_executable_stack = false;
  bool asserts_on_lost_versions = false;
  bool checks_relr_version = false;
  bool checks_cpu_level = false;
  bool stops_at_named_file = false;    // a versioned lookup goes no further than the file that it names
  bool shares_protected_data = false;  // a library uses the program's copy of its protected variable
};

LoaderProfile read_loader_profile(const FileSystem& files, const ElfFile& loader, const std::string& path);

// The loader that would serve a library, which names none itself; empty if the root has none.
std::string default_interpreter(const FileSystem& files, const ElfFile& library);

}  // namespace ldproof
