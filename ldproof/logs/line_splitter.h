// Bytes in pieces of any size to UTF-8 lines of bounded length.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace ldproof {

class LineSplitter {
 public:
  // A longer line arrives as several with one number.
  static constexpr size_t kLongestLine = 16 << 10;
  using Visit = std::function<void(std::string_view line, uint64_t number)>;

  explicit LineSplitter(Visit visit) : visit_(std::move(visit)) {}

  void feed(std::string_view bytes);
  // Returns the number of lines.
  uint64_t finish();

 private:
  enum class Encoding { kUndecided, kUtf8, kUtf16Little, kUtf16Big };

  void decode_pending();
  void split_text(std::string_view text);

  Visit visit_;
  Encoding encoding_ = Encoding::kUndecided;
  std::string undecoded_, line_;
  uint64_t number_ = 1;
};

}  // namespace ldproof
