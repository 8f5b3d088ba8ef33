// The LD_AUDIT module: see rtld-audit(7). It only logs; every decision is left to the loader.
// There is no la_symbind, which would slow each binding and still miss most of them.
#include "observe/audit/hooks.h"
#include "observe/audit/static_tls.h"

// The compiler may call this to clear a struct, even in freestanding code. `volatile` keeps the loop from
// becoming such a call itself.
extern "C" __attribute__((visibility("hidden"))) void* memset(void* start, int value, size_t size) noexcept {
  for (auto* at = static_cast<volatile char*>(start); size; --size) *at++ = static_cast<char>(value);
  return start;
}

namespace ldproof::audit {
namespace {

const link_map* program;
bool libraries_started, exiting;
// The last candidate that the loader tried. Only touched under its lock.
unsigned candidate_hash, candidate_kind;

const link_map* map_of(const uintptr_t* cookie) { return reinterpret_cast<const link_map*>(*cookie); }

// glibc passes main's arguments to each initialiser.
__attribute__((constructor)) void start(int count, char** arguments, char** variables) {
  startup = {arguments, variables, "", 0};
  char** end = variables;
  while (*end) ++end;
  // Variables that the loader removed leave further nulls before the auxiliary vector.
  while (!*end) ++end;
  for (const auto* entry = reinterpret_cast<const Elf64_auxv_t*>(end); entry->a_type != AT_NULL; ++entry) {
    if (entry->a_type == AT_PAGESZ) page_size = entry->a_un.a_val;
    if (entry->a_type == AT_EXECFN) startup.program = reinterpret_cast<const char*>(entry->a_un.a_val);
  }
  if (count > kMostArguments) count = kMostArguments;
  PathBuffer own, cwd;
  Message message(Record::kStart, call(SYS_getppid), count);
  message.add(*own.own_program() ? own.text : startup.program).add(cwd.working_directory());
  for (int i = 0; i < count; ++i) message.add(arguments[i]);
  message.add_variables(variables).send();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

unsigned la_version(unsigned version) { return version; }

char* la_objsearch(const char* name, uintptr_t* cookie, unsigned kind) {
  candidate_hash = hash(name);
  candidate_kind = kind;
  PathBuffer cwd;
  if (kind == LA_SER_ORIG)
    Message(Record::kRequest).add(name).add(map_of(cookie)->l_name).add(cwd.working_directory()).send();
  return const_cast<char*>(name);
}

unsigned la_objopen(link_map* map, Lmid_t space, uintptr_t*) {
  Message(Record::kOpen, static_cast<int64_t>(map->l_addr),
          hash(map->l_name) == candidate_hash ? candidate_kind : 0, space)
      .add(map->l_name)
      .send();
  if (!program) {
    program = map;
    // A program that refers to `environ` holds the copy that counts.
    LoadedSymbols symbols(map);
    uintptr_t copy = symbols.address_of("__environ");
    program_environ = reinterpret_cast<char***>(copy ? copy : symbols.address_of("environ"));
    return 0;
  }
  if (!libraries_started) make_room_for_tls(map->l_name);
  const char* name = last_component(map->l_name);
  if (settings.hooks_calls && space == LM_ID_BASE && map->l_addr &&
      (equal(name, "libc.so.6") || equal(name, "libdl.so.2")))
    install_hooks(map);
  return 0;
}

unsigned la_objclose(uintptr_t* cookie) {
  // At exit the program is closed first; what follows is no dlclose.
  exiting |= map_of(cookie) == program;
  if (!exiting)
    Message(Record::kClose, static_cast<int64_t>(map_of(cookie)->l_addr)).add(map_of(cookie)->l_name).send();
  return 0;
}

void la_activity(uintptr_t*, unsigned kind) {
  if (kind != LA_ACT_CONSISTENT || exiting) return;
  libraries_started = true;
  Message(Record::kConsistent).send();
}

void la_preinit(uintptr_t*) { Message(Record::kMain).send(); }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace ldproof::audit
