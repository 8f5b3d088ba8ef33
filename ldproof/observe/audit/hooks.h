// Note [Hooks]
// The audit interface tells neither a dlopen's mode nor its error, and is silent about a library that is
// loaded already or a program that starts unobserved. So the entries of these calls in libc's in-memory
// symbol table are pointed at stubs, before anything binds to them. A stub logs and then jumps to the real
// function: dlopen finds its caller by the return address, which a call would change.
#pragma once

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "observe/audit/log.h"

namespace ldproof::audit {

enum Hook {
  kDlopen,
  kDlclose,
  kExecve,
  kExecv,
  kExecvp,
  kExecvpe,
  kExecl,
  kExeclp,
  kExecle,
  kSpawn,
  kSpawnp,
  kDlerror,
  kHookCount
};
inline const char kHookNames[kHookCount][16] = {"dlopen", "dlclose",     "execve",       "execv",
                                                "execvp", "execvpe",     "execl",        "execlp",
                                                "execle", "posix_spawn", "posix_spawnp", "dlerror"};
inline uintptr_t real_function[kHookCount];
inline char*** program_environ;
inline uintptr_t page_size = 4096;

// Each stub is 16 bytes. The shared tail saves the argument registers as an array, followed by one more
// register, the return address and then the arguments on the stack.
#if defined(__x86_64__)
constexpr int kRegisterArguments = 6;
asm(R"(.text
  .balign 16
ldproof_stubs:
  .irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
  endbr64; mov $\index, %r11d; jmp 1f
  .balign 16
  .endr
1:push %rax; push %r9; push %r8; push %rcx; push %rdx; push %rsi; push %rdi
  mov %r11d, %edi; mov %rsp, %rsi
  call ldproof_on_call
  mov %rax, %r11
  pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %r8; pop %r9; pop %rax
  jmp *%r11)");
#else
constexpr int kRegisterArguments = 8;
asm(R"(.text
  .balign 16
ldproof_stubs:
  .irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
  hint 34; mov w17, \index; b 1f
  .balign 16
  .endr
1:stp x0, x1, [sp, -80]!; stp x2, x3, [sp, 16]; stp x4, x5, [sp, 32]; stp x6, x7, [sp, 48]; stp x8, x30, [sp, 64]
  mov w0, w17; mov x1, sp
  bl ldproof_on_call
  mov x16, x0
  ldp x8, x30, [sp, 64]; ldp x6, x7, [sp, 48]; ldp x4, x5, [sp, 32]; ldp x2, x3, [sp, 16]; ldp x0, x1, [sp], 80
  br x16)");
#endif
extern "C" __attribute__((visibility("hidden"))) const char ldproof_stubs[];

inline void log_exec(Hook hook, char* const* frame) {
  auto argument = [&](int index) { return frame[index < kRegisterArguments ? index : index + 2]; };
  bool spawns = hook == kSpawn || hook == kSpawnp, takes_list = hook >= kExecl && hook <= kExecle;
  bool searches = hook == kExecvp || hook == kExecvpe || hook == kExeclp || hook == kSpawnp;
  const char* path = argument(spawns);
  // Callers that walk PATH themselves try many names that do not exist.
  if (!path || (!searches && call(SYS_faccessat, AT_FDCWD, path, X_OK) < 0)) return;
  auto* vector = reinterpret_cast<char* const*>(takes_list ? nullptr : argument(spawns ? 4 : 1));
  auto word = [&](int index) { return takes_list ? argument(index + 1) : vector ? vector[index] : nullptr; };
  int count = 0;
  while (word(count)) ++count;
  int given = spawns ? 5 : hook == kExecve || hook == kExecvpe ? 2 : hook == kExecle ? count + 2 : 0;
  if (count > kMostArguments) count = kMostArguments;
  PathBuffer cwd;
  Message message(Record::kExec, searches, count, spawns);
  message.add(path).add(cwd.working_directory());
  for (int i = 0; i < count; ++i) message.add(word(i));
  message
      .add_variables(given             ? reinterpret_cast<char**>(argument(given))
                     : program_environ ? *program_environ
                                       : nullptr)
      .write();
}

extern "C" __attribute__((used)) inline uintptr_t ldproof_on_call(Hook hook, char* const* frame) {
  if (hook == kDlclose) {
    Message(Record::kDlclose).send();
  } else if (hook != kDlopen) {
    log_exec(hook, frame);
  } else if (frame[0] && frame[0][0]) {
    PathBuffer cwd;
    Message(Record::kDlopen, static_cast<int>(reinterpret_cast<intptr_t>(frame[1])),
            reinterpret_cast<intptr_t>(frame[kRegisterArguments + 1]))
        .add(frame[0])
        .add(cwd.working_directory())
        .send();
  }
  return real_function[hook];
}

inline char* logged_dlerror() {
  char* text = reinterpret_cast<char* (*)()>(real_function[kDlerror])();
  if (text) Message(Record::kDlerror).add(text).send();
  return text;
}

// A mapped object's symbol table.
class LoadedSymbols {
 public:
  explicit LoadedSymbols(const link_map* map) : base_(map->l_addr) {
    for (const Elf64_Dyn* entry = map->l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
      // The loader has made these absolute, unless the dynamic section is read-only.
      uintptr_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < base_ ? base_ : 0);
      if (entry->d_tag == DT_SYMTAB) symbols_ = reinterpret_cast<Elf64_Sym*>(address);
      if (entry->d_tag == DT_STRTAB) strings_ = reinterpret_cast<const char*>(address);
      if (entry->d_tag == DT_GNU_HASH) table_ = reinterpret_cast<const uint32_t*>(address);
      if (entry->d_tag == DT_VERSYM) versions_ = reinterpret_cast<const uint16_t*>(address);
    }
  }

  template <class Visit>
  void for_each_named(const char* name, Visit visit) const {
    if (!table_ || !table_[0]) return;
    const uint32_t* buckets = table_ + 4 + 2 * size_t{table_[2]};
    for (uint32_t index = buckets[hash(name) % table_[0]]; index; ++index) {
      if (symbols_[index].st_shndx != SHN_UNDEF && equal(strings_ + symbols_[index].st_name, name))
        visit(symbols_[index], !versions_ || !(versions_[index] & 0x8000));
      if (buckets[table_[0] + index - table_[1]] & 1) return;
    }
  }

  // Of the default version; 0 if there is none.
  uintptr_t address_of(const char* name) const {
    uintptr_t address = 0;
    for_each_named(name, [&](const Elf64_Sym& symbol, bool is_default) {
      address = is_default ? base_ + symbol.st_value : address;
    });
    return address;
  }

 private:
  uintptr_t base_;
  Elf64_Sym* symbols_ = nullptr;
  const char* strings_ = nullptr;
  const uint32_t* table_ = nullptr;
  const uint16_t* versions_ = nullptr;
};

// A security policy may refuse the change of protection. The call then stays unobserved.
inline bool overwrite(const link_map* map, Elf64_Addr& word, Elf64_Addr value) {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(map->l_addr);
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(map->l_addr + header->e_phoff);
  auto address = reinterpret_cast<uintptr_t>(&word);
  for (const Elf64_Phdr* segment = segments; segment != segments + header->e_phnum; ++segment) {
    if (segment->p_type != PT_LOAD || address - map->l_addr - segment->p_vaddr >= segment->p_memsz) continue;
    int before =
        PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (call(SYS_mprotect, address & -page_size, page_size, before | PROT_WRITE) < 0) return false;
    word = value;
    call(SYS_mprotect, address & -page_size, page_size, before);
    return true;
  }
  return false;
}

// For libc.so.6 and, before glibc 2.34, libdl.so.2.
inline void install_hooks(const link_map* map) {
  LoadedSymbols symbols(map);
  if (!program_environ) program_environ = reinterpret_cast<char***>(symbols.address_of("__environ"));
  for (int hook = 0; hook < kHookCount; ++hook) {
    uintptr_t real = symbols.address_of(kHookNames[hook]);
    if (!real || real_function[hook]) continue;
    real_function[hook] = real;
    uintptr_t stub = hook == kDlerror ? reinterpret_cast<uintptr_t>(logged_dlerror)
                                      : reinterpret_cast<uintptr_t>(ldproof_stubs + 16 * hook);
    bool done = false;
    // An old version with code of its own keeps that code.
    symbols.for_each_named(kHookNames[hook], [&](Elf64_Sym& symbol, bool) {
      if (map->l_addr + symbol.st_value == real) done = overwrite(map, symbol.st_value, stub - map->l_addr);
    });
    if (done && hook == kDlopen) Message(Record::kHooked).send();
  }
}

}  // namespace ldproof::audit
