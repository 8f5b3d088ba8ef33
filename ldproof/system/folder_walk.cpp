#include "system/folder_walk.h"

#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/path.h"

namespace ldproof {
namespace {

struct Subfolder {
  std::string path, realpath;
};

struct Subfolders {
  std::vector<Subfolder> plain, linked;
};

Subfolders subfolders_of(const FileSystem& files, const std::string& folder, const WalkLimits& limits) {
  Subfolders found;
  for (const FolderEntry& entry : files.list(folder)) {
    if (entry.kind != FolderEntry::kFolder && !(entry.kind == FolderEntry::kLink && limits.follows_links))
      continue;
    if (limits.enters && !limits.enters(folder, entry.name)) continue;
    std::string path = folder == "." ? entry.name : join_path(folder, entry.name);
    if (entry.kind == FolderEntry::kFolder) {
      found.plain.push_back({path, files.realpath(path)});
    } else if (files.is_folder(path)) {
      found.linked.push_back({path, files.realpath(path)});
    }
  }
  return found;
}

}  // namespace

Walk walk_folders(const FileSystem& files, const Strings& tops, const WalkLimits& limits) {
  Walk walk;
  std::set<std::string> seen;
  Strings real_tops, level;
  auto reach = [&](const Subfolder& folder) {
    if (seen.insert(folder.realpath).second) level.push_back(folder.path);
  };
  for (const std::string& top : tops) {
    if (!files.is_folder(top)) continue;
    real_tops.push_back(files.realpath(top));
    reach({top, real_tops.back()});
  }
  for (size_t depth = 0; !level.empty(); ++depth) {
    walk.was_cut_short = walk.folders.size() + level.size() > limits.most_folders;
    if (walk.was_cut_short) level.resize(limits.most_folders - walk.folders.size());
    bool is_last = walk.was_cut_short || depth == limits.depth;
    std::vector<Subfolders> below(level.size());
    auto visit = [&](size_t i) {
      files.list(level[i]);
      if (!is_last) below[i] = subfolders_of(files, level[i], limits);
    };
    constexpr size_t kWorthAThread = 16;
    if (level.size() >= kWorthAThread) parallel_for(level.size(), visit);
    for (size_t i = 0; level.size() < kWorthAThread && i < level.size(); ++i) visit(i);
    for (std::string& folder : std::exchange(level, {})) {
      if (int error = files.listing_error(folder))
        walk.unreadable.emplace_back(FileError(folder, std::strerror(error)).what());
      walk.folders.push_back(std::move(folder));
    }
    for (const Subfolders& some : below) {
      for (const Subfolder& folder : some.plain) reach(folder);
      for (const Subfolder& link : some.linked) {
        const std::string& target = link.realpath;
        if (std::ranges::any_of(
                real_tops, [&](const std::string& top) { return target == top || is_under(target, top); }))
          continue;
        bool holds_the_tree =
            std::ranges::any_of(real_tops, [&](const std::string& top) { return is_under(top, target); });
        if (holds_the_tree) walk.upward_links.push_back(link.path);
        if (!holds_the_tree) reach(link);
      }
    }
  }
  return walk;
}

}  // namespace ldproof
