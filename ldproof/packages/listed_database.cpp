#include "packages/listed_database.h"

#include "base/path.h"

namespace ldproof {

Package& ListedDatabase::add_package(Package package) {
  package.database = this;
  return packages_.emplace_back(std::move(package));
}

void ListedDatabase::add_file(const Package& package, const std::string& path, std::string sha256) {
  if (may_be_native(path)) by_name_.emplace(base_name(path), Claim{&package, path, {}, std::move(sha256)});
}

// By name first, because a listed folder may be a link, as /lib is.
std::vector<Claim> ListedDatabase::claims(const std::string& path) const {
  for (auto [entry, end] = by_name_.equal_range(base_name(path)); entry != end; ++entry)
    if (files_.real_entry(entry->second.path) == path)
      return {{entry->second.package, path, {}, entry->second.sha256}};
  return {};
}

}  // namespace ldproof
