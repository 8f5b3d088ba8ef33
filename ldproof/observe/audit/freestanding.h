// The little that the module needs in place of a libc.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

namespace ldproof::audit {

inline long raw_call(long number, long a, long b, long c, long d, long e) {
#if defined(__x86_64__)
  register long r10 asm("r10") = d, r8 asm("r8") = e, r9 asm("r9") = 0;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
#else
  register long x8 asm("x8") = number, x0 asm("x0") = a, x1 asm("x1") = b, x2 asm("x2") = c, x3 asm("x3") = d;
  register long x4 asm("x4") = e, x5 asm("x5") = 0;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
#endif
}

// Returns -errno on failure, and leaves the program's errno alone.
template <class A = long, class B = long, class C = long, class D = long, class E = long>
long call(long number, A a = 0, B b = 0, C c = 0, D d = 0, E e = 0) {
  return raw_call(number, (long)a, (long)b, (long)c, (long)d, (long)e);
}

inline uintptr_t page_size = 4096;

// Null on failure.
template <class T>
T* allocate(size_t count) {
  long address =
      call(SYS_mmap, 0, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  return address < 0 ? nullptr : reinterpret_cast<T*>(address);
}

inline int64_t nanoseconds() {
  timespec now = {};
  call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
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

inline bool contains(const char* text, const char* part) {
  for (; *text; ++text)
    if (after(text, part)) return true;
  return false;
}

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
