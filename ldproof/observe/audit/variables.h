// Finds what ldproof added to an environment, and takes it out for a program that must run without it.
#pragma once

#include "observe/audit/log.h"

namespace ldproof::audit {

// The entry that sets a variable, given as "NAME=", or null.
inline char* find_variable(char* const* variables, const char* name) {
  for (; variables && *variables; ++variables)
    if (after(*variables, name)) return *variables;
  return nullptr;
}

inline const char* own_module() { return const_cast<const char*>(settings.module_path); }

inline const char* end_of_element(const char* at) {
  while (*at && *at != ':') ++at;
  return at;
}

// Under a nested `run`, the other one's additions count too.
inline bool is_ldproofs(const char* element) {
  for (const char *at = element, *end = end_of_element(at); at != end; ++at)
    if (after(at, LDPROOF_MODULE_NAME) || after(at, LDPROOF_MEMORY_MARK)) return true;
  return after(element, LDPROOF_TLS_SETTING);
}

// Calls `visit` with each element of a list that colons separate.
template <class Visit>
void for_each_element(const char* entry, const Visit& visit) {
  while (*entry != '=') ++entry;
  for (; *entry; entry = end_of_element(entry)) visit(++entry);
}

// Calls `use` with the variables as they would be without ldproof. The copy lies on the stack, since the
// child of a vfork could not give other memory back.
template <class Use>
__attribute__((noinline)) long with_own_variables(char* const* variables, const Use& use) {
  auto is_touched = [](const char* entry) {
    return after(entry, "LD_AUDIT=") || after(entry, "GLIBC_TUNABLES=");
  };
  size_t count = 0, size = 0;
  for (; variables[count]; ++count)
    if (is_touched(variables[count])) size += length(variables[count]) + 1;
  auto** copy = static_cast<char**>(__builtin_alloca((count + 1) * sizeof(char*) + size));
  char** next = copy;
  char* text = reinterpret_cast<char*>(copy + count + 1);
  for (size_t i = 0; i < count; ++i) {
    if (!is_touched(variables[i])) {
      *next++ = variables[i];
      continue;
    }
    char* entry = text;
    for (const char* at = variables[i]; *at != '='; ++at) *text++ = *at;
    char separator = '=';
    for_each_element(variables[i], [&](const char* element) {
      if (is_ldproofs(element)) return;
      *text++ = separator;
      separator = ':';
      for (const char* end = end_of_element(element); element != end; ++element) *text++ = *element;
    });
    *text++ = 0;
    if (separator == ':') *next++ = entry;
  }
  *next = nullptr;
  return use(copy);
}

}  // namespace ldproof::audit
