// Logs each program that is about to run, so that one which then stays silent is known as a gap. Where the
// module could not work in it, the program gets the environment that it would have had alone.
#pragma once

#include <errno.h>
#include <sys/shm.h>
#include <unistd.h>

#include "observe/audit/hooks.h"
#include "observe/audit/restart.h"

namespace ldproof::audit {

inline bool is_of_other_machine(const char* path) {
#if defined(__x86_64__)
  constexpr int kOwnMachine = EM_X86_64;
#else
  constexpr int kOwnMachine = EM_AARCH64;
#endif
  Elf32_Ehdr header = {};
  return read_start(path, &header, sizeof header) == sizeof header &&
         after(reinterpret_cast<char*>(header.e_ident), ELFMAG) &&
         (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != kOwnMachine);
}

__attribute__((noinline)) inline Obstacle obstacle_for(const char* path, char* const* variables) {
  const char* modules = find_variable(variables, "LD_AUDIT=");
  if (!modules || !contains(modules, own_module())) return Obstacle::kCleared;
  if (!is_logging()) return Obstacle::kRunIsOver;
  shmid_ds segment = {};
  long error = call(SYS_shmctl, settings.channel_id, IPC_STAT, &segment), user = call(SYS_geteuid);
  // Capabilities that let this process look are lost at the exec.
  if (error == -EACCES || user != call(SYS_getuid) || (!error && user && user != segment.shm_perm.uid))
    return Obstacle::kOtherUser;
  if (error || segment.shm_segsz != sizeof(Channel)) return Obstacle::kNoChannel;
  if (call(SYS_faccessat, AT_FDCWD, own_module(), R_OK) < 0) return Obstacle::kNoModule;
  // With any auditor, glibc's clean-up under valgrind frees memory that malloc never gave out.
  if (find_variable(variables, "VALGRIND_LAUNCHER=")) return Obstacle::kValgrind;
  return contains(path, "/") && is_of_other_machine(path) ? Obstacle::kOtherMachine : Obstacle::kNone;
}

template <class Word>
__attribute__((noinline)) void log_exec(const char* path, bool searches, Obstacle obstacle, long child,
                                        int count, const Word& word, char* const* variables) {
  if (!is_logging()) return;
  if (count > kMostArguments) count = kMostArguments;
  WorkingDirectory cwd;
  write_record({Record::kExec, 2 * static_cast<int>(obstacle) + searches, count, child}, call(SYS_getpid),
               [&](Writer& out) { add_invocation(out, path, cwd.text(), count, word, variables); });
}

// A stub jumps here to end a call that was made in its place.
inline long first_argument(long value) { return value; }

template <class... Arguments>
long call_real(Hook hook, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(real_function[hook])(arguments...);
}

template <class Start>
long start_with(Obstacle obstacle, char* const* variables, const Start& start) {
  if (obstacle == Obstacle::kNone || obstacle == Obstacle::kCleared) return start(variables);
  return with_own_variables(variables, start);
}

inline int count_words(char* const* words) {
  int count = 0;
  while (words && words[count]) ++count;
  return count;
}

// Each of these returns the function that the stub goes on to.

__attribute__((noinline)) inline uintptr_t on_spawn(Hook hook, Frame frame) {
  const char* path = frame[1];
  auto *words = reinterpret_cast<char**>(frame[4]), *variables = reinterpret_cast<char**>(frame[5]);
  if (!path) return real_function[hook];
  Obstacle obstacle = obstacle_for(path, variables);
  pid_t own_place = 0;
  pid_t* child = frame[0] ? reinterpret_cast<pid_t*>(frame[0]) : &own_place;
  long error = start_with(obstacle, variables, [&](char* const* given) {
    return call_real(hook, child, path, frame[2], frame[3], words, given);
  });
  auto word = [&](int index) { return words[index]; };
  if (!error) log_exec(path, hook == kSpawnp, obstacle, *child, count_words(words), word, variables);
  frame[0] = reinterpret_cast<char*>(error);
  return reinterpret_cast<uintptr_t>(first_argument);
}

__attribute__((noinline)) inline uintptr_t on_exec(Hook hook, Frame frame) {
  bool searches = hook == kExecvp || hook == kExecvpe || hook == kExeclp;
  const char* path = frame[0];
  // Callers that walk PATH themselves try many names that do not exist.
  if (!path || (!searches && call(SYS_faccessat, AT_FDCWD, path, X_OK) < 0)) return real_function[hook];
  auto* words = reinterpret_cast<char**>(frame[1]);
  char** variables = program_environ ? *program_environ : nullptr;
  if (hook == kExecve || hook == kExecvpe) variables = reinterpret_cast<char**>(frame[2]);
  if (hook == kExecl || hook == kExeclp || hook == kExecle) {
    int count = 0;
    while (frame[count + 1]) ++count;
    words = static_cast<char**>(__builtin_alloca((count + 1) * sizeof(char*)));
    for (int i = 0; i <= count; ++i) words[i] = frame[i + 1];
    if (hook == kExecle) variables = reinterpret_cast<char**>(frame[count + 2]);
  }
  Obstacle obstacle = obstacle_for(path, variables);
  log_exec(
      path, searches, obstacle, 0, count_words(words), [&](int index) { return words[index]; }, variables);
  bool gives_variables = hook == kExecve || hook == kExecvpe || hook == kExecle;
  long failure = start_with(obstacle, variables, [&](char* const* given) {
    // Only libc knows for certain which `environ` counts.
    if (!gives_variables && given == variables) return call_real(searches ? kExecvp : kExecv, path, words);
    return call_real(searches ? kExecvpe : kExecve, path, words, given);
  });
  write_record({Record::kExecFailed}, call(SYS_getpid), no_strings);
  frame[0] = reinterpret_cast<char*>(failure);
  return reinterpret_cast<uintptr_t>(first_argument);
}

// system and popen start the shell inside libc, so all that can be done is to name the gap.
__attribute__((noinline)) inline uintptr_t on_shell(Hook hook, Frame frame) {
  char** variables = program_environ ? *program_environ : nullptr;
  const char* words[] = {"sh", "-c", frame[0]};
  if (Obstacle obstacle = obstacle_for("", variables); obstacle != Obstacle::kNone && frame[0])
    log_exec(
        "/bin/sh", false, obstacle, -1, 3, [&](int index) { return words[index]; }, variables);
  return real_function[hook];
}

}  // namespace ldproof::audit
