// The record that rpm keeps of one package. Any accessor may throw Malformed.
#pragma once

#include <string>
#include <vector>

#include "elf/bytes.h"

namespace ldproof {

// Big-endian entries of (tag, type, offset, count), then their data.
class RpmHeader {
 public:
  enum Tag : uint32_t {
    kName = 1000,
    kVersion = 1001,
    kRelease = 1002,
    kDigests = 1035,
    kFolderIndexes = 1116,
    kFileNames = 1117,
    kFolders = 1118,
    kDigestAlgorithm = 5011
  };

  explicit RpmHeader(std::string_view blob) {
    Bytes bytes(blob, "the rpm database", "a header", true);
    entries_ = bytes.slice(8, 16 * uint64_t{bytes.u32(0)}, "the entries");
    data_ = bytes.from(8 + entries_.size(), "the data");
  }

  uint32_t number(Tag tag, uint32_t index = 0) const {
    Bytes values = find(tag, index);
    return values.empty() ? 0 : values.u32(4 * uint64_t{index});
  }

  std::string text(Tag tag, uint32_t index = 0) const {
    Bytes values = find(tag, index);
    if (values.empty()) return "";
    size_t at = 0;
    while (index--) at += values.string(at).size() + 1;
    return std::string(values.string(at));
  }

  std::vector<std::string_view> texts(Tag tag) const {
    std::vector<std::string_view> all;
    Bytes values = find(tag, 0);
    for (size_t at = 0, count = count_of(tag); all.size() < count; at += all.back().size() + 1)
      all.push_back(values.string(at));
    return all;
  }

 private:
  uint32_t count_of(Tag tag) const {
    for (size_t at = 0; at < entries_.size(); at += 16)
      if (entries_.u32(at) == tag) return entries_.u32(at + 12);
    return 0;
  }

  Bytes find(Tag tag, uint32_t index) const {
    for (size_t at = 0; at < entries_.size(); at += 16)
      if (entries_.u32(at) == tag && index < entries_.u32(at + 12))
        return data_.from(entries_.u32(at + 8), "a value");
    return {};
  }

  Bytes entries_, data_;
};

}  // namespace ldproof
