#include "packages/rpm_stores.h"

#include <string>

#include "elf/bytes.h"

namespace ldproof {
namespace {

// The layout is that of dbinc/db_page.h in Berkeley DB 5.3.
class BerkeleyHash {
 public:
  BerkeleyHash(std::string_view content, std::string_view file) : bytes_(content, file) {
    constexpr uint32_t kMagic = 0x061561;
    if (bytes_.u32(12) != kMagic) bytes_ = Bytes(content, file, "the file", true);
    if (bytes_.u32(12) != kMagic || bytes_.u8(kType) != kMetaPage)
      bytes_.fail("it is no Berkeley DB hash table");
    page_size_ = bytes_.u32(20);
    if (page_size_ < 512 || !std::has_single_bit(page_size_)) bytes_.fail("its page size is impossible");
    pages_left_ = bytes_.size() / page_size_;
  }

  // Every bucket page is visited, so the hash function is not needed.
  void for_each_value(const RpmHeaderVisitor& visit) {
    constexpr uint8_t kInPage = 1, kOffPage = 3;
    for (uint64_t number = 1, last = bytes_.u32(32); number <= last; ++number) {
      Bytes bucket = page(number);
      if (bucket.u8(kType) != kBucketPage && bucket.u8(kType) != kUnsortedBucketPage) continue;
      // Keys and values alternate, and fill the page from its end.
      for (size_t i = 1; i < bucket.u16(kEntries); i += 2) {
        uint64_t start = bucket.u16(kHeaderSize + 2 * i), end = bucket.u16(kHeaderSize + 2 * (i - 1));
        Bytes item = bucket.slice(start, end - start, "an item");
        if (item.u8(0) == kOffPage) visit(overflow_chain(item.u32(4)));
        // One small record holds the highest header number.
        if (item.u8(0) == kInPage && item.size() > 16) visit(item.view().substr(1));
      }
    }
  }

 private:
  static constexpr size_t kNext = 16, kEntries = 20, kLength = 22, kType = 25, kHeaderSize = 26;
  static constexpr uint8_t kUnsortedBucketPage = 2, kOverflowPage = 7, kMetaPage = 8, kBucketPage = 13;

  Bytes page(uint64_t number) const { return bytes_.slice(number * page_size_, page_size_, "a page"); }

  std::string overflow_chain(uint32_t number) {
    std::string value;
    while (number) {
      Bytes part = page(number);
      if (part.u8(kType) != kOverflowPage || !pages_left_--) bytes_.fail("a chain of pages is broken");
      value += part.slice(kHeaderSize, part.u16(kLength), "a value").view();
      number = part.u32(kNext);
    }
    return value;
  }

  Bytes bytes_;
  uint64_t page_size_ = 0;
  uint64_t pages_left_ = 0;  // no page is in two chains
};

}  // namespace

void read_berkeley_store(std::string_view content, std::string_view file, const RpmHeaderVisitor& visit) {
  BerkeleyHash(content, file).for_each_value(visit);
}

// The layout is that of lib/backend/ndb/rpmpkg.c in rpm.
void read_ndb_store(std::string_view content, std::string_view file, const RpmHeaderVisitor& visit) {
  constexpr uint64_t kPage = 4096, kHeader = 32, kSlot = 16, kBlock = 16;
  Bytes bytes(content, file);
  if (!content.starts_with("RpmP") || bytes.u32(4) != 0) bytes.fail("it is no ndb file of a known version");
  Bytes slots = bytes.slice(0, bytes.u32(12) * kPage, "the slots");
  uint64_t total = 0;
  for (uint64_t at = kHeader; at < slots.size(); at += kSlot) {
    uint64_t first_block = slots.u32(at + 8);
    if (!first_block) continue;
    Bytes blob = bytes.from(first_block * kBlock, "a package");
    if (!blob.view().starts_with("BlbS") || (total += blob.u32(12)) > bytes.size())
      bytes.fail("a slot leads to no package");
    visit(blob.slice(kBlock, blob.u32(12), "a header").view());
  }
}

}  // namespace ldproof
