// The one door for untrusted binary input: a view whose every read is checked.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace ldproof {

class Bytes {
 public:
  Bytes() = default;
  // `file` and `what` name the bytes in errors, and must outlive the view.
  Bytes(std::string_view data, std::string_view file, const char* what = "the file", bool big_endian = false)
      : data_(data),
        file_(file),
        what_(what),
        swap_(big_endian != (std::endian::native == std::endian::big)) {}

  size_t size() const { return data_.size(); }
  bool empty() const { return data_.empty(); }
  std::string_view view() const { return data_; }
  // Subtracts instead of adding, because `at + length` can wrap.
  bool holds(uint64_t at, uint64_t length) const { return at <= size() && length <= size() - at; }

  [[gnu::always_inline]] uint8_t u8(uint64_t at) const { return read<uint8_t>(at); }
  [[gnu::always_inline]] uint16_t u16(uint64_t at) const {
    return swap_ ? __builtin_bswap16(read<uint16_t>(at)) : read<uint16_t>(at);
  }
  [[gnu::always_inline]] uint32_t u32(uint64_t at) const {
    return swap_ ? __builtin_bswap32(read<uint32_t>(at)) : read<uint32_t>(at);
  }
  [[gnu::always_inline]] uint64_t u64(uint64_t at) const {
    return swap_ ? __builtin_bswap64(read<uint64_t>(at)) : read<uint64_t>(at);
  }
  [[gnu::always_inline]] uint64_t word(uint64_t at, bool is64) const { return is64 ? u64(at) : u32(at); }

  // Any offset will do: a prefetch never faults. Unless inlined, gcc drops the call as having no effect.
  [[gnu::always_inline]] void prefetch(uint64_t at) const {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(data_.data()) + at));
  }

  Bytes slice(uint64_t at, uint64_t length, const char* what) const {
    if (!holds(at, length)) past_the_end(what, at);
    Bytes part = *this;
    part.data_ = {data_.data() + at, length};
    part.origin_ += at;
    part.what_ = what;
    return part;
  }
  Bytes from(uint64_t at, const char* what) const { return slice(at, at <= size() ? size() - at : 0, what); }

  // The NUL-terminated string at an offset.
  std::string_view string(uint64_t at) const {
    size_t end = at < size() ? data_.find('\0', at) : data_.npos;
    if (end == data_.npos) past_the_end("a string", at);
    return {data_.data() + at, end - at};
  }

  // Throws Malformed.
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  template <class T>
  [[gnu::always_inline]] T read(uint64_t at) const {
    if (!holds(at, sizeof(T))) [[unlikely]]
      past_the_end("a field", at);
    T value;
    std::memcpy(&value, data_.data() + at, sizeof(T));
    return value;
  }
  [[noreturn]] void past_the_end(const char* what, uint64_t at) const;

  std::string_view data_;
  std::string_view file_;
  const char* what_ = "an absent table";
  uint64_t origin_ = 0;
  bool swap_ = false;
};

}  // namespace ldproof
