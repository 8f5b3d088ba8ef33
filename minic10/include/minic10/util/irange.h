// `for (auto i : irange(n))` counts in n's own type, and not at all when n is negative.
#pragma once

#include <minic10/util/Macros.h>

#include <cstddef>
#include <iterator>
#include <type_traits>

MINIC10_BEGIN_NAMESPACE

template <class Integer>
struct integer_range {
  struct iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = Integer;
    using difference_type = std::ptrdiff_t;
    using pointer = const Integer*;
    using reference = Integer;

    Integer value;
    constexpr Integer operator*() const { return value; }
    constexpr iterator& operator++() {
      ++value;
      return *this;
    }
    constexpr iterator operator++(int) { return {value++}; }
    constexpr bool operator==(iterator other) const { return value == other.value; }
    constexpr bool operator!=(iterator other) const { return value != other.value; }
  };

  Integer first, last;
  constexpr iterator begin() const { return {first}; }
  constexpr iterator end() const { return {last}; }
};

template <class Begin, class End, class = std::enable_if_t<std::is_integral_v<End>>>
constexpr integer_range<End> irange(Begin begin, End end) {
  const auto first = static_cast<End>(begin);
  return {first, end < first ? first : end};
}

template <class End>
constexpr integer_range<End> irange(End end) {
  return irange(End(), end);
}

MINIC10_END_NAMESPACE
