// Any update of one element as an atomic step. The caller brings the compare-and-swap, so that the CPU's can
// test this too.
#pragma once

#include <c10/cuda/CUDAMacros.h>
#include <minic10/util/Half.h>

MINIC10_BEGIN_NAMESPACE
namespace detail {

/// Stores `update(old)` and returns `old`. An element narrower than 32 bits is swapped within its word, whose
/// first byte is the lowest.
template <class CompareAndSwap, class T, class Update>
C10_DEVICE T update_atomically(T* address, Update update) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  using Bits =
      std::conditional_t<sizeof(T) == 1, uint8_t, std::conditional_t<sizeof(T) == 2, uint16_t, Word>>;
  const size_t place = reinterpret_cast<uintptr_t>(address) % sizeof(Word), shift = 8 * place;
  auto* word = reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - place);
  const Word others = ~(Word{Bits(-1)} << shift);
  // Bits are compared, and not values, since a NaN equals nothing.
  for (Word expected = *word;;) {
    const T old = bit_cast<T>(Bits(expected >> shift));
    const Word found =
        CompareAndSwap()(word, expected, (expected & others) | Word{bit_cast<Bits>(T(update(old)))} << shift);
    if (found == expected) return old;
    expected = found;
  }
}

}  // namespace detail
MINIC10_END_NAMESPACE
