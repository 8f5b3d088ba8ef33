// The child of --probe, which the static ldproof cannot be: it loads one library and calls one function.
// It is linked against no libc and so names no symbol version, which lets any glibc's loader run it.
// Each answer is a NUL-terminated KEY=VALUE on descriptor 3, apart from whatever the library prints.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kAnswers = 3;

void say(const char* key, const char* value) { dprintf(kAnswers, "%s=%s%c", key, value ? value : "", 0); }
void say(const char* key, unsigned long value) { dprintf(kAnswers, "%s=%lu%c", key, value, 0); }

// The letters are those of inspect/probe.cpp.
void call(char shape, void* function) {
  static char text[8192];
  int parts[3] = {}, status = 0;
  switch (shape) {
    case 'r': return say("number", reinterpret_cast<unsigned long (*)()>(function)());
    case 's': return say("text", reinterpret_cast<const char* (*)()>(function)());
    case 'b':
      reinterpret_cast<void (*)(char*, int)>(function)(text, sizeof text - 1);
      return say("text", text);
    case 'm': reinterpret_cast<int (*)(char*, int*)>(function)(text, parts); return say("text", text);
    case 'i': status = reinterpret_cast<int (*)(int*)>(function)(parts); break;
    case '2': status = reinterpret_cast<int (*)(int*, int*)>(function)(parts, parts + 1); break;
    default:
      for (int which = 0; which < 3 && !status; ++which)
        status = reinterpret_cast<int (*)(int, int*)>(function)(which, parts + which);
  }
  if (status) return say("status", status);
  if (shape == 'i') return say("number", parts[0]);
  snprintf(text, sizeof text, shape == '2' ? "%d.%d" : "%d.%d.%d", parts[0], parts[1], parts[2]);
  say("text", text);
}

void copy_maps() {
  char piece[4096];
  dprintf(kAnswers, "maps=");
  int maps = open("/proc/self/maps", O_RDONLY);
  for (ssize_t count;
       (count = read(maps, piece, sizeof piece)) > 0 && write(kAnswers, piece, count) == count;) {
  }
  dprintf(kAnswers, "%c", 0);
}

void probe() {
  // Its dependencies come first and by path, so that they are the files that the process had.
  for (int i = 0;; ++i) {
    char name[32];
    snprintf(name, sizeof name, "LDPROOF_PROBE_%d", i);
    if (!getenv(name)) break;
    dlopen(getenv(name), RTLD_LAZY | RTLD_GLOBAL);
  }
  void* library = dlopen(getenv("LDPROOF_PROBE_FILE"), RTLD_LAZY);
  void* function = library ? dlsym(library, getenv("LDPROOF_PROBE_FUNCTION")) : nullptr;
  if (!function) return say("error", dlerror());
  Dl_info holder = {};
  dladdr(function, &holder);
  say("dladdr", holder.dli_fname);
  say("address", reinterpret_cast<unsigned long>(function));
  copy_maps();
  call(*getenv("LDPROOF_PROBE_SHAPE"), function);
}

}  // namespace

// The entry point. Nothing has called it, so on x86-64 its stack is off by a return address.
extern "C" {
#ifdef __x86_64__
[[gnu::force_align_arg_pointer]]
#endif
void probe_start() {
  probe();
  _exit(0);
}
}
