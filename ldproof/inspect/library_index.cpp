#include "inspect/library_index.h"

#include <span>

#include "base/error.h"
#include "base/path.h"

namespace ldproof {

LibraryIndex::LibraryIndex(const Machine& machine, const ImportGraph& graph, Strings files)
    : machine_(machine), files_(std::move(files)) {
  std::ranges::sort(files_);
  files_.erase(std::unique(files_.begin(), files_.end()), files_.end());
  std::multimap<ptrdiff_t, const std::string*> by_depth;
  for (const std::string& file : files_) by_depth.emplace(std::ranges::count(file, '/'), &file);
  for (auto [depth, file] : by_depth) {
    by_name_[base_name(*file)].push_back(*file);
    by_top_folder_[graph.top_folder(*file)].push_back(*file);
    by_variant_[without_numbers(*file)].push_back(*file);
  }
}

const Strings& LibraryIndex::at(const Groups& groups, const std::string& key) {
  static const Strings kNone;
  auto found = groups.find(key);
  return found == groups.end() ? kNone : found->second;
}

Strings LibraryIndex::answering_to(const std::string& name) const {
  Strings found = at(by_name_, name);
  std::erase_if(found, [&](const std::string& path) {
    return !machine_.system.elf(path) || machine_.system.elf(path)->soname() != name;
  });
  return found;
}

Strings LibraryIndex::top_folders() const {
  Strings tops;
  for (const auto& [top, files] : by_top_folder_) tops.push_back(top);
  return tops;
}

const Strings& LibraryIndex::variants_of(const std::string& path) const {
  return at(by_variant_, without_numbers(path));
}

Strings LibraryIndex::under(const std::string& folder, size_t most) const {
  Strings found;
  for (auto file = std::ranges::lower_bound(files_, join_path(folder, ""));
       file != files_.end() && is_under(*file, folder) && found.size() < most; ++file)
    found.push_back(*file);
  return found;
}

// Asking every file would grow with the square of a folder of plugins, and one index of every export would
// cost more than the whole check. Large files are few, so only those are asked.
std::set<std::string> LibraryIndex::defining_any(const std::vector<HashedName>& symbols) const {
  constexpr uint32_t kFewSymbols = 512;
  const Definers& definers = definers_.get([&] {
    Definers all;
    for (const std::string& path : files_) {
      try {
        const ElfFile* file = machine_.system.elf(path);
        if (!file) continue;
        if (file->symbols().count() > kFewSymbols) {
          all.large.emplace_back(&file->symbols(), &path);
          continue;
        }
        for (const Symbol& exported : file->symbols().exports())
          all.by_hash.emplace_back(gnu_hash(exported.name), &path);
      } catch (const Malformed&) {
        continue;  // loading it reports the damage
      }
    }
    std::sort(all.by_hash.begin(), all.by_hash.end());
    return all;
  });
  std::set<std::string> found;
  auto ask = [&](const DynamicSymbols& file, const std::string& path, std::span<const HashedName> names) {
    try {
      if (std::ranges::any_of(names, [&](const HashedName& name) { return file.find(name).has_value(); }))
        found.insert(path);
    } catch (const Malformed&) {
      return;
    }
  };
  for (const HashedName& symbol : symbols) {
    auto same_hash = std::ranges::lower_bound(definers.by_hash, symbol.hash, {},
                                              [](const auto& entry) { return entry.first; });
    for (; same_hash != definers.by_hash.end() && same_hash->first == symbol.hash; ++same_hash) {
      const std::string& path = *same_hash->second;
      if (!found.contains(path)) ask(machine_.system.elf(path)->symbols(), path, {&symbol, 1});
    }
  }
  for (auto [file, path] : definers.large) ask(*file, *path, symbols);
  return found;
}

}  // namespace ldproof
