// Note [Static TLS under audit]
// With any auditor, glibc sizes static TLS before the start-up libraries are loaded, so they use up the small
// reserve that is meant for dlopen, and a large block does not fit at all. ldproof therefore raises
// glibc.rtld.optional_static_tls by the blocks of the libraries that it predicts. A child may need more than
// its parent did; the module then runs that program again with a larger value, before any of its code has
// run.
#pragma once

#include <elf.h>

#include "observe/audit/log.h"

namespace ldproof::audit {

struct Startup {
  char** arguments;
  char** variables;
  const char* program;  // as given to execve
  int64_t tls_total;
};
inline Startup startup;

inline bool read_elf_header(long file, Elf64_Ehdr& header) {
  return call(SYS_pread64, file, &header, sizeof header, 0) == sizeof header &&
         after(reinterpret_cast<char*>(header.e_ident), ELFMAG);
}

inline int64_t tls_block_of(const char* path) {
  long file = call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  Elf64_Ehdr header = {};
  Elf64_Phdr segments[24];
  long size =
      read_elf_header(file, header) ? call(SYS_pread64, file, segments, sizeof segments, header.e_phoff) : 0;
  call(SYS_close, file);
  for (long i = 0; i < header.e_phnum && i < size / static_cast<long>(sizeof *segments); ++i)
    if (segments[i].p_type == PT_TLS && segments[i].p_align)
      return (segments[i].p_memsz + segments[i].p_align - 1) & -segments[i].p_align;
  return 0;
}

// The value in force, or -1 if the last setting is not ours.
inline int64_t granted_tls(const char* tunables) {
  int64_t value = -1;
  for (const char* at = tunables; *at; ++at) {
    if (after(at, "glibc.rtld.optional_static_tls=")) value = -1;
    const char* digit = after(at, LDPROOF_TLS_SETTING);
    for (value = digit ? 0 : value; digit && *digit && *digit != ':'; ++digit)
      value = value * 16 + (*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
  }
  return value;
}

inline void restart_with(char** variable, int64_t value) {
  static char text[2048];
  PathBuffer own;
  // Under `ld.so PROGRAM` the arguments are no longer those that the kernel got.
  if (length(*variable) > sizeof text - 64 || after(last_component(own.own_program()), "ld-")) return;
  char* end = text;
  for (const char* at = *variable; *at; ++at) *end++ = *at;
  for (const char* at = ":" LDPROOF_TLS_SETTING; *at; ++at) *end++ = *at;
  for (int shift = 36; shift >= 0; shift -= 4) *end++ = "0123456789abcdef"[value >> shift & 15];
  // A script's interpreter has its arguments rewritten already, so it is run directly.
  Elf64_Ehdr header = {};
  long file = call(SYS_openat, AT_FDCWD, startup.program, O_RDONLY | O_CLOEXEC);
  bool is_binary = file >= 0 && read_elf_header(file, header);
  if (file >= 0) call(SYS_close, file);
  Message(Record::kRestart).send();
  char* before = *variable;
  *variable = text;
  call(SYS_execve, is_binary ? startup.program : own.text, startup.arguments, startup.variables);
  *variable = before;
}

inline void make_room_for_tls(const char* library) {
  constexpr int64_t kFixedReserve = 1152;
  if (!settings.can_tune_tls || (startup.tls_total += tls_block_of(library)) <= kFixedReserve) return;
  for (char** variable = startup.variables; *variable; ++variable) {
    int64_t granted = after(*variable, "GLIBC_TUNABLES=") ? granted_tls(*variable) : -1;
    if (granted >= 0 && startup.tls_total > granted + kFixedReserve)
      restart_with(variable, settings.tls_base + startup.tls_total);
  }
}

}  // namespace ldproof::audit
