// /var/lib/dpkg: a list of paths for each package, their versions in `status`, and `diversions`.
#include <deque>

#include "base/path.h"
#include "packages/databases.h"

namespace ldproof {
namespace {

class DpkgDatabase : public Database {
 public:
  explicit DpkgDatabase(const FileSystem& files) : Database("/"), files_(files) {
    for (const FolderEntry& entry : files.list(kInfo))
      if (entry.name.ends_with(".list"))
        lists_.emplace_back().name = entry.name.substr(0, entry.name.size() - 5);
    parallel_for(lists_.size(), [&](size_t i) {
      std::string text = files.read(kInfo + lists_[i].name + ".list").value_or("");
      for (auto path : split(text, "\n"))
        if (may_be_native(path)) lists_[i].paths.emplace_back(path);
    });
    for (const List& list : lists_)
      for (const std::string& path : list.paths) by_path_.emplace(path, &list);
    status_ = "\n" + files.read("/var/lib/dpkg/status").value_or("");
    diversions_ = files.read("/var/lib/dpkg/diversions").value_or("");
    if (lists_.empty() && files.status("/var/lib/dpkg/status").size)
      problem = std::string("dpkg's lists of files in `") + kInfo + "` are gone or unreadable";
  }

  std::vector<Claim> claims(const std::string& path) const override {
    // With a merged /usr, a file may be listed under either of its two names.
    std::string other = path.starts_with("/usr/") ? path.substr(4) : "/usr" + path;
    for (const std::string& spelling : {path, other})
      if (const List* list = lister_of(spelling); list && files_.real_entry(spelling) == path)
        return {{&package_of(*list), path}};
    return {};
  }

 private:
  static constexpr const char* kInfo = "/var/lib/dpkg/info/";

  struct List {
    std::string name;  // NAME or NAME:ARCH
    Strings paths;
    Lazy<Package> package;
  };

  // A diversion (from, to, by) moves everybody else's file away, so that `by` can put its own there.
  const List* lister_of(const std::string& path) const {
    std::string_view listed = path, diverter;
    auto lines = split(diversions_, "\n");
    for (size_t i = 0; i + 2 < lines.size(); i += 3) {
      if (lines[i] == path || lines[i + 1] == path) diverter = lines[i + 2];
      if (lines[i + 1] == path) listed = lines[i];
    }
    for (auto [entry, end] = by_path_.equal_range(listed); entry != end; ++entry) {
      bool is_diverter = split(entry->second->name, ":")[0] == diverter;
      if (diverter.empty() || is_diverter == (listed == path)) return entry->second;
    }
    return nullptr;
  }

  const Package& package_of(const List& list) const {
    return list.package.get([&] {
      auto parts = split(list.name, ":");
      Package package{.manager = "dpkg",
                      .name = std::string(parts[0]),
                      .record = kInfo + list.name + ".list",
                      .database = this};
      std::string heading = "\nPackage: " + package.name + "\n";
      for (size_t at = 0; (at = status_.find(heading, at)) != status_.npos;) {
        std::string_view record = std::string_view(status_).substr(++at);
        if (parts.size() == 1 || has(header_values(record, "Architecture"), parts[1]))
          package.version = join(header_values(record, "Version"), "");
      }
      return package;
    });
  }

  const FileSystem& files_;
  std::deque<List> lists_;
  std::unordered_multimap<std::string_view, const List*> by_path_;
  std::string status_;
  std::string diversions_;
};

}  // namespace

std::unique_ptr<Database> read_dpkg_database(const FileSystem& files) {
  return std::make_unique<DpkgDatabase>(files);
}

}  // namespace ldproof
