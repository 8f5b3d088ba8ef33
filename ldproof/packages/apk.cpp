// Alpine's and Wolfi's database: one text file, with a letter for each field.
#include "base/path.h"
#include "packages/databases.h"
#include "packages/listed_database.h"

namespace ldproof {

std::unique_ptr<Database> read_apk_database(const FileSystem& files) {
  auto database = std::make_unique<ListedDatabase>(files);
  std::string path = "/lib/apk/db/installed";
  if (files.status(path).error == ENOENT) path = "/usr" + path;
  if (files.status(path).error == ENOENT) return database;

  std::string text = files.read(path).value_or(""), folder;
  Package* package = nullptr;
  for (std::string_view line : words(text, "\n")) {
    if (line.size() < 2 || line[1] != ':') continue;
    std::string value(line.substr(2));
    if (line[0] == 'P') package = &database->add_package({.manager = "apk", .name = value, .record = path});
    if (!package) continue;
    if (line[0] == 'V') package->version = value;
    if (line[0] == 'F') folder = "/" + value;
    if (line[0] == 'R') database->add_file(*package, join_path(folder, value));
  }
  if (database->is_empty()) database->problem = "the apk database `" + path + "` could not be read";
  return database;
}

}  // namespace ldproof
