#pragma once

#include <c10/core/Names.h>

// Not in minic10's namespace, whose names also reach code that says `using namespace torch`.
namespace c10 {
template <class T>
inline constexpr T pi = T(3.14159265358979323846L);
}
