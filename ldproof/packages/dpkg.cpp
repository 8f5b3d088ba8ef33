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
    Lazy<Package> package;
  };

  using Index = std::unordered_multimap<std::string, const List*>;

  // Nearly every question is about a library or a program, whose few lines are quick to find.
  static constexpr std::string_view kCommonMarks[] = {".so", "bin/"};

  static bool is_common(std::string_view path) {
    return std::ranges::any_of(kCommonMarks, [&](std::string_view mark) { return contains(path, mark); });
  }

  static Strings common_paths(std::string_view text) {
    Strings paths;
    for (std::string_view mark : kCommonMarks) {
      for (size_t at = 0; (at = find_bytes(text, mark, at)) != text.npos;) {
        size_t start = text.rfind('\n', at) + 1;
        at = std::min(text.find('\n', at), text.size());
        paths.emplace_back(text.substr(start, at - start));
      }
    }
    return paths;
  }

  static Strings other_paths(std::string_view text) {
    Strings paths;
    for (std::string_view path : split(text, "\n"))
      if (may_be_native(path)) paths.emplace_back(path);
    return paths;
  }

  const Index& index(bool of_common) const {
    return indexes_[of_common].get([&] {
      std::vector<Strings> paths(lists_.size());
      parallel_for(lists_.size(), [&](size_t i) {
        std::string text = files_.read(kInfo + lists_[i].name + ".list").value_or("");
        paths[i] = of_common ? common_paths(text) : other_paths(text);
      });
      Index all;
      for (size_t i = 0; i < lists_.size(); ++i)
        for (std::string& path : paths[i]) all.emplace(std::move(path), &lists_[i]);
      return all;
    });
  }

  // A diversion (from, to, by) moves everybody else's file away, so that `by` can put its own there.
  const List* lister_of(const std::string& path) const {
    std::string_view listed = path, diverter;
    auto lines = split(diversions_, "\n");
    for (size_t i = 0; i + 2 < lines.size(); i += 3) {
      if (lines[i] == path || lines[i + 1] == path) diverter = lines[i + 2];
      if (lines[i + 1] == path) listed = lines[i];
    }
    for (auto [entry, end] = index(is_common(listed)).equal_range(std::string(listed)); entry != end;
         ++entry) {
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
  Lazy<Index> indexes_[2];
  std::string status_;
  std::string diversions_;
};

}  // namespace

std::unique_ptr<Database> read_dpkg_database(const FileSystem& files) {
  return std::make_unique<DpkgDatabase>(files);
}

}  // namespace ldproof
