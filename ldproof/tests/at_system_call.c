// usage: at_system_call NUMBER ACTION PROGRAM ARGUMENT...
// Holds the program at its NUMBERth system call while the shell runs ACTION. Exits with 99 if it made fewer.
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char** words) {
  pid_t child = count > 3 ? fork() : -1;
  if (!child) {
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    execv(words[3], words + 3);
    _exit(98);
  }
  int status = 0;
  // Each call stops twice: on the way in and on the way out.
  for (int stops = 2 * atoi(words[1]); waitpid(child, &status, 0) > 0 && stops; --stops) {
    if (!WIFSTOPPED(status)) return 99;
    ptrace(PTRACE_SYSCALL, child, 0, 0);
  }
  if (!WIFSTOPPED(status)) return 99;
  if (system(words[2]) != 0 || ptrace(PTRACE_DETACH, child, 0, 0) != 0) return 97;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
