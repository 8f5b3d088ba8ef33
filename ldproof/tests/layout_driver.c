// The body of every random layout's program. It makes the dlopen calls in its arguments (NAME MODE CALLER...)
// and prints what the real loader did. It uses no headers, so that one source serves every libc and CPU.
typedef unsigned long Word;

struct Segment {
  unsigned type, flags;
  Word offset, address, rest[4];
};
struct Object {
  Word base;
  const char* name;
  const struct Segment* segments;
  unsigned short segment_count;
};
// Written by elf_writer.py.
struct Probes {
  Word opener, count;
  struct {
    Word is_call, at;
  } references[];
};

int dl_iterate_phdr(int (*)(struct Object*, Word, void*), void*);
int dlinfo(void*, int, void*);
char* dlerror(void);
int dprintf(int, const char*, ...);
int atoi(const char*);
int fork(void);
int wait(int*);
void* mmap(void*, Word, int, int, int, long);
void* signal(int, void (*)(int));
void _exit(int);
int __libc_start_main(int (*)(int, char**), int, char**, void*, void*, void*, void*);

enum { kProbeSegment = 0x6c647072, kMostObjects = 256, kLinkMap = 2, kSegmentationFault = 11 };

static struct {
  Word base;
  const char* name;
  const struct Probes* probes;
} objects[kMostObjects];
static int object_count;

// Shared with the children that try the references.
static volatile struct {
  int object;
  Word reference;
} * next;

static int list_object(struct Object* object, Word size, void* unused) {
  dprintf(1, "object\t%lu\t%s\n", object->base, object->name);
  for (int i = 0; i < object->segment_count; ++i) {
    if (object->segments[i].type != kProbeSegment) continue;
    objects[object_count].base = object->base;
    objects[object_count].name = object->name;
    objects[object_count++].probes = (const struct Probes*)(object->base + object->segments[i].address);
  }
  return 0;
}

static void try_remaining_references(void) {
  signal(kSegmentationFault, _exit);
  for (; next->object < object_count; ++next->object, next->reference = 0) {
    Word base = objects[next->object].base;
    const struct Probes* probes = objects[next->object].probes;
    while (next->reference < probes->count) {
      Word i = next->reference++, at = base + probes->references[i].at;
      dprintf(1, "bound\t%lu\t%lu\t%lu\n", base, i,
              probes->references[i].is_call ? ((Word(*)(void))at)() : *(Word*)at);
    }
  }
  _exit(0);
}

// Calls are made in a child: the parent's lazy slots stay unbound, and it survives those that cannot be
// bound.
static void print_state(void) {
  dprintf(1, "state\n");
  object_count = 0;
  dl_iterate_phdr(list_object, 0);
  for (next->object = 0, next->reference = 0; next->object < object_count; wait(0))
    if (!fork()) try_remaining_references();
}

static int drive(int argc, char** argv) {
  next = mmap(0, sizeof *next, /* read, write */ 3, /* shared, anonymous */ 0x21, -1, 0);
  print_state();
  for (int i = 1; i + 2 < argc; i += 3) {
    int caller = atoi(argv[i + 2]) % object_count;
    dprintf(1, "dlopen\t%s\n", caller ? objects[caller].name : "");
    void* (*open)(const char*, int) = (void*)(objects[caller].base + objects[caller].probes->opener);
    void* handle = open(argv[i], atoi(argv[i + 1]));
    const char* error = dlerror();
    struct Object* opened = 0;  // a link map starts with the same two fields
    if (handle) dlinfo(handle, kLinkMap, &opened);
    dprintf(1, "result\t%s\t%s\n", opened ? opened->name : "", error ? error : "");
    print_state();
  }
  _exit(0);
  return 0;
}

void driver_start(Word* stack) {
  __libc_start_main(drive, (int)stack[0], (char**)(stack + 1), 0, 0, 0, stack);
}
