#include "logs/line_splitter.h"

#include "base/text.h"

namespace ldproof {

void LineSplitter::feed(std::string_view bytes) {
  if (encoding_ == Encoding::kUtf8) return split_text(bytes);
  undecoded_ += bytes;
  if (encoding_ != Encoding::kUndecided || undecoded_.size() >= 4) decode_pending();
}

void LineSplitter::decode_pending() {
  if (encoding_ == Encoding::kUndecided) {
    std::string start = undecoded_.substr(0, 4);
    if (start.starts_with("\xef\xbb\xbf") || decode_text(start) == start) {
      encoding_ = Encoding::kUtf8;
      return split_text(decode_text(undecoded_));
    }
    encoding_ = start[0] == '\xfe' || !start[0] ? Encoding::kUtf16Big : Encoding::kUtf16Little;
    if (start.starts_with("\xfe\xff") || start.starts_with("\xff\xfe")) undecoded_.erase(0, 2);
  }
  bool is_big = encoding_ == Encoding::kUtf16Big;
  // Half a unit, or half a surrogate pair, waits for the next piece.
  size_t whole = undecoded_.size() & ~size_t{1};
  if (whole && (undecoded_[whole - (is_big ? 2 : 1)] & 0xfc) == 0xd8) whole -= 2;
  split_text(decode_text((is_big ? "\xfe\xff" : "\xff\xfe") + undecoded_.substr(0, whole)));
  undecoded_.erase(0, whole);
}

void LineSplitter::split_text(std::string_view text) {
  while (!text.empty()) {
    std::string_view part = text.substr(0, kLongestLine - line_.size());
    part = part.substr(0, part.find('\n'));
    part = part.substr(0, part.find('\r'));  // progress bars end their lines with this alone
    line_ += part;
    text.remove_prefix(part.size());
    if (line_.size() == kLongestLine) {
      size_t space = line_.rfind(' '),
             cut = space == line_.npos || space < kLongestLine / 2 ? line_.size() : space + 1;
      visit_(std::string_view(line_).substr(0, cut), number_);
      line_.erase(0, cut);
    } else if (!text.empty()) {
      if (!line_.empty()) visit_(line_, number_);
      line_.clear();
      number_ += text[0] == '\n';
      text.remove_prefix(1);
    }
  }
}

uint64_t LineSplitter::finish() {
  if (encoding_ == Encoding::kUndecided) decode_pending();
  if (line_.empty()) return number_ - 1;
  visit_(line_, number_);
  return number_;
}

}  // namespace ldproof
