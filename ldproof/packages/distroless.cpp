// An image that was built from .deb files without dpkg keeps each one's control file and its md5sums.
#include "base/path.h"
#include "packages/databases.h"
#include "packages/listed_database.h"

namespace ldproof {

std::unique_ptr<Database> read_distroless_database(const FileSystem& files) {
  constexpr const char* kFolder = "/var/lib/dpkg/status.d";
  auto database = std::make_unique<ListedDatabase>(files);
  bool has_lists = false;
  for (const FolderEntry& entry : files.list(kFolder)) {
    if (entry.name.ends_with(".md5sums")) continue;
    std::string record = join_path(kFolder, entry.name), control = files.read(record).value_or("");
    const Package& package = database->add_package({.manager = "dpkg",
                                                    .name = join(header_values(control, "Package"), ""),
                                                    .version = join(header_values(control, "Version"), ""),
                                                    .record = record,
                                                    .has_installer = false});
    std::string sums = files.read(record + ".md5sums").value_or("");
    has_lists |= !sums.empty();
    for (std::string_view line : words(sums, "\n"))
      if (size_t gap = line.find("  "); gap != line.npos)
        database->add_file(package, join_path("/", line.substr(gap + 2)));
  }
  if (!database->is_empty() && !has_lists)
    database->problem = std::string("the dpkg records in `") + kFolder + "` list no files";
  return database;
}

}  // namespace ldproof
