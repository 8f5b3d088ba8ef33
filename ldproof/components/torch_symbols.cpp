#include "components/torch_symbols.h"

#include <zlib.h>

#include <bitset>

#include "elf/demangle.h"
#include "elf/near_miss.h"

extern "C" const char ldproof_torch_symbols[], ldproof_torch_symbols_end[];

namespace ldproof {
namespace {

using ReleaseSet = std::bitset<128>;  // by place in the list of releases

class TorchTable {
 public:
  TorchTable() {
    for (std::string_view line : words({ldproof_torch_symbols, ldproof_torch_symbols_end}, "\n")) {
      std::vector<std::string_view> parts = words(line, " -");
      if (line.starts_with("releases ")) {
        releases.assign(parts.begin() + 1, parts.end());
      } else if (line.starts_with("in ")) {
        add_set(parts);
      } else if (!line.starts_with('#')) {
        for (std::string_view hash : parts)
          sets_by_hash_.emplace_back(parse_number(hash, 16).value_or(0), sets_.size() - 1);
      }
    }
    std::ranges::sort(sets_by_hash_);
  }

  // Null for a name that is not listed.
  const ReleaseSet* exporters_of(std::string_view name) const {
    if (!is_torch_symbol(name)) return nullptr;
    std::string neutral = without_string_abi(demangle(name));
    uint32_t hash = crc32_z(0, reinterpret_cast<const Bytef*>(neutral.data()), neutral.size());
    auto found = std::ranges::lower_bound(sets_by_hash_, std::pair(hash, uint32_t{0}));
    if (found == sets_by_hash_.end() || found->first != hash) return nullptr;
    return &sets_[found->second];
  }

  std::vector<std::string_view> releases;

 private:
  // After the keyword come the first and the last release of each run.
  void add_set(const std::vector<std::string_view>& parts) {
    auto place_of = [&](std::string_view release) {
      return std::ranges::find(releases, release) - releases.begin();
    };
    ReleaseSet& set = sets_.emplace_back();
    for (size_t i = 1; i + 1 < parts.size(); i += 2)
      for (auto place = place_of(parts[i]); place <= place_of(parts[i + 1]); ++place) set.set(place);
  }

  std::vector<ReleaseSet> sets_;
  std::vector<std::pair<uint32_t, uint32_t>> sets_by_hash_;
};

const TorchTable& torch_table() {
  static const TorchTable kTable;
  return kTable;
}

}  // namespace

bool TorchRange::starts_after(std::string_view version) const {
  return !min.empty() && compare_versions(version_prefix(version, 2), min) < 0;
}

bool TorchRange::ends_before(std::string_view version) const {
  return !max.empty() && compare_versions(version_prefix(version, 2), max) > 0;
}

std::string TorchRange::text() const {
  if (is_open()) return "of any known release";
  if (min == max) return min;
  if (min.empty()) return max + " or earlier";
  if (max.empty()) return min + " or later";
  return min + " to " + max;
}

bool is_torch_symbol(std::string_view name) {
  auto starts_with_any = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
  };
  if (!is_mangled(name)) return starts_with_any({"aoti_torch_", "torch_", "THP", "THCP"});
  // Past the letters for a vtable, a nested name or a const member, and past the first name's length.
  name.remove_prefix(std::min(name.find_first_of("123456789"), name.size()));
  if (starts_with_any({"2at", "3c10", "4c10d", "5torch", "6caffe2", "8pybind116detail11type_casterIN2at",
                       "8pybind116detail11type_casterIN3c10"}))
    return true;
  name.remove_prefix(std::min(name.find_first_not_of("0123456789"), name.size()));
  return starts_with_any({"THP", "THCP"});
}

bool is_in_torch_table(std::string_view name) {
  return is_torch_symbol(name) && torch_table().exporters_of(name) != nullptr;
}

std::optional<TorchRange> date_by_torch_symbols(std::span<const std::string_view> names) {
  if (std::ranges::none_of(names, is_torch_symbol)) return std::nullopt;
  const TorchTable& table = torch_table();
  std::optional<ReleaseSet> common;
  for (std::string_view name : names)
    if (const ReleaseSet* exporters = table.exporters_of(name))
      common = common.value_or(*exporters) & *exporters;
  if (!common || common->none()) return std::nullopt;
  size_t first = 0, last = table.releases.size() - 1;
  while (!common->test(first)) ++first;
  while (!common->test(last)) --last;
  TorchRange range;
  if (first > 0) range.min = version_prefix(table.releases[first], 2);
  if (last + 1 < table.releases.size()) range.max = version_prefix(table.releases[last], 2);
  return range;
}

}  // namespace ldproof
