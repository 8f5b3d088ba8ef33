// Prints the NCCL version that the compiler saw, the one that answers at run time, and the file that holds
// it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <nccl.h>
#include <stdio.h>
#include <string.h>

static void print_version(const char* label, int code) {
  int major_unit = code < 10000 ? 1000 : 10000;  // the encoding widened in 2.9
  printf("%-8s %d.%d.%d\n", label, code / major_unit, code % major_unit / 100, code % 100);
}

static void print_mapped_file(const void* address) {
  char line[4352];
  FILE* maps = fopen("/proc/self/maps", "r");
  while (maps && fgets(line, sizeof line, maps)) {
    void *start, *end;
    if (sscanf(line, "%p-%p", &start, &end) == 2 && start <= address && address < end)
      printf("%-8s %s", "maps", strchr(line, '/'));
  }
  if (maps) fclose(maps);
}

int main(void) {
  int runtime = 0;
  Dl_info holder;
  // The function's address as this program sees it may be a stub of its own, so ask the loader.
  void* function = dlsym(RTLD_NEXT, "ncclGetVersion");
  if (ncclGetVersion(&runtime) != ncclSuccess || !dladdr(function, &holder)) return 1;
  print_version("header", NCCL_VERSION_CODE);
  print_version("runtime", runtime);
  printf("%-8s %s\n", "dladdr", holder.dli_fname);
  print_mapped_file(function);
  return 0;
}
