// The little that the module needs in place of a libc.
#pragma once

#include <stddef.h>
#include <sys/syscall.h>

namespace ldproof::audit {

inline long raw_call(long number, long a, long b, long c, long d) {
#if defined(__x86_64__)
  register long r10 asm("r10") = d;
  asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
  return number;
#else
  register long x8 asm("x8") = number, x0 asm("x0") = a, x1 asm("x1") = b, x2 asm("x2") = c, x3 asm("x3") = d;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#endif
}

// Returns -errno on failure, and leaves the program's errno alone.
template <class A = long, class B = long, class C = long, class D = long>
long call(long number, A a = 0, B b = 0, C c = 0, D d = 0) {
  return raw_call(number, (long)a, (long)b, (long)c, (long)d);
}

inline size_t length(const char* text) {
  size_t size = 0;
  while (text[size]) ++size;
  return size;
}

// What follows the prefix, or null.
inline const char* after(const char* text, const char* prefix) {
  while (*prefix)
    if (*text++ != *prefix++) return nullptr;
  return text;
}

inline bool equal(const char* a, const char* b) { return (a = after(a, b)) && !*a; }

inline const char* last_component(const char* path) {
  for (const char* at = path; *at; ++at)
    if (*at == '/') path = at + 1;
  return path;
}

inline unsigned hash(const char* text) {
  unsigned value = 5381;
  while (*text) value = value * 33 + static_cast<unsigned char>(*text++);
  return value;
}

}  // namespace ldproof::audit
